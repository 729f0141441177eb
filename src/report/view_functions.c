#include "report/columns.h"
#include "report/names.h"
#include "report/views.h"

#include <math.h>
#include <string.h>

#define TOTAL_NAME "<Total>"

// Borrows everything.
typedef struct {
    const RkCatalog *catalog;
    const RkFunction *functions;
    const RkColumns *columns;
    const GPtrArray *metrics; // as they were queried
    const RkValues *values;
    const RkNames *names;
    RkReport *report;
} View;

static const RkItem *item_at(const RkColumns *columns, size_t i)
{
    return &g_array_index(columns->items, RkItem, i);
}

static bool is_name(const RkItem *item)
{
    return item->metric->unit == RK_UNIT_TEXT;
}

static GPtrArray *metrics_to_query(const RkColumns *columns)
{
    GPtrArray *metrics = g_ptr_array_new();
    for (size_t i = 0; i <= columns->items->len; i++) {
        const RkItem *item = i < columns->items->len ? item_at(columns, i) : &columns->sort.item;
        if (!is_name(item) && !g_ptr_array_find(metrics, item->metric, NULL))
            g_ptr_array_add(metrics, (RkMetric *)item->metric);
    }
    return metrics;
}

static double value_of(const View *view, size_t row, const RkItem *item)
{
    unsigned metric = 0;
    g_ptr_array_find((GPtrArray *)view->metrics, item->metric, &metric);
    return rk_values_get(view->values, row, metric, item->flavor);
}

static int compare_names(const View *view, size_t a, size_t b)
{
    int order = strcmp(rk_names_name(view->names, a), rk_names_name(view->names, b));
    return order != 0 ? order : g_strcmp0(rk_names_qualifier(view->names, a), rk_names_qualifier(view->names, b));
}

// Values descend and names ascend. Undefined values come last either way.
static int compare_rows(const void *left, const void *right, void *data)
{
    const View *view = data;
    const RkSortKey *key = &view->columns->sort;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    if (is_name(&key->item))
        return key->reversed ? compare_names(view, b, a) : compare_names(view, a, b);
    double first = value_of(view, a, &key->item), second = value_of(view, b, &key->item);
    if (first == second || (isnan(first) && isnan(second)))
        return compare_names(view, a, b);
    if (isnan(first) || isnan(second))
        return isnan(first) ? 1 : -1;
    return (first > second) != key->reversed ? -1 : 1;
}

static void add_item_columns(RkReport *report, const RkItem *item)
{
    const RkMetric *metric = item->metric;
    RkColumn column = {RK_IN_ALL, RK_LAYOUT_NUMBER, metric->name, metric->title, NULL, rk_metric_cell_kind(metric)};
    if (is_name(item)) {
        column.formats = RK_IN_TEXT | RK_IN_CSV;
        column.layout = RK_LAYOUT_NAME;
    }
    bool exclusive = item->flavor == RK_EXCLUSIVE;
    g_autofree char *key = g_strconcat(exclusive ? "e." : "i.", metric->name, NULL);
    if (rk_metric_has_flavors(metric)) {
        column.key = key;
        column.title = metric->title;
        column.heading = exclusive ? "Excl." : "Incl.";
    }
    if (item->value)
        rk_report_add_column(report, column);
    if (item->percent) {
        key[1] = '%';
        column.heading = item->value ? "%" : exclusive ? "Excl. %" : "Incl. %";
        column.unit = RK_CELL_PERCENT;
        rk_report_add_column(report, column);
    }
}

static void add_columns(RkSession *session, const View *view)
{
    static const char *const identity[] = {"name", "symbol", "object", "file"};
    for (size_t i = 0; i < G_N_ELEMENTS(identity); i++)
        rk_report_add_column(view->report, (RkColumn){RK_IN_JSON, RK_LAYOUT_LABEL, .key = identity[i]});
    for (size_t i = 0; i < view->columns->items->len; i++) {
        const RkItem *item = item_at(view->columns, i);
        add_item_columns(view->report, item);
        if (item->percent && !item->metric->adds_up)
            rk_session_warn(session, "%s does not add up, so it has no percentage of the total", item->metric->name);
    }
}

static RkCell name_cell(const View *view, size_t row)
{
    if (row == RK_ROW_TOTAL)
        return (RkCell){RK_CELL_TEXT, .text = TOTAL_NAME};
    return (RkCell){RK_CELL_TEXT, .text = rk_names_name(view->names, row),
                    .qualifier = rk_names_qualifier(view->names, row)};
}

static RkCell value_cell(const View *view, size_t row, const RkItem *item)
{
    if (is_name(item))
        return name_cell(view, row);
    RkCellKind kind = rk_metric_cell_kind(item->metric);
    double value = value_of(view, row, item);
    if (kind != RK_CELL_ADDRESS)
        return (RkCell){kind, .number = value};
    // A double cannot hold every address.
    if (row != RK_ROW_TOTAL && !rk_metric_has_flavors(item->metric) && !isnan(value))
        return (RkCell){kind, .address = view->functions[row].address};
    return (RkCell){RK_CELL_NUMBER, .number = value};
}

static double percentage(const View *view, size_t row, const RkItem *item)
{
    if (!item->metric->adds_up)
        return NAN;
    double value = value_of(view, row, item), total = value_of(view, RK_ROW_TOTAL, item);
    return value == total && total != 0 ? 100 : 100 * value / total;
}

static void add_identity(const View *view, size_t row)
{
    size_t object_count = 0;
    const RkObject *objects = rk_catalog_objects(view->catalog, &object_count);
    const RkFunction *function = row == RK_ROW_TOTAL ? NULL : &view->functions[row];
    rk_report_add_cell(view->report, name_cell(view, row));
    rk_report_add_text(view->report, function ? rk_catalog_text(view->catalog, function->symbol) : NULL);
    rk_report_add_text(view->report, function ? rk_catalog_text(view->catalog, objects[function->object].name) : NULL);
    rk_report_add_text(view->report, function ? rk_catalog_text(view->catalog, function->file) : NULL);
}

static void add_row(const View *view, size_t row)
{
    add_identity(view, row);
    for (size_t i = 0; i < view->columns->items->len; i++) {
        const RkItem *item = item_at(view->columns, i);
        if (item->value)
            rk_report_add_cell(view->report, value_cell(view, row, item));
        if (item->percent)
            rk_report_add_number(view->report, RK_CELL_PERCENT, percentage(view, row, item));
    }
}

static char *caption(const RkSortKey *key)
{
    const RkItem *item = &key->item;
    const char *flavor = item->flavor == RK_EXCLUSIVE ? "exclusive " : "inclusive ";
    return g_strconcat("Functions sorted by ", rk_metric_has_flavors(item->metric) ? flavor : "", item->metric->title,
                       key->reversed ? ", reversed" : "", NULL);
}

RkReport *rk_view_functions(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    g_autoptr(RkColumns) columns = rk_columns_new(session, error);
    if (!columns)
        return NULL;
    g_autoptr(RkReport) report = rk_report_new("functions");
    g_ptr_array_add(report->captions, caption(&columns->sort));
    g_autoptr(GPtrArray) metrics = metrics_to_query(columns);
    g_autoptr(RkValues) values = rk_session_query(session, metrics, report, error);
    if (!values)
        return NULL;

    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    size_t function_count = 0;
    const RkFunction *functions = rk_catalog_functions(catalog, &function_count);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t function = 0; function < function_count; function++)
        if (rk_values_has_packets(values, function))
            g_array_append_val(rows, function);
    g_autoptr(RkNames) names = rk_names_new(catalog, rows, session->name_style, session->name_has_object);
    View view = {catalog, functions, columns, metrics, values, names, report};
    g_array_sort_with_data(rows, compare_rows, &view);

    add_columns(session, &view);
    add_row(&view, RK_ROW_TOTAL);
    size_t shown = MIN(rows->len, rk_session_row_limit(session) - 1);
    for (size_t i = 0; i < shown; i++)
        add_row(&view, g_array_index(rows, size_t, i));
    report->rows_left_out = rows->len - shown;
    return g_steal_pointer(&report);
}
