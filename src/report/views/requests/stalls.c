// -stalls: the longest stretches for which threads stayed away from their idle waits. A comparison cannot match single
// ones, so it has a row for each function.
#include "report/base/error.h"
#include "report/compare/measure_cells.h"
#include "report/session/stack_cells.h"
#include "report/views/requests/stall_finder.h"
#include "report/views/views.h"

#include <math.h>

enum { STALLS_IN_TEXT = 10 };

static double seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / 1e9;
}

// Valid until the next call.
static RkCell stack_of(RkStackCells *stacks, const RkStall *stall)
{
    RkCell cell = rk_stack_cell(stacks, stall->stack);
    int extra = MIN((int)stall->extra_frames, cell.depth);
    if (extra > 0) {
        cell.frames += extra;
        cell.depth -= extra;
    }
    return cell;
}

static const char *function_in(RkCell stack)
{
    for (int i = 0; i < stack.depth; i++)
        if (!rk_frame_is_runtime(&stack.frames[i]))
            return stack.frames[i].function;
    return stack.depth > 0 ? stack.frames[0].function : "<no stack>";
}

static size_t count_shown(const RkSession *session, RkReport *report, size_t count)
{
    bool is_text = session->settings.print_mode.format == RK_PRINT_TEXT;
    size_t shown = MIN(count, session->settings.limit < 0 && is_text ? STALLS_IN_TEXT : rk_session_row_limit(session));
    report->rows_left_out = count - shown;
    return shown;
}

// Single stalls

static int compare_stalls(const void *left, const void *right)
{
    const RkStall *a = left, *b = right;
    return (a->end - a->start < b->end - b->start) - (a->end - a->start > b->end - b->start);
}

static const RkColumn layout[] = {
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "length", "Length", .unit = RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "start", "Start", .unit = RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "totalcpu", "CPU", .unit = RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "wait", "Wait CPU", .unit = RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "blocked", "Blocked", .unit = RK_CELL_SECONDS},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, "in_stack", .unit = RK_CELL_SECONDS},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, "unfinished", .unit = RK_CELL_COUNT},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "pid"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "tid"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "thread_name"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "idle_wait"},
    {RK_IN_TEXT, RK_LAYOUT_NAME, NULL, .heading = "Thread"},
    {RK_IN_ALL, RK_LAYOUT_STACK, .key = "stack"},
};

static void add_stall(RkReport *report, const RkCatalog *catalog, RkStackCells *stacks, const RkStall *stall)
{
    RkCell idle_stack = rk_stack_cell(stacks, stall->idle_stack);
    const char *idle = function_in(idle_stack), *name = rk_catalog_text(catalog, stall->thread_name);
    g_autofree char *text = g_strdup_printf("%s %" G_GINT64_FORMAT ", idle in %s%s", name, stall->tid, idle,
                                            stall->is_unfinished ? " (unfinished)" : "");
    RkCell stack = stack_of(stacks, stall);
    const int64_t times[] = {stall->end - stall->start,
                             stall->start,
                             stall->on_cpu,
                             stall->queued,
                             stall->kept - stall->on_cpu - stall->queued,
                             stall->in_stack};
    rk_report_add_text(report, function_in(stack));
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        rk_report_add_number(report, RK_CELL_SECONDS, seconds(times[i]));
    rk_report_add_number(report, RK_CELL_COUNT, stall->is_unfinished);
    rk_report_add_number(report, RK_CELL_ID, (double)stall->pid);
    rk_report_add_number(report, RK_CELL_ID, (double)stall->tid);
    RK_REPORT_ADD_TEXTS(report, name, idle, text);
    rk_report_add_cell(report, stack);
}

static bool list_stalls(RkSession *session, RkStackCells *stacks, RkReport *report, GError **error)
{
    RkSlice slice = rk_session_slice(session);
    g_autoptr(GArray) stalls = rk_stalls_find(&slice, error);
    if (!stalls)
        return false;
    g_ptr_array_add(report->captions,
                    g_strdup(stalls->len > 0 ? "Stalls, the longest first, each with the stack that has most of it"
                                             : "No thread stayed away from a usual idle wait for 1 ms or more"));
    g_array_sort(stalls, compare_stalls);
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    for (size_t i = 0, shown = count_shown(session, report, stalls->len); i < shown; i++)
        add_stall(report, rk_dataset_catalog(session->dataset), stacks, &g_array_index(stalls, RkStall, i));
    return true;
}

// A comparison

enum { LONGEST, COUNT, TIME, FIGURES };

static bool fill(void *stacks, const RkSlice *slice, G_GNUC_UNUSED const GPtrArray *metrics, RkRowSet *rows,
                 G_GNUC_UNUSED RkReport *report, GError **error)
{
    g_autoptr(GArray) stalls = rk_stalls_find(slice, error);
    for (size_t i = 0; stalls && i < stalls->len; i++) {
        const RkStall *stall = &g_array_index(stalls, RkStall, i);
        double length = seconds(stall->end - stall->start);
        double *values = rk_row_set_add(rows, &(RkRowId){{g_quark_from_string(function_in(stack_of(stacks, stall)))}});
        const double figures[FIGURES] = {[LONGEST] = length, [COUNT] = 1, [TIME] = length};
        for (size_t figure = 0; figure < FIGURES; figure++) {
            double *value = &values[figure * RK_FLAVORS];
            *value = figure == LONGEST ? fmax(*value, length) : *value + figures[figure];
            values[(FIGURES + figure) * RK_FLAVORS] = NAN; // one run does not tell the variance
        }
    }
    return stalls != NULL;
}

static double sort_value(const RkMeasures *measures, size_t row)
{
    RkMeasure longest = {row, LONGEST, RK_EXCLUSIVE};
    double value = rk_measures_sort_value(measures, longest);
    for (size_t group = 1; !rk_measures_sort_by_change(measures) && group < measures->group_count; group++)
        value = fmax(value, rk_measures_value(measures, group, longest));
    return value;
}

static int compare_rows(const void *left, const void *right, void *measures)
{
    double a = sort_value(measures, *(const size_t *)left), b = sort_value(measures, *(const size_t *)right);
    return (a < b) - (a > b);
}

static bool compare(RkSession *session, RkStackCells *stacks, RkReport *report, GError **error)
{
    static const RkColumn figures[FIGURES] = {
        {RK_IN_ALL, RK_LAYOUT_NUMBER, "longest", "Longest", .unit = RK_CELL_SECONDS},
        {RK_IN_ALL, RK_LAYOUT_NUMBER, "stalls", "Stalls", .unit = RK_CELL_COUNT},
        {RK_IN_ALL, RK_LAYOUT_NUMBER, "length", "Length", .unit = RK_CELL_SECONDS},
    };
    // It only stands for each figure, as one that is 0 where a run has no such row.
    const RkMetric *sum = rk_metrics_private(session->metrics, "stalled = sum(clock: NTICK_USEC)", error);
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    while (metrics->len < FIGURES)
        g_ptr_array_add(metrics, rk_unconst(sum));
    g_autoptr(RkMeasures) measures =
        sum ? rk_measures_new(session, session->comparison, metrics, fill, stacks, report, error) : NULL;
    if (!measures)
        return false;
    g_ptr_array_add(report->captions, g_strdup("Stalls, by the function that has most of each"));
    rk_measures_describe(measures, session, report);
    for (size_t i = 0; i < FIGURES; i++)
        rk_measures_add_columns(measures, report, figures[i]);
    rk_report_add_column(report, (RkColumn){RK_IN_ALL, RK_LAYOUT_NAME, "name", .heading = "Name"});
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < rk_row_set_count(measures->rows); row++)
        g_array_append_val(rows, row);
    g_array_sort_with_data(rows, compare_rows, measures);
    for (size_t i = 0, shown = count_shown(session, report, rows->len); i < shown; i++) {
        size_t row = g_array_index(rows, size_t, i);
        for (size_t figure = 0; figure < FIGURES; figure++)
            rk_measures_add_cells(measures, report, (RkMeasure){row, figure, RK_EXCLUSIVE}, figures[figure].unit);
        rk_report_add_text(report, g_quark_to_string(rk_row_set_id(measures->rows, row)->parts[0]));
    }
    return true;
}

RkReport *rk_view_stalls(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    g_autoptr(RkReport) report = rk_report_new("stalls");
    if (!rk_session_require(session, RK_PACKET_CLOCK, report, error) || !rk_session_metrics(session, error))
        return NULL;
    if (!rk_dataset_has_property(session->dataset, RK_PACKET_CLOCK, rk_schema_find("MEASURED")))
        return rk_refuse_null(error,
                              "-stalls needs the start and end of each wait, which this version of `collect` records");
    g_autoptr(RkStackCells) stacks = rk_stack_cells_new(session);
    if (!(session->comparison ? compare : list_stalls)(session, stacks, report, error))
        return NULL;
    rk_session_note_settings(session, (const char *[]){NULL}, report);
    return g_steal_pointer(&report);
}
