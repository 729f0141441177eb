#include "report/table/metric_table_layout.h"

#include "report/compare/measure_cells.h"

#include <math.h>
#include <string.h>

// A row that is being shown.
typedef struct {
    const RkRowId *id; // NULL for the total
    bool is_blank;
    size_t row;
    size_t whole;
    int depth;
} Shown;

// Columns

typedef struct {
    const char *key, *heading, *word;
} FlavorNames;

static FlavorNames flavor_names(const RkMetricTable *table, const RkItem *item)
{
    if (table->source->flavors == RK_TABLE_ATTRIBUTED)
        return (FlavorNames){"a.", "Attr.", "attributed "};
    if (table->source->flavors == RK_TABLE_PLAIN)
        return (FlavorNames){"", NULL, ""};
    if (table->source->flavors == RK_TABLE_DATA)
        return (FlavorNames){"d.", "Data", "data-space "};
    return item->flavor == RK_EXCLUSIVE ? (FlavorNames){"e.", "Excl.", "exclusive "}
                                        : (FlavorNames){"i.", "Incl.", "inclusive "};
}

static char *key_of(const RkMetricTable *table, const RkItem *item)
{
    return g_strconcat(rk_metric_has_flavors(item->metric) ? flavor_names(table, item).key : "", item->metric->name,
                       NULL);
}

// A default column of zeros would only crowd out the names. Programs always get the same columns.
static bool is_idle(const RkMetricTable *table, const RkItem *item)
{
    bool is_zero = table->columns->hides_zeros && item != item_at(table->columns, 0) &&
                   item->metric != table->columns->sort.item.metric;
    for (size_t group = 0; is_zero && group < table->measures->group_count; group++)
        is_zero = rk_measures_value(table->measures, group, measure_of(table, RK_ROW_TOTAL, item)) == 0;
    return is_zero;
}

static void add_item_columns(const RkMetricTable *table, const RkItem *item)
{
    const RkMetric *metric = item->metric;
    bool compares = table->measures->comparison, is_plain = table->source->flavors == RK_TABLE_PLAIN;
    g_autofree char *key = key_of(table, item);
    RkColumn column = {is_idle(table, item) ? RK_IN_DATA : RK_IN_ALL, RK_LAYOUT_NUMBER, key, metric->title,
                       .unit = rk_metric_cell_kind(metric)};
    // With no flavor to head it, the title's last word does, so "Read Bytes" and "Read Count" stand under "Read".
    const char *blank = is_plain && !compares ? strrchr(metric->title, ' ') : NULL;
    g_autofree char *first_words = blank ? g_strndup(metric->title, blank - metric->title) : NULL;
    if (blank) {
        column.title = first_words;
        column.heading = blank + 1;
    } else if (!is_plain && rk_metric_has_flavors(metric)) {
        column.title = metric->title;
        column.heading = flavor_names(table, item).heading;
    }
    if (item->value)
        rk_measures_add_columns(table->measures, table->report, column);
    if (item->percent) {
        g_autofree char *share = g_strconcat(column.heading, " %", NULL);
        g_autofree char *share_key = g_strdup_printf("%.1s%%%s", flavor_names(table, item).key, metric->name);
        column.key = share_key;
        column.heading = item->value && !compares ? "%" : share;
        column.unit = RK_CELL_PERCENT;
        // With a column for each group, percentages that nobody asked for would crowd out the names.
        if (item->value && compares && (!table->session->settings.metric_list || table->columns->hides_zeros))
            column.formats = RK_IN_DATA;
        rk_measures_add_columns(table->measures, table->report, column);
    }
}

static bool has_noise(const RkItem *item)
{
    return item->value && rk_metric_has_flavors(item->metric) && item->metric->unit != RK_UNIT_ADDRESS;
}

typedef enum { LEADING, BEFORE_NAME, LAST } LabelPosition;

// Adds the columns of the labels that stand at `position`, or with `cells` their cells.
static void add_labels(const RkMetricTable *table, LabelPosition position, const RkCell *cells)
{
    const RkTableSource *source = table->source;
    for (size_t i = 0; i < source->label_count; i++) {
        bool is_stack = source->labels[i].layout == RK_LAYOUT_STACK;
        if (position != (i < source->leading_labels ? LEADING : is_stack ? LAST : BEFORE_NAME))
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
        g_array_append_vals(table->item_ends, &(size_t){table->report->columns->len}, 1);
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
    const char *comma = table->source->flavors == RK_TABLE_PLAIN ? "," : "";
    return g_strconcat(table->source->subject, comma, " sorted by ", change, flavor, key->item.metric->title,
                       key->reversed ? ", reversed" : "", NULL);
}

void rk_metric_table_lay_out(const RkMetricTable *table)
{
    if (table->source->subject)
        g_ptr_array_insert(table->report->captions, 0, caption(table));
    rk_measures_describe(table->measures, table->session, table->report);
    add_columns(table);
}

// The first item stays, so the columns before its own need not be told from them.
void rk_metric_table_hide_zeros(const RkMetricTable *table)
{
    RkReport *report = table->report;
    if (table->metrics_with_values->len == 0)
        return;
    const size_t *ends = (size_t *)table->item_ends->data;
    g_autoptr(GPtrArray) hidden = g_ptr_array_new();
    for (size_t i = 1; i < table->columns->items->len; i++) {
        const RkItem *item = item_at(table->columns, i);
        if (is_name(item) || item->metric == table->columns->sort.item.metric ||
            g_ptr_array_find(table->metrics_with_values, item->metric, NULL))
            continue;
        for (size_t column = ends[i - 1]; column < ends[i]; column++)
            g_array_index(report->columns, RkColumn, column).formats &= ~RK_IN_TEXT;
        if (!g_ptr_array_find(hidden, item->metric->name, NULL))
            g_ptr_array_add(hidden, rk_unconst(item->metric->name));
    }
    g_ptr_array_add(hidden, NULL);
    g_autofree char *names = g_strjoinv(", ", (char **)hidden->pdata);
    if (*names)
        g_ptr_array_add(report->captions, g_strconcat("Left out, being 0 in these rows: ", names, NULL));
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

void rk_report_add_identity(RkReport *report, const RkCatalog *catalog, size_t number)
{
    const RkFunction *function = number == RK_NO_FUNCTION ? NULL : &rk_catalog_functions(catalog, NULL)[number];
    const RkObject *objects = rk_catalog_objects(catalog, NULL);
    RK_REPORT_ADD_TEXTS(report, function ? rk_catalog_text(catalog, function->symbol) : NULL,
                        function ? rk_catalog_text(catalog, objects[function->object].name) : NULL,
                        function ? rk_catalog_text(catalog, function->file) : NULL);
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
    RkCell name = rk_metric_table_name(table, shown->id);
    name.depth += shown->depth;
    rk_report_add_cell(table->report, name);
    if (source->function)
        rk_report_add_identity(table->report, table->catalog, function_of(table, shown->id));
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

static void note_values(const RkMetricTable *table, size_t row)
{
    for (size_t i = 0; i < table->columns->items->len; i++) {
        const RkItem *item = item_at(table->columns, i);
        for (size_t group = 0; !is_name(item) && group < table->measures->group_count; group++)
            if (rk_measures_value(table->measures, group, measure_of(table, row, item)) != 0 &&
                !g_ptr_array_find(table->metrics_with_values, item->metric, NULL))
                g_ptr_array_add(table->metrics_with_values, rk_unconst(item->metric));
    }
}

void rk_metric_table_show(RkMetricTable *table, size_t row, size_t whole, int depth)
{
    if (row != RK_ROW_TOTAL && rk_columns_are_free(table->session) && !table->columns->hides_zeros)
        note_values(table, row);
    add_row(table, &(Shown){row == RK_ROW_TOTAL ? NULL : rk_row_set_id(table->rows, row), false, row, whole, depth});
}

void rk_metric_table_show_blank(RkMetricTable *table, const RkRowId *id)
{
    add_row(table, &(Shown){.id = id, .is_blank = true});
}

RkCell rk_metric_table_name(const RkMetricTable *table, const RkRowId *id)
{
    RkCell name = {RK_CELL_TEXT, .text = id ? "" : "<Total>"};
    size_t function = function_of(table, id);
    if (function != RK_NO_FUNCTION && rk_names_name(table->names, function)) {
        name.text = rk_names_name(table->names, function);
        name.qualifier = rk_names_qualifier(table->names, function);
    }
    if (id && table->source->name)
        table->source->name(table->view, id, &name);
    return name;
}
