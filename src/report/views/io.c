#include "report/table/group_table.h"
#include "report/views/distribution.h"
#include "report/views/views.h"

#define IO_METRICS                                                                                                 \
    "iotime", "ioreadbytes", "ioreadcnt", "ioreadtime", "iowritebytes", "iowritecnt", "iowritetime", "ioothercnt", \
        "ioerrorcnt"

RkReport *rk_view_ioactivity(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkGroupTable table = {
        "ioactivity", "I/O by file", {RK_PACKET_IO, .keys = {"IOFNAME"}}, .metrics = {IO_METRICS}};
    return rk_group_table(session, &table, error);
}

RkReport *rk_view_iodetail(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkGroupTable table = {"iodetail",
                                       "I/O by opening of a file",
                                       {RK_PACKET_IO, .keys = {"IOFNAME", "PID", "IOVFD", "EXPGRID"}},
                                       {{"pid", "PID"}, {"opening", "Opening"}},
                                       {IO_METRICS}};
    static const RkGroupTable by_name = {"iodetail",
                                         "I/O by file, since the openings of different runs do not match",
                                         {RK_PACKET_IO, .keys = {"IOFNAME"}},
                                         .metrics = {IO_METRICS}};
    return rk_group_table(session, session->comparison && session->comparison->is_of_runs ? &by_name : &table, error);
}

RkReport *rk_view_iocallstack(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkGroupTable table = {
        "iocallstack", "I/O by call stack", {RK_PACKET_IO, .keys = {"STACKID"}}, .metrics = {IO_METRICS}};
    return rk_group_table(session, &table, error);
}

RkReport *rk_view_iostat(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkDistribution distributions[] = {
        {"read_sizes", "Reads by size", RK_PACKET_IO, "IOTYPE == READ", "IONBYTE", "1", "IONBYTE", "EVT_TIME"},
        {"read_times", "Reads by duration", RK_PACKET_IO, "IOTYPE == READ", "EVT_TIME", "1", "IONBYTE", "EVT_TIME"},
        {"write_sizes", "Writes by size", RK_PACKET_IO, "IOTYPE == WRITE", "IONBYTE", "1", "IONBYTE", "EVT_TIME"},
        {"write_times", "Writes by duration", RK_PACKET_IO, "IOTYPE == WRITE", "EVT_TIME", "1", "IONBYTE", "EVT_TIME"},
        {"other_times", "Other calls by duration", RK_PACKET_IO, "IOTYPE IN (OPEN, CLOSE, OTHER)", "EVT_TIME", "1", "0",
         "EVT_TIME"},
        {"error_times", "Failed calls by duration", RK_PACKET_IO, "IOTYPE >= READ_ERROR", "EVT_TIME", "1", "0",
         "EVT_TIME"},
    };
    g_autoptr(RkReport) report = rk_distribution_report_new(session, "iostat", "I/O statistics", "Time");
    if (!rk_session_require(session, RK_PACKET_IO, report, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(distributions); i++)
        if (!rk_distribution_add(report, session, &distributions[i], error))
            return NULL;
    return g_steal_pointer(&report);
}
