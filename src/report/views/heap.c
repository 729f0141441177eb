#include "report/table/group_table.h"
#include "report/views/distribution.h"
#include "report/views/views.h"

#include <inttypes.h>

#define LEAKED "HLEAK"
#define PEAK "peak = max(heap: HMEM_USAGE where ALLOCATED)"

// Nobody should take an estimate for a count. `report` may be NULL.
static RkReport *noting_samples(const RkSession *session, RkReport *report)
{
    if (!report)
        return NULL;
    RK_EACH_OF (experiment, rk_dataset_experiments, session->dataset) {
        const char *heap = rk_experiment_fact(experiment, "heap");
        if (heap && g_str_has_prefix(heap, "a sample"))
            g_ptr_array_add(report->captions, g_strdup_printf("%s holds %s", experiment->path, heap));
    }
    return report;
}

// `view` is allocs, leaks or heap. Every block comes from an allocator, so its frames tell no stack from another.
RkReport *rk_view_heap(RkSession *session, const char *view, GError **error)
{
    static const RkGroupTable tables[] = {
        {"allocs",
         "Allocations by call stack",
         {RK_PACKET_HEAP, {"STACKID"}, "ALLOCATED"},
         .metrics = {"heapallocbytes", "heapalloccnt"}},
        {"leaks",
         "Leaks by call stack",
         {RK_PACKET_HEAP, {"STACKID"}, LEAKED},
         .metrics = {"heapleakbytes", "heapleakcnt"}},
        {"heap",
         "Allocations and leaks by call stack",
         {RK_PACKET_HEAP, {"STACKID"}, "ALLOCATED"},
         .metrics = {"heapallocbytes", "heapalloccnt", "heapleakbytes", "heapleakcnt", "heappeakbytes"}},
    };
    const RkGroupTable *table = tables;
    while (!g_str_equal(table->view, view))
        table++;
    rk_hiding_suggest(session->hiding, RK_PLUMBING_WRAPPERS);
    RkReport *report = rk_group_table(session, table, error);
    rk_hiding_suggest(session->hiding, RK_PLUMBING_NONE);
    return noting_samples(session, report);
}

static bool compare_peaks(RkReport *report, RkSession *session, GError **error)
{
    g_autoptr(GPtrArray) metrics = rk_private_metrics(session->metrics, (const char *[]){PEAK, NULL}, error);
    if (!metrics)
        return false;
    g_autoptr(RkMeasures) measures =
        rk_measures_new(session, session->comparison, metrics, rk_fill_functions, NULL, report, error);
    if (measures)
        rk_distribution_add_bytes(report, &(RkMoment){"peak", "Peak of live bytes", .name = "largest process"},
                                  measures);
    return measures != NULL;
}

// The most that any one process had live, and when it first did.
static bool add_peak(RkReport *report, RkSession *session, GError **error)
{
    enum { PROCESS, PID, NAME };
    RkGrouping processes = {RK_PACKET_HEAP, {[PROCESS] = "EXPID", [PID] = "PID", [NAME] = "PROCNAME"}, "ALLOCATED"};
    g_autoptr(RkValues) peaks =
        rk_session_query_private(session, (const char *[]){PEAK, NULL}, &processes, report, error);
    if (!peaks)
        return false;
    double bytes = rk_values_get(peaks, RK_ROW_TOTAL, 0, RK_EXCLUSIVE);
    size_t row = 0;
    while (row < rk_values_row_count(peaks) && rk_values_get(peaks, row, 0, RK_EXCLUSIVE) != bytes)
        row++;
    if (row == rk_values_row_count(peaks))
        return true;

    g_autofree char *first =
        g_strdup_printf("first = min(heap: TSTAMP where ALLOCATED && EXPID == %" PRId64 " && HMEM_USAGE >= %.0f)",
                        rk_values_key(peaks, row, PROCESS), bytes);
    g_autoptr(RkValues) times = rk_session_query_private(session, (const char *[]){first, NULL}, NULL, report, error);
    if (!times)
        return false;
    int64_t pid = rk_values_key(peaks, row, PID);
    const char *program = rk_catalog_text(rk_dataset_catalog(session->dataset), rk_values_key(peaks, row, NAME));
    g_autofree char *name = g_strdup_printf("%s (pid %" PRId64 ")", program, pid);
    rk_distribution_add_moment(report, &(RkMoment){"peak", "Peak of live bytes", name, bytes,
                                                   rk_values_get(times, RK_ROW_TOTAL, 0, RK_EXCLUSIVE), pid});
    return true;
}

RkReport *rk_view_heapstat(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkDistribution distributions[] = {
        {"allocations", "Allocations by size", RK_PACKET_HEAP, "ALLOCATED", "HSIZE", "HWEIGHT", "HSIZE * HWEIGHT",
         NULL},
        {"leaks", "Leaks by size", RK_PACKET_HEAP, LEAKED, "HLEAKED", "HWEIGHT", "HLEAKED * HWEIGHT", NULL},
    };
    g_autoptr(RkReport) report =
        rk_distribution_report_new(session, "heapstat", "Heap statistics", session->comparison ? NULL : "When");
    if (!rk_session_require(session, RK_PACKET_HEAP, report, error) ||
        !(session->comparison ? compare_peaks : add_peak)(report, session, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(distributions); i++)
        if (!rk_distribution_add(report, session, &distributions[i], error))
            return NULL;
    return noting_samples(session, g_steal_pointer(&report));
}
