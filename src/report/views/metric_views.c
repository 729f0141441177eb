// The views of the metrics themselves.

#include "report/compare/measure_cells.h"
#include "report/render/figure.h"
#include "report/table/columns.h"
#include "report/views/views.h"

#include <string.h>

static const char *unit_of(const RkMetric *metric)
{
    const char *name = rk_figure_unit_name(rk_metric_cell_kind(metric));
    return name ? name : rk_unit_name(metric->unit);
}

static void warn_of_faults(RkSession *session)
{
    for (const char *const *fault = rk_metrics_tree_faults(session->metrics); *fault; fault++)
        rk_session_warn(session, "%s", *fault);
}

static const RkMetricNode *parent_of(const RkMetricNode *node)
{
    if (node->depth == 0)
        return NULL;
    const RkMetricNode *parent = node - 1;
    while (parent->depth >= node->depth)
        parent--;
    return parent;
}

static bool has_total(const RkMetricNode *node)
{
    return node->metric && rk_metric_has_flavors(node->metric);
}

static bool holds_a_total(const RkMetricNode *branch, const RkMetricNode *end)
{
    for (const RkMetricNode *node = branch; node < end && (node == branch || node->depth > branch->depth); node++)
        if (has_total(node))
            return true;
    return false;
}

static bool is_part_of_parent(const RkMetricNode *node)
{
    const RkMetricNode *parent = parent_of(node);
    // A user's metric is only placed under its parent, and adds nothing to it.
    return node->metric && node->metric->built_in && node->metric->adds_up && parent && parent->metric &&
           parent->metric->built_in && parent->metric->unit == node->metric->unit;
}

// The outermost sum that the node is a part of, or is; or NULL.
static const RkMetricNode *whole_of(const RkMetricNode *node, const RkMetricNode *end)
{
    bool is_sum = node + 1 < end && node[1].depth > node->depth && is_part_of_parent(node + 1);
    if (!is_sum && !is_part_of_parent(node))
        return NULL;
    while (is_part_of_parent(node))
        node = parent_of(node);
    return node;
}

static RkMeasure total_of(const RkMetricNode *node, GPtrArray *metrics)
{
    unsigned index = 0;
    g_ptr_array_find(metrics, node->metric, &index);
    return (RkMeasure){RK_ROW_TOTAL, index, RK_EXCLUSIVE};
}

static void add_overview_columns(RkReport *report, const RkMeasures *measures, bool any_share)
{
    rk_report_add_column(report, (RkColumn){RK_IN_ALL, RK_LAYOUT_LABEL, "name", .heading = "Metric"});
    rk_report_add_column(report, (RkColumn){RK_IN_DATA, RK_LAYOUT_LABEL, .key = "parent"});
    rk_report_add_column(report, (RkColumn){RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "depth"});
    rk_measures_add_columns(measures, report, (RkColumn){RK_IN_ALL, RK_LAYOUT_NUMBER, "value", .heading = "Total"});
    rk_measures_add_noise_columns(measures, report, "value", RK_CELL_EMPTY);
    rk_report_add_column(report, (RkColumn){RK_IN_DATA, RK_LAYOUT_LABEL, .key = "unit"});
    RkFormats formats = any_share && !measures->comparison ? RK_IN_ALL : RK_IN_DATA;
    rk_measures_add_columns(measures, report,
                            (RkColumn){formats, RK_LAYOUT_NUMBER, "percent", "%", .unit = RK_CELL_PERCENT});
    rk_report_add_column(report, (RkColumn){RK_IN_ALL, RK_LAYOUT_PROSE, "title", .heading = "Title"});
}

static void add_overview_row(RkReport *report, const RkMetricNode *node, const RkMetricNode *whole, GPtrArray *metrics,
                             const RkMeasures *measures)
{
    RkMeasure total = total_of(node, metrics);
    rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, node->depth, .text = node->name});
    rk_report_add_text(report, node->depth > 0 ? parent_of(node)->name : NULL);
    rk_report_add_number(report, RK_CELL_COUNT, node->depth);
    if (has_total(node))
        rk_measures_add_cells(measures, report, total, rk_metric_cell_kind(node->metric));
    else
        rk_measures_repeat(measures, report, (RkCell){.kind = RK_CELL_EMPTY});
    rk_measures_add_noise_cells(measures, report, has_total(node) ? &total : NULL);
    rk_report_add_text(report, has_total(node) ? unit_of(node->metric) : NULL);
    if (whole)
        rk_measures_add_percentages(measures, report, total, total_of(whole, metrics));
    else
        rk_measures_repeat(measures, report, (RkCell){.kind = RK_CELL_EMPTY});
    rk_report_add_text(report, node->title);
}

static char *overview_caption(const RkDataset *dataset)
{
    size_t count = 0;
    const RkExperiment *experiments = rk_dataset_experiments(dataset, &count);
    if (count != 1)
        return g_strdup_printf("Totals of %zu experiments", count);
    const char *command = rk_experiment_fact(experiments, "command");
    return g_strconcat("Totals of ", experiments->path, command ? ": " : NULL, command, NULL);
}

RkReport *rk_view_overview(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    if (!rk_session_metrics(session, error))
        return NULL;
    size_t count = 0;
    const RkMetricNode *tree = rk_metrics_tree(session->metrics, &count), *end = tree + count;
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    bool any_share = false;
    for (const RkMetricNode *node = tree; node < end; node++) {
        if (has_total(node))
            g_ptr_array_add(metrics, rk_unconst(node->metric));
        any_share |= is_part_of_parent(node);
    }

    g_autoptr(RkReport) report = rk_report_new("overview");
    g_ptr_array_add(report->captions, overview_caption(session->dataset));
    g_autoptr(RkMeasures) measures =
        rk_measures_new(session, session->comparison, metrics, rk_fill_functions, NULL, report, error);
    if (!measures)
        return NULL;
    rk_measures_describe(measures, session, report);
    add_overview_columns(report, measures, any_share);
    for (const RkMetricNode *node = tree; node < end; node++)
        if (holds_a_total(node, end))
            add_overview_row(report, node, whole_of(node, end), metrics, measures);
    warn_of_faults(session);
    return g_steal_pointer(&report);
}

// The part of the current list that is about this metric.
static char *columns_of(const RkColumns *columns, const RkMetric *metric)
{
    g_autoptr(GArray) own = rk_metric_list_new();
    RK_EACH (const RkItem, item, columns->items)
        if (strcmp(item->metric->name, metric->name) == 0)
            g_array_append_vals(own, item, 1);
    return rk_metric_list_text(own);
}

// Writes `a` for each exclusive flavor of a list, if it is to be attributed.
static char *flavored(char *list, bool is_attributed)
{
    for (char *at = list; is_attributed && *at; at++)
        if ((at == list || at[-1] == ':') && at[0] == 'e' && at[1] && strchr(".+%!", at[1]))
            *at = 'a';
    return list;
}

static void add_listed_metric(RkReport *report, const RkColumns *columns, const RkMetric *metric, bool is_attributed)
{
    g_autofree char *shown = flavored(columns_of(columns, metric), is_attributed);
    bool has_title = strcmp(metric->title, metric->name) != 0;
    g_autofree char *meaning =
        g_strconcat(has_title ? metric->title : "", has_title && *metric->help ? ". " : "", metric->help, NULL);
    RK_REPORT_ADD_TEXTS(report, metric->name, unit_of(metric), metric->title, metric->help, shown, meaning);
}

RkReport *rk_view_metric_list(RkSession *session, const char *attributed, GError **error)
{
    bool is_attributed = attributed != NULL;
    static const RkColumn layout[] = {
        {RK_IN_ALL, RK_LAYOUT_LABEL, "name", .heading = "Metric"},
        {RK_IN_ALL, RK_LAYOUT_LABEL, "unit", .heading = "Unit"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "title"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "help"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "columns"},
        {RK_IN_TEXT, RK_LAYOUT_PROSE, .heading = "Meaning"},
    };
    g_autoptr(RkColumns) columns = rk_columns_new(session, error);
    if (!columns)
        return NULL;
    if (is_attributed)
        rk_columns_drop_flavors(columns);
    RkReport *report = rk_report_new(is_attributed ? "cmetric_list" : "metric_list");
    g_autofree char *list = flavored(rk_metric_list_text(columns->items), is_attributed);
    g_autofree char *key = flavored(rk_item_text(&columns->sort.item), is_attributed);
    g_ptr_array_add(report->captions, g_strconcat("Current metrics: ", list, NULL));
    g_ptr_array_add(report->captions, g_strconcat("Current sort: ", columns->sort.reversed ? "-" : "", key, NULL));
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    RK_EACH_OF (node, rk_metrics_tree, session->metrics)
        if (node->metric)
            add_listed_metric(report, columns, node->metric, is_attributed);
    warn_of_faults(session);
    return report;
}

static void add_explained(RkReport *report, const char *key, const char *title, const char *value)
{
    if (value && *value)
        RK_REPORT_ADD_TEXTS(report, key, title, value);
}

static RkReport *explain(RkMetrics *metrics, const char *name, GError **error)
{
    static const RkColumn layout[] = {
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
        {RK_IN_TEXT, RK_LAYOUT_LABEL, .key = NULL},
        {RK_IN_ALL, RK_LAYOUT_LINES, .key = "value"},
    };
    g_autoptr(RkExplanation) explanation = rk_metrics_explain(metrics, rk_item_name(name), error);
    if (!explanation)
        return NULL;
    RkReport *report = rk_report_new("explain");
    rk_report_add_columns(report, layout, G_N_ELEMENTS(layout));
    add_explained(report, "metric", "Metric", explanation->name);
    const RkMetric *metric = explanation->not_recorded ? NULL : rk_metrics_find(metrics, explanation->name, NULL);
    if (metric) {
        add_explained(report, "title", "Title", metric->title);
        add_explained(report, "help", "Meaning", metric->help);
        add_explained(report, "unit", "Unit", unit_of(metric));
    }
    add_explained(report, "place", "Place", explanation->place);
    add_explained(report, "origin", "Origin", explanation->origin);
    add_explained(report, "definition", "Definition", explanation->definition);
    add_explained(report, "not_recorded", "Not recorded", explanation->not_recorded);
    add_explained(report, "bytecode", "Bytecode", explanation->bytecode);
    return report;
}

RkReport *rk_view_explain(RkSession *session, const char *name, GError **error)
{
    if (rk_session_has_experiment(session))
        return rk_session_metrics(session, error) ? explain(session->metrics, name, error) : NULL;
    // A definition can be read before anything has been recorded.
    g_autoptr(RkDataset) nothing = rk_dataset_open((const char *[]){NULL}, error);
    g_autoptr(RkMetrics) metrics = nothing ? rk_metrics_new(session->definitions, nothing) : NULL;
    return metrics ? explain(metrics, name, error) : NULL;
}
