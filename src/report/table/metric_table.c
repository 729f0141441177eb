#include "report/table/metric_table.h"

#include "report/compare/measure_cells.h"
#include "report/table/metric_table_layout.h"

#include <math.h>
#include <string.h>

static GPtrArray *metrics_to_query(const RkColumns *columns)
{
    GPtrArray *metrics = g_ptr_array_new();
    for (size_t i = 0; i <= columns->items->len; i++) {
        const RkItem *item = i < columns->items->len ? item_at(columns, i) : &columns->sort.item;
        if (!is_name(item) && !g_ptr_array_find(metrics, item->metric, NULL))
            g_ptr_array_add(metrics, rk_unconst(item->metric));
    }
    return metrics;
}

static void name_functions(RkMetricTable *table)
{
    size_t count = 0;
    table->catalog = rk_dataset_catalog(table->session->dataset);
    table->functions = rk_catalog_functions(table->catalog, &count);
    g_autofree bool *seen = g_new0(bool, count);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < rk_row_set_count(table->rows); row++) {
        size_t function = function_of(table, rk_row_set_id(table->rows, row));
        if (function != RK_NO_FUNCTION && !seen[function]) {
            seen[function] = true;
            g_array_append_val(functions, function);
        }
    }
    table->names = rk_names_new(table->catalog, functions, table->session->settings.name_style,
                                table->session->settings.name_has_object);
}

// Ordering

static int compare_names(const RkMetricTable *table, size_t a, size_t b)
{
    if (table->source->order)
        return table->source->order(table->view, rk_row_set_id(table->rows, a), rk_row_set_id(table->rows, b));
    RkCell first = rk_metric_table_name(table, rk_row_set_id(table->rows, a)),
           second = rk_metric_table_name(table, rk_row_set_id(table->rows, b));
    return strcmp(first.text, second.text) ?: g_strcmp0(first.qualifier, second.qualifier);
}

static int compare_rows(const void *left, const void *right, void *data)
{
    const RkMetricTable *table = data;
    const RkSortKey *key = &table->columns->sort;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return rk_sort_key_compare(key, table->sort_values[a], table->sort_values[b])
               ?: rk_sort_key_name_sign(key) * compare_names(table, a, b);
}

static void find_sort_values(RkMetricTable *table)
{
    const RkItem *key = &table->columns->sort.item;
    table->sort_values = g_new0(double, rk_row_set_count(table->rows));
    for (size_t row = 0; !is_name(key) && row < rk_row_set_count(table->rows); row++)
        table->sort_values[row] = rk_measures_sort_value(table->measures, measure_of(table, row, key));
}

void rk_metric_table_sort(const RkMetricTable *table, GArray *rows)
{
    g_array_sort_with_data(rows, compare_rows, rk_unconst(table));
}

// The table

double rk_metric_table_share(const RkMetricTable *table, size_t row, size_t whole)
{
    double share = NAN;
    for (size_t i = 0; i < table->columns->items->len; i++) {
        const RkItem *item = item_at(table->columns, i);
        for (size_t group = 0; item->metric->adds_up && group < table->measures->group_count; group++)
            share = fmax(share, rk_measures_value(table->measures, group, measure_of(table, row, item)) /
                                    rk_measures_value(table->measures, group, measure_of(table, whole, item)));
    }
    return share;
}

RkMetricTable *rk_metric_table_new(RkSession *session, const RkTableSource *source, void *view, GError **error)
{
    RkColumns *columns = source->columns ? source->columns(view, session, error) : rk_columns_new(session, error);
    if (!columns)
        return NULL;
    if (source->flavors != RK_TABLE_FLAVORED)
        rk_columns_drop_flavors(columns);
    if (source->adjust_columns)
        source->adjust_columns(view, session, columns);
    g_autoptr(RkMetricTable) table = RK_NEW((RkMetricTable){
        session, source, view, columns, metrics_to_query(columns), .labels = g_new(RkCell, source->label_count),
        .item_ends = g_array_new(FALSE, FALSE, sizeof(size_t)), .metrics_with_values = g_ptr_array_new(),
        .report = rk_report_new(source->view)});
    table->measures =
        rk_measures_new(session, session->comparison, table->metrics, source->fill, view, table->report, error);
    if (!table->measures)
        return NULL;
    table->rows = table->measures->rows;
    find_sort_values(table);
    name_functions(table);
    rk_metric_table_lay_out(table);
    return g_steal_pointer(&table);
}

void rk_metric_table_free(RkMetricTable *table)
{
    g_clear_pointer(&table->report, rk_report_free);
    g_clear_pointer(&table->names, rk_names_free);
    g_clear_pointer(&table->measures, rk_measures_free);
    g_free(table->sort_values);
    g_ptr_array_unref(table->metrics);
    rk_columns_free(table->columns);
    g_free(table->labels);
    g_array_unref(table->item_ends);
    g_ptr_array_unref(table->metrics_with_values);
    g_free(table);
}

const RkRowSet *rk_metric_table_rows(const RkMetricTable *table)
{
    return table->rows;
}

RkReport *rk_metric_table_finish(RkMetricTable *table)
{
    rk_metric_table_hide_zeros(table);
    return g_steal_pointer(&table->report);
}

RkReport *rk_metric_table_report(RkSession *session, const RkTableSource *source, void *view, GError **error)
{
    g_autoptr(RkMetricTable) table = rk_metric_table_new(session, source, view, error);
    if (!table)
        return NULL;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < rk_row_set_count(table->rows); row++)
        g_array_append_val(rows, row);
    rk_metric_table_sort(table, rows);
    rk_metric_table_show(table, RK_ROW_TOTAL, RK_ROW_TOTAL, 0);
    size_t shown = MIN(rows->len, (source->row_limit ?: rk_session_row_limit)(session)-1);
    for (size_t i = 0; i < shown; i++)
        rk_metric_table_show(table, g_array_index(rows, size_t, i), RK_ROW_TOTAL, 0);
    table->report->rows_left_out = rows->len - shown;
    return rk_metric_table_finish(table);
}
