#include "report/group_table.h"

#include "report/columns.h"
#include "report/stacks.h"

#include <math.h>
#include <string.h>

typedef struct {
    RkSession *session;
    const RkGroupTable *table;
    bool has_stacks;
    GArray *items;      // of RkItem, one for each metric
    GPtrArray *metrics; // those of the items
    size_t sort;        // an index into both; SIZE_MAX for the name
    bool reversed;
    bool by_default; // the items are the table's own
    RkValues *values;
    RkStackCells *stacks;
    RkReport *report;
} View;

static void view_clear(View *view)
{
    g_array_unref(view->items);
    g_ptr_array_unref(view->metrics);
    g_clear_pointer(&view->values, rk_values_free);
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

// Ordering the rows

static const char *name_of(const View *view, size_t row)
{
    if (row == RK_ROW_TOTAL)
        return "<Total>";
    int64_t key = rk_values_key(view->values, row, 0);
    if (view->has_stacks)
        return rk_stack_name(view->stacks, key);
    return key ? rk_catalog_text(rk_dataset_catalog(view->session->dataset), key) : "<unknown>";
}

static double value_of(const View *view, size_t row, size_t metric)
{
    return rk_values_get(view->values, row, metric, RK_EXCLUSIVE);
}

// Values descend and names ascend. Undefined values come last either way.
static int compare_rows(const void *left, const void *right, void *data)
{
    const View *view = data;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    if (view->sort == SIZE_MAX)
        return strcmp(name_of(view, view->reversed ? b : a), name_of(view, view->reversed ? a : b));
    double first = value_of(view, a, view->sort), second = value_of(view, b, view->sort);
    if (first == second || (isnan(first) && isnan(second)))
        return strcmp(name_of(view, a), name_of(view, b));
    if (isnan(first) || isnan(second))
        return isnan(first) ? 1 : -1;
    return (first > second) != view->reversed ? -1 : 1;
}

// Filling the report

// The title's last word is the heading, so "Read Bytes" and "Read Count" stand together under "Read".
static void add_item_columns(RkReport *report, const RkItem *item, RkFormats formats)
{
    const RkMetric *metric = item->metric;
    const char *blank = strrchr(metric->title, ' ');
    g_autofree char *title = blank ? g_strndup(metric->title, blank - metric->title) : NULL;
    const char *heading = blank ? blank + 1 : metric->title;
    if (item->value)
        rk_report_add_column(
            report, (RkColumn){formats, RK_LAYOUT_NUMBER, metric->name, heading, title, rk_metric_cell_kind(metric)});
    g_autofree char *key = g_strconcat("%", metric->name, NULL);
    g_autofree char *share = item->value ? g_strdup("%") : g_strconcat(heading, " %", NULL);
    if (item->percent)
        rk_report_add_column(report, (RkColumn){formats, RK_LAYOUT_NUMBER, key, share, title, RK_CELL_PERCENT});
}

static void add_columns(const View *view)
{
    for (size_t i = 0; i < view->items->len; i++) {
        // A default column of zeros would only crowd out the names. Programs always get the same columns.
        bool is_idle = view->by_default && i > 0 && i != view->sort && value_of(view, RK_ROW_TOTAL, i) == 0;
        add_item_columns(view->report, &g_array_index(view->items, RkItem, i), is_idle ? RK_IN_DATA : RK_IN_ALL);
    }
    for (size_t i = 0; i < RK_MAX_KEYS && view->table->labels[i].key; i++)
        rk_report_add_column(view->report, (RkColumn){RK_IN_ALL, RK_LAYOUT_LABEL, view->table->labels[i].key,
                                                      .heading = view->table->labels[i].heading});
    rk_report_add_column(view->report,
                         (RkColumn){RK_IN_ALL, RK_LAYOUT_NAME, "name", .heading = view->has_stacks ? "Stack" : "File"});
    if (view->has_stacks)
        rk_report_add_column(view->report, (RkColumn){RK_IN_ALL, RK_LAYOUT_STACK, .key = "stack"});
}

static void add_row(const View *view, size_t row)
{
    for (size_t i = 0; i < view->items->len; i++) {
        const RkItem *item = &g_array_index(view->items, RkItem, i);
        double value = value_of(view, row, i), total = value_of(view, RK_ROW_TOTAL, i);
        if (item->value)
            rk_report_add_number(view->report, rk_metric_cell_kind(item->metric), value);
        if (item->percent)
            rk_report_add_number(view->report, RK_CELL_PERCENT, item->metric->adds_up ? 100 * (value / total) : NAN);
    }
    bool is_total = row == RK_ROW_TOTAL;
    for (size_t i = 0; i < RK_MAX_KEYS && view->table->labels[i].key; i++) {
        if (is_total || !rk_values_has_key(view->values, row, i + 1))
            rk_report_add_text(view->report, NULL);
        else
            rk_report_add_number(view->report, RK_CELL_ID, (double)rk_values_key(view->values, row, i + 1));
    }
    rk_report_add_text(view->report, name_of(view, row));
    if (view->has_stacks && is_total)
        rk_report_add_text(view->report, NULL);
    else if (view->has_stacks)
        rk_report_add_cell(view->report, rk_stack_cell(view->stacks, rk_values_key(view->values, row, 0)));
}

static void add_rows(View *view)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < rk_values_row_count(view->values); row++)
        g_array_append_val(rows, row);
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
    const char *order = view.sort == SIZE_MAX ? "Name" : g_array_index(view.items, RkItem, view.sort).metric->title;
    g_ptr_array_add(view.report->captions,
                    g_strconcat(table->subject, ", sorted by ", order, view.reversed ? ", reversed" : "", NULL));
    view.values = rk_session_query_groups(session, view.metrics, &table->grouping, view.report, error);
    if (!view.values)
        return NULL;
    view.stacks = rk_stack_cells_new(session);
    add_columns(&view);
    add_rows(&view);
    return g_steal_pointer(&view.report);
}
