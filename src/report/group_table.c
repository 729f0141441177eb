#include "report/group_table.h"

#include "report/columns.h"
#include "report/compare/call_paths.h"
#include "report/compare/measure_cells.h"
#include "report/stacks.h"

#include <math.h>
#include <string.h>

#define NO_KEY INT64_MIN

// In a comparison, the stacks of one path of functions are one row.
typedef struct {
    uint32_t stack;   // that is shown: the last run's
    uint32_t fill;    // the last that had it, counted from 1
    bool has_several; // stacks in that run, so that no line stands for them all
} Path;

typedef struct {
    RkSession *session;
    const RkGroupTable *table;
    bool has_stacks;
    GArray *items;      // of RkItem, one for each metric
    GPtrArray *metrics; // those of the items
    size_t sort;        // an index into both; SIZE_MAX for the name
    bool reversed;
    bool by_default; // the items are the table's own
    RkMeasures *measures;
    double *sort_values; // by row
    uint32_t *path_of;   // by stack; NULL unless stacks are compared
    Path *paths;
    uint32_t fills;
    RkStackCells *stacks;
    RkReport *report;
} View;

static void view_clear(View *view)
{
    g_array_unref(view->items);
    g_ptr_array_unref(view->metrics);
    g_clear_pointer(&view->measures, rk_measures_free);
    g_free(view->sort_values);
    g_free(view->path_of);
    g_free(view->paths);
    g_clear_pointer(&view->stacks, rk_stack_cells_free);
    g_clear_pointer(&view->report, rk_report_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

// Choosing the columns

// Groups have no flavors, so a metric is one item however it is listed. Returns its index.
static size_t add_item(View *view, RkItem item)
{
    unsigned index = view->items->len;
    if (!g_ptr_array_find(view->metrics, item.metric, &index)) {
        g_ptr_array_add(view->metrics, (RkMetric *)item.metric);
        g_array_append_val(view->items, item);
    }
    g_array_index(view->items, RkItem, index).value |= item.value;
    g_array_index(view->items, RkItem, index).percent |= item.percent;
    return index;
}

static bool applies(const View *view, const RkMetric *metric)
{
    return rk_metrics_packet_types(view->session->metrics, metric) == 1U << view->table->grouping.type;
}

static bool add_default_items(View *view, GError **error)
{
    for (size_t i = 0; i < RK_MAX_TABLE_METRICS && view->table->metrics[i]; i++) {
        const RkMetric *metric = rk_metrics_private(view->session->metrics, view->table->metrics[i], error);
        if (!metric)
            return false;
        add_item(view, (RkItem){metric, RK_EXCLUSIVE, true, i == 0});
    }
    return true;
}

// One list and one order serve all reports, so what is about other packets is passed over.
static bool choose_items(View *view, GError **error)
{
    RkSession *session = view->session;
    g_autoptr(RkColumns) columns = NULL;
    if ((session->metric_list || session->sort) && !(columns = rk_columns_new(session, error)))
        return false;
    for (size_t i = 0; columns && session->metric_list && i < columns->items->len; i++)
        if (applies(view, g_array_index(columns->items, RkItem, i).metric))
            add_item(view, g_array_index(columns->items, RkItem, i));
    view->by_default = view->items->len == 0;
    if (view->by_default && !add_default_items(view, error))
        return false;
    const RkMetric *key = columns && session->sort ? columns->sort.item.metric : NULL;
    if (key && (key->unit == RK_UNIT_TEXT || applies(view, key))) {
        view->sort = key->unit == RK_UNIT_TEXT ? SIZE_MAX : add_item(view, (RkItem){key, .value = view->by_default});
        view->reversed = columns->sort.reversed;
    }
    return true;
}

// Measuring

static void add_to_path(View *view, RkRowSet *rows, const GPtrArray *metrics, const RkValues *values, size_t row)
{
    uint32_t stack = rk_values_key(values, row, 0);
    RkRowId id = {{view->path_of[stack]}};
    Path *path = &view->paths[id.parts[0]];
    *path = (Path){stack, view->fills, path->fill == view->fills};
    double *sums = rk_row_set_add(rows, &id);
    for (size_t i = 0; i < metrics->len; i++) {
        bool adds_up = ((const RkMetric *)metrics->pdata[i])->adds_up;
        sums[i * RK_FLAVORS] += adds_up || !path->has_several ? rk_values_get(values, row, i, RK_EXCLUSIVE) : NAN;
    }
}

static bool fill(void *data, RkSession *session, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                 GError **error)
{
    View *view = data;
    const RkGrouping *grouping = &view->table->grouping;
    g_autoptr(RkValues) values = rk_session_query_groups(session, metrics, grouping, report, error);
    if (!values)
        return false;
    view->fills++;
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        RkRowId id = {{rk_values_key(values, row, 0)}};
        for (size_t i = 1; i < G_N_ELEMENTS(id.parts) && grouping->keys[i]; i++)
            id.parts[i] = rk_values_has_key(values, row, i) ? rk_values_key(values, row, i) : NO_KEY;
        if (view->path_of)
            add_to_path(view, rows, metrics, values, row);
        else
            rk_row_set_copy(rows, &id, values, row);
    }
    return true;
}

static bool measure(View *view, GError **error)
{
    RkSession *session = view->session;
    RkComparison *comparison = session->comparison;
    if (comparison && view->has_stacks) {
        size_t count = 0;
        rk_catalog_stacks(rk_dataset_catalog(session->dataset), &count);
        view->path_of = rk_call_paths(rk_dataset_catalog(session->dataset), session->fold_inlined);
        view->paths = g_new0(Path, count);
    }
    view->measures = rk_measures_new(session, comparison, view->metrics, fill, view, view->report, error);
    return view->measures != NULL;
}

static int64_t key_of(const View *view, size_t row, size_t key)
{
    int64_t value = rk_row_set_id(view->measures->rows, row)->parts[key];
    return view->paths ? view->paths[value].stack : value;
}

// Ordering the rows

static const char *name_of(const View *view, size_t row)
{
    if (row == RK_ROW_TOTAL)
        return "<Total>";
    int64_t key = key_of(view, row, 0);
    if (view->has_stacks)
        return rk_stack_name(view->stacks, key);
    return key ? rk_catalog_text(rk_dataset_catalog(view->session->dataset), key) : "<unknown>";
}

// Values descend and names ascend. Undefined values come last either way.
static int compare_rows(const void *left, const void *right, void *data)
{
    const View *view = data;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    if (view->sort == SIZE_MAX)
        return strcmp(name_of(view, view->reversed ? b : a), name_of(view, view->reversed ? a : b));
    double first = view->sort_values[a], second = view->sort_values[b];
    if (first == second || (isnan(first) && isnan(second)))
        return strcmp(name_of(view, a), name_of(view, b));
    if (isnan(first) || isnan(second))
        return isnan(first) ? 1 : -1;
    return (first > second) != view->reversed ? -1 : 1;
}

// Filling the report

// The title's last word is the heading, so "Read Bytes" and "Read Count" stand together under "Read".
static void add_item_columns(const View *view, const RkItem *item, RkFormats formats)
{
    const RkMetric *metric = item->metric;
    bool compares = view->measures->comparison;
    const char *blank = compares ? NULL : strrchr(metric->title, ' ');
    g_autofree char *title = blank ? g_strndup(metric->title, blank - metric->title) : NULL;
    const char *heading = blank ? blank + 1 : metric->title;
    if (item->value)
        rk_measures_add_columns(
            view->measures, view->report,
            (RkColumn){formats, RK_LAYOUT_NUMBER, metric->name, heading, title, rk_metric_cell_kind(metric)});
    g_autofree char *key = g_strconcat("%", metric->name, NULL);
    g_autofree char *share = item->value && !compares ? g_strdup("%") : g_strconcat(heading, " %", NULL);
    if (item->percent)
        rk_measures_add_columns(view->measures, view->report,
                                (RkColumn){compares && view->by_default ? RK_IN_DATA : formats, RK_LAYOUT_NUMBER, key,
                                           share, title, RK_CELL_PERCENT});
    if (item->value)
        rk_measures_add_noise_columns(view->measures, view->report, metric->name, rk_metric_cell_kind(metric));
}

static void add_columns(const View *view)
{
    for (size_t i = 0; i < view->items->len; i++) {
        // A default column of zeros would only crowd out the names. Programs always get the same columns.
        bool is_idle = view->by_default && i > 0 && i != view->sort;
        for (size_t group = 0; group < view->measures->group_count; group++)
            is_idle &= rk_measures_value(view->measures, group, (RkMeasure){RK_ROW_TOTAL, i, RK_EXCLUSIVE}) == 0;
        add_item_columns(view, &g_array_index(view->items, RkItem, i), is_idle ? RK_IN_DATA : RK_IN_ALL);
    }
    rk_measures_add_change_column(view->measures, view->report);
    for (size_t i = 0; i < RK_MAX_KEYS && view->table->labels[i].key; i++)
        rk_report_add_column(view->report, (RkColumn){RK_IN_ALL, RK_LAYOUT_LABEL, view->table->labels[i].key,
                                                      .heading = view->table->labels[i].heading});
    rk_report_add_column(view->report,
                         (RkColumn){RK_IN_ALL, RK_LAYOUT_NAME, "name", .heading = view->has_stacks ? "Stack" : "File"});
    if (view->has_stacks)
        rk_report_add_column(view->report, (RkColumn){RK_IN_ALL, RK_LAYOUT_STACK, .key = "stack"});
}

static void add_stack(const View *view, size_t row)
{
    RkCell cell = rk_stack_cell(view->stacks, key_of(view, row, 0));
    g_autofree RkShownFrame *frames = g_memdup2(cell.frames, cell.depth * sizeof *frames);
    for (int i = 0; view->paths && i < cell.depth; i++)
        if (view->paths[view->path_of[key_of(view, row, 0)]].has_several)
            frames[i].line = 0;
    cell.frames = frames;
    rk_report_add_cell(view->report, cell);
}

static void add_row(const View *view, size_t row)
{
    const RkMeasures *measures = view->measures;
    for (size_t i = 0; i < view->items->len; i++) {
        const RkItem *item = &g_array_index(view->items, RkItem, i);
        RkMeasure measure = {row, i, RK_EXCLUSIVE};
        if (item->value)
            rk_measures_add_cells(measures, view->report, measure, rk_metric_cell_kind(item->metric));
        if (item->percent && item->metric->adds_up)
            rk_measures_add_percentages(measures, view->report, measure, (RkMeasure){RK_ROW_TOTAL, i, RK_EXCLUSIVE});
        else if (item->percent)
            rk_measures_repeat(measures, view->report, (RkCell){RK_CELL_PERCENT, .number = NAN});
        if (item->value)
            rk_measures_add_noise_cells(measures, view->report, &measure);
    }
    rk_measures_add_change_cell(measures, view->report, row, SIZE_MAX);
    bool is_total = row == RK_ROW_TOTAL;
    for (size_t i = 0; i < RK_MAX_KEYS && view->table->labels[i].key; i++) {
        if (is_total || key_of(view, row, i + 1) == NO_KEY)
            rk_report_add_text(view->report, NULL);
        else
            rk_report_add_number(view->report, RK_CELL_ID, (double)key_of(view, row, i + 1));
    }
    rk_report_add_text(view->report, name_of(view, row));
    if (view->has_stacks && is_total)
        rk_report_add_text(view->report, NULL);
    else if (view->has_stacks)
        add_stack(view, row);
}

static void add_rows(View *view)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    view->sort_values = g_new(double, rk_row_set_count(view->measures->rows));
    for (size_t row = 0; row < rk_row_set_count(view->measures->rows); row++) {
        g_array_append_val(rows, row);
        if (view->sort != SIZE_MAX)
            view->sort_values[row] = rk_measures_sort_value(view->measures, (RkMeasure){row, view->sort, RK_EXCLUSIVE});
    }
    g_array_sort_with_data(rows, compare_rows, view);
    size_t limit = view->has_stacks ? rk_session_stack_limit(view->session) : rk_session_row_limit(view->session);
    size_t shown = MIN(rows->len, limit - 1);
    add_row(view, RK_ROW_TOTAL);
    for (size_t i = 0; i < shown; i++)
        add_row(view, g_array_index(rows, size_t, i));
    view->report->rows_left_out = rows->len - shown;
}

RkReport *rk_group_table(RkSession *session, const RkGroupTable *table, GError **error)
{
    g_auto(View) view = {.session = session,
                         .table = table,
                         .has_stacks = rk_schema_find(table->grouping.keys[0])->kind == RK_VALUE_STACK,
                         .items = rk_metric_list_new(),
                         .metrics = g_ptr_array_new(),
                         .report = rk_report_new(table->view)};
    if (!rk_session_require(session, table->grouping.type, view.report, error) || !choose_items(&view, error))
        return NULL;
    if (!measure(&view, error))
        return NULL;
    const char *order = view.sort == SIZE_MAX ? "Name" : g_array_index(view.items, RkItem, view.sort).metric->title;
    const char *change = view.sort != SIZE_MAX && rk_measures_sort_by_change(view.measures) ? "the change in " : "";
    g_ptr_array_insert(
        view.report->captions, 0,
        g_strconcat(table->subject, ", sorted by ", change, order, view.reversed ? ", reversed" : "", NULL));
    rk_measures_describe(view.measures, session, view.report);
    view.stacks = rk_stack_cells_new(session);
    add_columns(&view);
    add_rows(&view);
    return g_steal_pointer(&view.report);
}
