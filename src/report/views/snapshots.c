// The views of snapshots: a row for each, and the run's use of resources.
#include "experiment/base/order.h"
#include "report/base/error.h"
#include "report/compare/measure_cells.h"
#include "report/session/selections.h"
#include "report/views/snapshot_rows.h"
#include "report/views/views.h"

#include <inttypes.h>
#include <math.h>

// Text has room only for the sums.
static RkFormats formats_of(size_t counter)
{
    return counter >= RK_SNAP_MINFLT && counter <= RK_SNAP_NIVCSW ? RK_IN_DATA : RK_IN_ALL;
}

static void add_columns(RkReport *report, const RkSnapshotRows *rows)
{
    RkFormats of_process = rows->has_several_processes ? RK_IN_ALL : RK_IN_DATA;
    const RkColumn first[] = {
        {RK_IN_DATA, RK_LAYOUT_NUMBER, "process", .unit = RK_CELL_ID},
        {of_process, RK_LAYOUT_NUMBER, "pid", "PID", .unit = RK_CELL_ID},
        {of_process, RK_LAYOUT_LABEL, "program", .heading = "Program"},
        {RK_IN_ALL, RK_LAYOUT_NUMBER, "sample", "No.", .unit = RK_CELL_ID},
        {RK_IN_ALL, RK_LAYOUT_LABEL, "name", .heading = "Name"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "kind"},
        {RK_IN_ALL, RK_LAYOUT_NUMBER, "time", "Time", .unit = RK_CELL_SECONDS},
        {RK_IN_DATA, RK_LAYOUT_NUMBER, "duration", .unit = RK_CELL_SECONDS},
        {RK_IN_DATA, RK_LAYOUT_NUMBER, "totalcpu", .unit = RK_CELL_SECONDS},
    };
    rk_report_add_columns(report, first, G_N_ELEMENTS(first));
    for (size_t i = 0; i < RK_SHOWN_COUNTERS; i++) {
        const RkShownCounter *counter = &rk_shown_counters[rk_shown_order[i]];
        if (rk_shown_order[i] < RK_SNAP_FIRST_EVENT || rows->has[rk_shown_order[i]])
            rk_report_add_column(report, (RkColumn){formats_of(rk_shown_order[i]), RK_LAYOUT_NUMBER, counter->key,
                                                    counter->heading, .unit = counter->unit});
    }
}

static void add_row(RkReport *report, const RkSnapshotRows *rows, const RkSnapshotRow *row, const double *values)
{
    static const char *const kinds[] = {"periodic", "named", "signal", "exec", "exit", "last_seen"};
    rk_report_add_number(report, RK_CELL_ID, (double)row->process);
    rk_report_add_number(report, RK_CELL_ID, (double)row->pid);
    rk_report_add_text(report, row->program);
    rk_report_add_number(report, RK_CELL_ID, (double)row->number);
    RK_REPORT_ADD_TEXTS(report, row->name, row->kind < G_N_ELEMENTS(kinds) ? kinds[row->kind] : "");
    rk_report_add_number(report, RK_CELL_SECONDS, row->time);
    rk_report_add_number(report, RK_CELL_SECONDS, row->length);
    rk_report_add_number(report, RK_CELL_SECONDS, values[RK_SNAP_UTIME] + values[RK_SNAP_STIME]);
    for (size_t i = 0; i < RK_SHOWN_COUNTERS; i++)
        if (rk_shown_order[i] < RK_SNAP_FIRST_EVENT || rows->has[rk_shown_order[i]])
            rk_report_add_number(report, rk_shown_counters[rk_shown_order[i]].unit, values[rk_shown_order[i]]);
}

RkReport *rk_view_snapshots(RkSession *session, const char *mode, GError **error)
{
    int shows_differences = rk_choose("snapshots", mode, (const char *[]){"totals", "differences", NULL}, error);
    if (shows_differences < 0)
        return NULL;
    g_autoptr(RkReport) report = rk_report_new("snapshots");
    g_ptr_array_add(report->captions, g_strdup(shows_differences ? "Snapshots: differences from each process's last"
                                                                 : "Snapshots: totals since each process started"));
    if (!rk_session_metrics(session, error))
        return NULL;
    RkSlice whole = rk_session_slice(session);
    g_autoptr(RkSnapshotRows) rows = rk_snapshot_rows_new(&whole, report, error);
    if (!rows)
        return NULL;
    add_columns(report, rows);
    size_t count = MIN(rows->rows->len, rk_session_row_limit(session));
    for (size_t i = 0; i < count; i++) {
        const RkSnapshotRow *row = &g_array_index(rows->rows, RkSnapshotRow, i);
        add_row(report, rows, row, shows_differences ? row->differences : row->totals);
    }
    report->rows_left_out = rows->rows->len - count;
    return g_steal_pointer(&report);
}

// Statistics: a section of lines for the run, or for each interval.

static const char *const state_metrics[] = {"total", "totalcpu", "wait",       "mutexwait", "condwait",
                                            "sleep", "stop",     "datapfault", "unplaced"};

typedef struct {
    RkSlice slice;
    RkReport *report;
    const char *section;
    GPtrArray *states; // the metrics that were recorded
    RkValues *times;
    RkRowSet *lines; // where the lines go if not into the report, to be compared
} Statistics;

static void statistics_clear(Statistics *statistics)
{
    g_clear_pointer(&statistics->report, rk_report_free);
    g_clear_pointer(&statistics->states, g_ptr_array_unref);
    g_clear_pointer(&statistics->times, rk_values_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Statistics, statistics_clear)

static RkReport *statistics_report_new(const char *view, RkComparison *comparison)
{
    static const RkColumn layout[] = {
        {RK_IN_ALL, RK_LAYOUT_SECTION, .key = "section"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
        {RK_IN_ALL, RK_LAYOUT_LABEL, .key = "title"},
    };
    RkReport *report = rk_report_new(view);
    RkMeasures shape = rk_measures_shape(comparison);
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    rk_measures_add_columns(&shape, report,
                            (RkColumn){RK_IN_ALL, RK_LAYOUT_NUMBER, "value", .heading = comparison ? "" : NULL});
    return report;
}

static bool begin_statistics(Statistics *statistics, const RkSlice *slice, const char *view, GError **error)
{
    static const RkGrouping each_interval = {RK_PACKET_CLOCK, .keys = {"EXPID", "SAMPLE_MAP"}};
    statistics->slice = *slice;
    statistics->report = statistics_report_new(view, NULL);
    if (!rk_slice_require(slice, RK_PACKET_SNAPSHOT, statistics->report, error))
        return false;
    statistics->states = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(state_metrics); i++)
        rk_add_private_metric(statistics->states, slice->metrics, state_metrics[i], NULL);
    RkQuery query = rk_slice_new_query(slice, statistics->states);
    return statistics->states->len == 0 ||
           (statistics->times = rk_query_groups(slice->metrics, &query, &each_interval, error));
}

static bool begin_whole(Statistics *statistics, RkSession *session, const char *view, GError **error)
{
    if (!rk_session_metrics(session, error))
        return false;
    RkSlice whole = rk_session_slice(session);
    return begin_statistics(statistics, &whole, view, error);
}

static void add_line(const Statistics *statistics, const char *name, const char *title, RkCellKind kind, double value)
{
    if (statistics->lines) {
        *rk_row_set_add(statistics->lines, &(RkRowId){{g_quark_from_string(name), g_quark_from_string(title), kind}}) =
            value;
        return;
    }
    RK_REPORT_ADD_TEXTS(statistics->report, statistics->section, name);
    rk_report_add_cell(statistics->report, (RkCell){RK_CELL_TEXT, .depth = 1, .text = title});
    rk_report_add_number(statistics->report, kind, value);
}

// `group` is the row of `times`, unless no thread has any time there.
static void add_lines(const Statistics *statistics, const RkSnapshotRows *all, const RkSnapshotRow *rows, size_t count,
                      const size_t *group)
{
    double start = NAN, end = NAN;
    for (size_t i = 0; i < count; i++) {
        start = fmin(start, rows[i].time - rows[i].length);
        end = fmax(end, rows[i].time);
    }
    add_line(statistics, "start", "Start", RK_CELL_SECONDS, start);
    add_line(statistics, "end", "End", RK_CELL_SECONDS, end);
    add_line(statistics, "duration", "Duration", RK_CELL_SECONDS, end - start);
    for (size_t i = 0; i < statistics->states->len; i++) {
        const RkMetric *metric = statistics->states->pdata[i];
        double time = group ? rk_values_get(statistics->times, *group, i, RK_EXCLUSIVE) : 0;
        add_line(statistics, metric->name, metric->title, RK_CELL_SECONDS, time);
        if (g_str_equal(metric->name, "total"))
            add_line(statistics, "threads", "Average Number of Threads", RK_CELL_RATIO, time / (end - start));
    }
    for (size_t i = 0; i < RK_SHOWN_COUNTERS; i++) {
        const RkShownCounter *counter = &rk_shown_counters[rk_shown_order[i]];
        if (rk_shown_order[i] < RK_SNAP_FIRST_EVENT || all->has[rk_shown_order[i]])
            add_line(statistics, counter->key, counter->heading, counter->unit,
                     rk_snapshot_rows_total(rows, count, rk_shown_order[i]));
    }
}

static bool fill_statistics(G_GNUC_UNUSED void *view, const RkSlice *slice, G_GNUC_UNUSED const GPtrArray *metrics,
                            RkRowSet *lines, RkReport *report, GError **error)
{
    g_auto(Statistics) statistics = {.lines = lines};
    if (!begin_statistics(&statistics, slice, report->view, error))
        return false;
    g_autoptr(RkSnapshotRows) rows = rk_snapshot_rows_new(slice, report, error);
    if (rows)
        add_lines(&statistics, rows, (RkSnapshotRow *)rows->rows->data, rows->rows->len, &(size_t){RK_ROW_TOTAL});
    return rows != NULL;
}

static RkReport *compare_statistics(RkSession *session, const char *section, GError **error)
{
    g_autoptr(RkReport) report = statistics_report_new("statistics", session->comparison);
    // The lines bring their own values, so the metric only says that a missing one is undefined.
    g_autoptr(GPtrArray) metrics =
        rk_private_metrics(session->metrics, (const char *[]){"missing = 1 / 0", NULL}, NULL);
    g_autoptr(RkMeasures) measures =
        rk_measures_new(session, session->comparison, metrics, fill_statistics, NULL, report, error);
    if (!measures)
        return NULL;
    rk_measures_describe(measures, session, report);
    for (size_t row = 0; row < rk_row_set_count(measures->rows); row++) {
        const int64_t *parts = rk_row_set_id(measures->rows, row)->parts;
        RK_REPORT_ADD_TEXTS(report, section, g_quark_to_string(parts[0]));
        rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, .depth = 1, .text = g_quark_to_string(parts[1])});
        rk_measures_add_cells(measures, report, (RkMeasure){row, 0, RK_EXCLUSIVE}, parts[2]);
    }
    return g_steal_pointer(&report);
}

RkReport *rk_view_statistics(RkSession *session, const char *experiment, GError **error)
{
    g_auto(Statistics) statistics = {.section = "Statistics of the selected intervals"};
    size_t chosen = 0;
    if (!rk_session_choose_experiment(session, "statistics", experiment, &chosen, error))
        return NULL;
    if (!chosen && session->comparison && session->comparison->is_of_runs)
        return compare_statistics(session, statistics.section, error);
    g_autofree char *condition = chosen ? g_strdup_printf("EXPGRID == %d", (int)chosen) : g_strdup("");
    g_auto(RkNarrowing) narrowing = {0};
    if (!rk_selections_narrow(session, condition, &narrowing, error) ||
        !begin_whole(&statistics, session, "statistics", error))
        return NULL;
    g_autoptr(RkSnapshotRows) rows = rk_snapshot_rows_new(&statistics.slice, statistics.report, error);
    if (!rows)
        return NULL;
    add_lines(&statistics, rows, (RkSnapshotRow *)rows->rows->data, rows->rows->len, &(size_t){RK_ROW_TOTAL});
    return g_steal_pointer(&statistics.report);
}

static bool find_interval(const RkValues *times, const RkSnapshotRow *row, size_t *group)
{
    size_t count = times ? rk_values_row_count(times) : 0;
    *group = RK_PARTITION_POINT(
        i, count, (rk_values_key(times, i, 0) - row->process ?: rk_values_key(times, i, 1) - row->number) < 0);
    return *group < count && rk_values_key(times, *group, 0) == row->process &&
           rk_values_key(times, *group, 1) == row->number;
}

static const char *label(const char *name)
{
    return !name ? "start" : *name ? name : "(unnamed)";
}

RkReport *rk_view_sample_detail(RkSession *session, const char *list, GError **error)
{
    g_auto(Statistics) statistics = {0};
    g_auto(RkNarrowing) narrowing = {0};
    g_autofree char *condition = rk_selection_condition("SAMPLE_MAP", list, error);
    if (!condition || !rk_session_dataset(session, error) ||
        !rk_selections_narrow(session, condition, &narrowing, error) ||
        !begin_whole(&statistics, session, "sample_detail", error))
        return NULL;
    g_autoptr(RkSnapshotRows) rows = rk_snapshot_rows_new(&statistics.slice, statistics.report, error);
    for (size_t i = 0, group = 0; rows && i < rows->rows->len; i++) {
        const RkSnapshotRow *row = &g_array_index(rows->rows, RkSnapshotRow, i);
        g_autofree char *section =
            g_strdup_printf("Sample %" PRId64 " of process %" PRId64 " (%s): %s to %s", row->number, row->process,
                            row->program, label(row->earlier_name), label(row->name));
        statistics.section = section;
        add_lines(&statistics, rows, row, 1, find_interval(statistics.times, row, &group) ? &group : NULL);
    }
    return rows ? g_steal_pointer(&statistics.report) : NULL;
}
