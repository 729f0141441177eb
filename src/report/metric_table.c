#include "report/metric_table.h"

#include "report/measure_cells.h"
#include "report/names.h"

#include <math.h>
#include <string.h>

#define TOTAL_NAME "<Total>"

struct RkMetricTable {
    RkSession *session;
    const RkTableSource *source;
    void *view;
    RkColumns *columns;
    GPtrArray *metrics; // as they were queried
    RkMeasures *measures;
    const RkRowSet *rows;
    double *sort_values; // by row
    const RkCatalog *catalog;
    const RkFunction *functions;
    RkNames *names;
    RkCell *labels; // of the row being shown
    RkReport *report;
};

// A row that is being shown.
typedef struct {
    const RkRowId *id; // NULL for the total
    bool is_blank;
    size_t row;
    size_t whole;
    int depth;
} Shown;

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

static RkMeasure measure_of(const RkMetricTable *table, size_t row, const RkItem *item)
{
    unsigned metric = 0;
    g_ptr_array_find(table->metrics, item->metric, &metric);
    return (RkMeasure){row, metric, item->flavor};
}

static size_t function_of(const RkMetricTable *table, const RkRowId *id)
{
    return id && table->source->function ? table->source->function(table->view, id) : RK_NO_FUNCTION;
}

static RkCell name_of(const RkMetricTable *table, const RkRowId *id)
{
    RkCell name = {RK_CELL_TEXT, .text = id ? "" : TOTAL_NAME};
    size_t function = function_of(table, id);
    if (function != RK_NO_FUNCTION && rk_names_name(table->names, function)) {
        name.text = rk_names_name(table->names, function);
        name.qualifier = rk_names_qualifier(table->names, function);
    }
    if (id && table->source->name)
        table->source->name(table->view, id, &name);
    return name;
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
    table->names = rk_names_new(table->catalog, functions, table->session->name_style, table->session->name_has_object);
}

// Ordering

static int compare_names(const RkMetricTable *table, size_t a, size_t b)
{
    if (table->source->order)
        return table->source->order(table->view, rk_row_set_id(table->rows, a), rk_row_set_id(table->rows, b));
    RkCell first = name_of(table, rk_row_set_id(table->rows, a)),
           second = name_of(table, rk_row_set_id(table->rows, b));
    int order = strcmp(first.text, second.text);
    return order != 0 ? order : g_strcmp0(first.qualifier, second.qualifier);
}

// Values descend and names ascend. Undefined values come last either way.
static int compare_rows(const void *left, const void *right, void *data)
{
    const RkMetricTable *table = data;
    const RkSortKey *key = &table->columns->sort;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    if (is_name(&key->item))
        return key->reversed ? compare_names(table, b, a) : compare_names(table, a, b);
    double first = table->sort_values[a], second = table->sort_values[b];
    if (first == second || (isnan(first) && isnan(second)))
        return compare_names(table, a, b);
    if (isnan(first) || isnan(second))
        return isnan(first) ? 1 : -1;
    return (first > second) != key->reversed ? -1 : 1;
}

static void find_sort_values(RkMetricTable *table)
{
    const RkItem *key = &table->columns->sort.item;
    table->sort_values = g_new(double, rk_row_set_count(table->rows));
    for (size_t row = 0; !is_name(key) && row < rk_row_set_count(table->rows); row++)
        table->sort_values[row] = rk_measures_sort_value(table->measures, measure_of(table, row, key));
}

void rk_metric_table_sort(const RkMetricTable *table, GArray *rows)
{
    g_array_sort_with_data(rows, compare_rows, (void *)table);
}

// Columns

typedef struct {
    const char *key, *heading, *word;
} FlavorNames;

static FlavorNames flavor_names(const RkMetricTable *table, const RkItem *item)
{
    if (table->source->flavors == RK_TABLE_ATTRIBUTED)
        return (FlavorNames){"a.", "Attr.", "attributed "};
    return item->flavor == RK_EXCLUSIVE ? (FlavorNames){"e.", "Excl.", "exclusive "}
                                        : (FlavorNames){"i.", "Incl.", "inclusive "};
}

static char *key_of(const RkMetricTable *table, const RkItem *item)
{
    return g_strconcat(rk_metric_has_flavors(item->metric) ? flavor_names(table, item).key : "", item->metric->name,
                       NULL);
}

static void add_item_columns(const RkMetricTable *table, const RkItem *item)
{
    const RkMetric *metric = item->metric;
    g_autofree char *key = key_of(table, item);
    RkColumn column = {RK_IN_ALL, RK_LAYOUT_NUMBER, key, metric->title, .unit = rk_metric_cell_kind(metric)};
    if (rk_metric_has_flavors(metric)) {
        column.title = metric->title;
        column.heading = flavor_names(table, item).heading;
    }
    if (item->value)
        rk_measures_add_columns(table->measures, table->report, column);
    if (item->percent) {
        g_autofree char *share = g_strconcat(column.heading, " %", NULL);
        key[1] = '%';
        column.heading = item->value && !table->measures->comparison ? "%" : share;
        column.unit = RK_CELL_PERCENT;
        // With a column for each group, percentages that nobody asked for would crowd out the names.
        if (item->value && table->measures->comparison && !table->session->metric_list)
            column.formats = RK_IN_DATA;
        rk_measures_add_columns(table->measures, table->report, column);
    }
}

static bool has_noise(const RkItem *item)
{
    return item->value && rk_metric_has_flavors(item->metric) && item->metric->unit != RK_UNIT_ADDRESS;
}

typedef enum { LEADING, BEFORE_NAME, LAST } LabelPlace;

// Adds the columns of the labels that stand at `place`, or with `cells` their cells.
static void add_labels(const RkMetricTable *table, LabelPlace place, const RkCell *cells)
{
    const RkTableSource *source = table->source;
    for (size_t i = 0; i < source->label_count; i++) {
        bool is_stack = source->labels[i].layout == RK_LAYOUT_STACK;
        if (place != (i < source->leading_labels ? LEADING : is_stack ? LAST : BEFORE_NAME))
            continue;
        if (cells)
            rk_report_add_cell(table->report, cells[i]);
        else
            rk_report_add_column(table->report, source->labels[i]);
    }
}

static void add_name_columns(const RkMetricTable *table, const RkItem *name)
{
    for (size_t i = 0; i < table->columns->items->len; i++) {
        const RkItem *item = item_at(table->columns, i);
        g_autofree char *key = key_of(table, item);
        if (has_noise(item))
            rk_measures_add_noise_columns(table->measures, table->report, key, rk_metric_cell_kind(item->metric));
    }
    rk_measures_add_change_column(table->measures, table->report);
    add_labels(table, BEFORE_NAME, NULL);
    const char *heading = table->source->name_heading ? table->source->name_heading : name->metric->title;
    if (name->value)
        rk_report_add_column(
            table->report, (RkColumn){RK_IN_TEXT | RK_IN_CSV, RK_LAYOUT_NAME, name->metric->name, .heading = heading});
}

static void add_columns(const RkMetricTable *table)
{
    static const char *const identity[] = {"name", "symbol", "object", "file"};
    for (size_t i = 0; i < (table->source->function ? G_N_ELEMENTS(identity) : 1); i++)
        rk_report_add_column(table->report, (RkColumn){RK_IN_JSON, RK_LAYOUT_LABEL, .key = identity[i]});
    add_labels(table, LEADING, NULL);
    for (size_t i = 0; i < table->columns->items->len; i++) {
        const RkItem *item = item_at(table->columns, i);
        if (is_name(item))
            add_name_columns(table, item);
        else
            add_item_columns(table, item);
        if (item->percent && !item->metric->adds_up)
            rk_session_warn(table->session, "%s does not add up, so it has no percentage of the total",
                            item->metric->name);
    }
    add_labels(table, LAST, NULL);
}

static char *caption(const RkMetricTable *table)
{
    const RkSortKey *key = &table->columns->sort;
    const char *flavor = rk_metric_has_flavors(key->item.metric) ? flavor_names(table, &key->item).word : "";
    const char *change = rk_measures_sort_by_change(table->measures) && !is_name(&key->item) ? "the change in " : "";
    return g_strconcat(table->source->subject, " sorted by ", change, flavor, key->item.metric->title,
                       key->reversed ? ", reversed" : "", NULL);
}

// Cells

static RkCell address_cell(const RkMetricTable *table, const Shown *shown, const RkItem *item, size_t group)
{
    double value = rk_measures_value(table->measures, group, measure_of(table, shown->row, item));
    // A double cannot hold every address.
    size_t function = function_of(table, shown->id);
    if (function != RK_NO_FUNCTION && (double)table->functions[function].address == value)
        return (RkCell){RK_CELL_ADDRESS, .address = table->functions[function].address};
    if (!rk_metric_has_flavors(item->metric) && value >= 0 && value < (double)UINT64_MAX)
        return (RkCell){RK_CELL_ADDRESS, .address = (uint64_t)value};
    return (RkCell){RK_CELL_NUMBER, .number = value};
}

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

static void add_identity(const RkMetricTable *table, const RkRowId *id)
{
    size_t object_count = 0, number = function_of(table, id);
    const RkCatalog *catalog = table->catalog;
    const RkObject *objects = rk_catalog_objects(catalog, &object_count);
    const RkFunction *function = number == RK_NO_FUNCTION ? NULL : &table->functions[number];
    rk_report_add_text(table->report, function ? rk_catalog_text(catalog, function->symbol) : NULL);
    rk_report_add_text(table->report, function ? rk_catalog_text(catalog, objects[function->object].name) : NULL);
    rk_report_add_text(table->report, function ? rk_catalog_text(catalog, function->file) : NULL);
}

static void add_item_cells(const RkMetricTable *table, const Shown *shown, const RkItem *item)
{
    const RkMeasures *measures = table->measures;
    RkMeasure measure = measure_of(table, shown->row, item);
    RkCellKind kind = rk_metric_cell_kind(item->metric);
    if (item->value && shown->is_blank)
        rk_measures_repeat(measures, table->report, (RkCell){.kind = RK_CELL_EMPTY});
    else if (item->value && kind == RK_CELL_ADDRESS)
        for (size_t group = 0; group < measures->group_count; group++)
            rk_report_add_cell(table->report, address_cell(table, shown, item, group));
    else if (item->value)
        rk_measures_add_cells(measures, table->report, measure, kind);

    if (item->percent && (shown->is_blank || !item->metric->adds_up))
        rk_measures_repeat(measures, table->report,
                           (RkCell){shown->is_blank ? RK_CELL_EMPTY : RK_CELL_PERCENT, .number = NAN});
    else if (item->percent)
        rk_measures_add_percentages(measures, table->report, measure, measure_of(table, shown->whole, item));
}

static void add_comparison_cells(const RkMetricTable *table, const Shown *shown)
{
    for (size_t i = 0; i < table->columns->items->len; i++) {
        RkMeasure measure = measure_of(table, shown->row, item_at(table->columns, i));
        if (has_noise(item_at(table->columns, i)))
            rk_measures_add_noise_cells(table->measures, table->report, shown->is_blank ? NULL : &measure);
    }
    rk_measures_add_change_cell(table->measures, table->report, shown->is_blank ? RK_ROW_TOTAL : shown->row,
                                function_of(table, shown->id));
}

static void add_row(const RkMetricTable *table, const Shown *shown)
{
    const RkTableSource *source = table->source;
    for (size_t i = 0; i < source->label_count; i++)
        table->labels[i] = (RkCell){.kind = RK_CELL_EMPTY};
    if (source->label)
        source->label(table->view, shown->id, table->labels);
    RkCell name = name_of(table, shown->id);
    name.depth += shown->depth;
    rk_report_add_cell(table->report, name);
    if (source->function)
        add_identity(table, shown->id);
    add_labels(table, LEADING, table->labels);
    for (size_t i = 0; i < table->columns->items->len; i++) {
        const RkItem *item = item_at(table->columns, i);
        if (!is_name(item)) {
            add_item_cells(table, shown, item);
            continue;
        }
        add_comparison_cells(table, shown);
        add_labels(table, BEFORE_NAME, table->labels);
        if (item->value)
            rk_report_add_cell(table->report, name);
    }
    add_labels(table, LAST, table->labels);
}

void rk_metric_table_show(RkMetricTable *table, size_t row, size_t whole, int depth)
{
    add_row(table, &(Shown){row == RK_ROW_TOTAL ? NULL : rk_row_set_id(table->rows, row), false, row, whole, depth});
}

void rk_metric_table_show_blank(RkMetricTable *table, const RkRowId *id)
{
    add_row(table, &(Shown){.id = id, .is_blank = true});
}

// The table

RkMetricTable *rk_metric_table_new(RkSession *session, const RkTableSource *source, void *view, GError **error)
{
    RkColumns *columns = rk_columns_new(session, error);
    if (!columns)
        return NULL;
    if (source->flavors != RK_TABLE_FLAVORED)
        rk_columns_drop_flavors(columns);
    if (source->adjust_columns)
        source->adjust_columns(view, session, columns);
    g_autoptr(RkMetricTable) table = g_new(RkMetricTable, 1);
    *table = (RkMetricTable){session,
                             source,
                             view,
                             columns,
                             metrics_to_query(columns),
                             .labels = g_new(RkCell, source->label_count),
                             .report = rk_report_new(source->view)};
    table->measures =
        rk_measures_new(session, session->comparison, table->metrics, source->fill, view, table->report, error);
    if (!table->measures)
        return NULL;
    table->rows = table->measures->rows;
    if (source->subject)
        g_ptr_array_insert(table->report->captions, 0, caption(table));
    rk_measures_describe(table->measures, session, table->report);
    find_sort_values(table);
    name_functions(table);
    add_columns(table);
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
    g_free(table);
}

const RkRowSet *rk_metric_table_rows(const RkMetricTable *table)
{
    return table->rows;
}

RkReport *rk_metric_table_finish(RkMetricTable *table)
{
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
    size_t shown = MIN(rows->len, rk_session_row_limit(session) - 1);
    for (size_t i = 0; i < shown; i++)
        rk_metric_table_show(table, g_array_index(rows, size_t, i), RK_ROW_TOTAL, 0);
    table->report->rows_left_out = rows->len - shown;
    return rk_metric_table_finish(table);
}
