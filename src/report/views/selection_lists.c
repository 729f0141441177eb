// gprofng's lists of what there is to select, and of what is selected.
#include "report/base/interrupt.h"
#include "report/views/views.h"

#include <sys/resource.h>

typedef struct {
    const char *property;
    const char *key;
    const char *heading;
} Field;

typedef struct {
    const char *view;
    RkConditionKind selection;
    const char *where;
    Field fields[RK_MAX_KEYS - 1];
} List;

static const List lists[] = {
    {"experiment_list", RK_CONDITION_DESCENDANTS,
     .fields = {{"EXPGRID", "experiment", "Experiment"},
                {"EXPID", "process", "Process"},
                {"PID", "pid", "PID"},
                {"CMDLINE", "name", "Command"}}},
    {"thread_list", RK_CONDITION_THREADS, "THRID > 0",
     .fields = {{"EXPID", "process", "Process"},
                {"THRID", "thread", "Thread"},
                {"PID", "pid", "PID"},
                {"TID", "tid", "TID"},
                {"THRNAME", "name", "Name"}}},
    {"cpu_list", RK_CONDITION_CPUS, "CPUID >= 0", {{"CPUID", "cpu", "CPU"}}},
    {"sample_list", RK_CONDITION_SAMPLES, "SAMPLE_MAP > 0",
     .fields = {{"EXPID", "process", "Process"}, {"SAMPLE_MAP", "sample", "Sample"}}},
};

static const char *group_path(const RkDataset *dataset, int64_t group)
{
    size_t count = 0;
    const RkExperiment *experiment = rk_dataset_experiments(dataset, &count);
    while (--count > 0 && (int64_t)experiment->group != group)
        experiment++;
    return experiment->group_path;
}

static void add_field(RkReport *report, const RkDataset *dataset, const Field *field, bool is_known, int64_t value)
{
    if (!is_known)
        rk_report_add_text(report, NULL);
    else if (g_str_equal(field->property, "EXPGRID"))
        rk_report_add_text(report, group_path(dataset, value));
    else if (rk_schema_find(field->property)->kind == RK_VALUE_TEXT)
        rk_report_add_text(report, rk_catalog_text(rk_dataset_catalog(dataset), value));
    else
        rk_report_add_number(report, RK_CELL_ID, (double)value);
}

// The last key says whether packets are selected, so something that is selected in part makes two groups.
static void add_rows(RkReport *report, const RkDataset *dataset, const List *list, size_t count, const RkValues *values)
{
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        bool is_selected = rk_values_key(values, row, count) || !rk_values_has_key(values, row, count);
        bool is_mixed = row + 1 < rk_values_row_count(values) && rk_values_agree(values, row, values, row + 1, count);
        rk_report_add_text(report, is_mixed ? "partly" : is_selected ? "yes" : "no");
        for (size_t i = 0; i < count; i++)
            add_field(report, dataset, &list->fields[i], rk_values_has_key(values, row, i),
                      rk_values_key(values, row, i));
        row += is_mixed;
    }
}

RkReport *rk_view_list(RkSession *session, const char *view, GError **error)
{
    const List *list = lists;
    while (!g_str_equal(list->view, view))
        list++;
    if (!rk_session_metrics(session, error))
        return NULL;
    g_autoptr(RkReport) report = rk_report_new(list->view);
    rk_report_add_column(report, (RkColumn){RK_IN_ALL, RK_LAYOUT_LABEL, "selected", .heading = "Selected"});
    RkGrouping grouping = {RK_EVERY_PACKET_TYPE, .where = list->where};
    size_t count = 0;
    for (const Field *field = list->fields; field->property; field++) {
        RkColumnLayout layout = field[1].property ? RK_LAYOUT_LABEL : RK_LAYOUT_NAME;
        rk_report_add_column(report, (RkColumn){RK_IN_ALL, layout, field->key, .heading = field->heading});
        grouping.keys[count++] = field->property;
    }
    const char *selection = session->conditions[list->selection].text;
    grouping.keys[count] = selection ? selection : "1";
    g_autoptr(RkValues) values = rk_query_groups(
        session->metrics, &(RkQuery){.cancel = rk_interrupt_flag(), .damage = session->damage}, &grouping, error);
    if (!values)
        return NULL;
    add_rows(report, session->dataset, list, count, values);
    return g_steal_pointer(&report);
}

static void add_statistic(RkReport *report, const char *name, const char *title, RkCellKind kind, double value)
{
    RK_REPORT_ADD_TEXTS(report, name, title);
    rk_report_add_number(report, kind, value);
}

RkReport *rk_view_procstats(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkColumn layout[] = {
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
        {RK_IN_ALL, RK_LAYOUT_LABEL, .key = "title"},
        {RK_IN_ALL, RK_LAYOUT_NUMBER, .key = "value"},
    };
    const RkDataset *dataset = rk_session_dataset(session, error);
    if (!dataset)
        return NULL;
    size_t packets = 0;
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        packets += rk_dataset_packet_count(dataset, type);
    const RkCatalog *catalog = rk_dataset_catalog(dataset);
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    double seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                     (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / G_USEC_PER_SEC;

    RkReport *report = rk_report_new("procstats");
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    add_statistic(report, "packets", "Packets", RK_CELL_COUNT, (double)packets);
    add_statistic(report, "stacks", "Distinct stacks", RK_CELL_COUNT,
                  (double)RK_COUNT_OF(rk_catalog_stacks, catalog) - 1);
    add_statistic(report, "functions", "Functions", RK_CELL_COUNT, (double)RK_COUNT_OF(rk_catalog_functions, catalog));
    add_statistic(report, "cpu", "CPU time of analyze so far", RK_CELL_SECONDS, seconds);
    add_statistic(report, "memory", "Peak memory of analyze", RK_CELL_BYTES, 1024 * (double)usage.ru_maxrss);
    return report;
}
