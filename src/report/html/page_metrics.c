// The metric tree, the columns that were asked for, and how each part works its metrics out.
#include "report/html/page.h"
#include "report/render/figure.h"
#include "report/table/columns.h"
#include "report/views/summary/summary.h"

static json_object *new_lines(const char *text)
{
    json_object *array = json_object_new_array();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        rk_json_push(array, rk_json_text(*line));
    return array;
}

static json_object *number_metric(RkPage *page, const RkMetric *metric)
{
    unsigned index = page->metrics->len;
    if (!g_ptr_array_find(page->metrics, metric, &index))
        g_ptr_array_add(page->metrics, rk_unconst(metric));
    return json_object_new_uint64(index);
}

static bool has_numbers(const RkMetric *metric)
{
    return metric && rk_metric_has_flavors(metric);
}

static void add_tree(RkPage *page)
{
    size_t count = 0;
    const RkMetricNode *nodes = rk_metrics_tree(page->session->metrics, &count);
    json_object *tree = rk_json_set(page->model, "picker", json_object_new_array());
    for (size_t i = 0; i < count; i++) {
        bool is_wanted = has_numbers(nodes[i].metric);
        for (size_t below = i + 1; below < count && nodes[below].depth > nodes[i].depth; below++)
            is_wanted |= has_numbers(nodes[below].metric);
        if (!is_wanted)
            continue;
        json_object *node = rk_json_push(tree, json_object_new_object());
        rk_json_set(node, "depth", json_object_new_int(nodes[i].depth));
        rk_json_set(node, "title", rk_json_text(nodes[i].title));
        rk_json_set(node, "metric", has_numbers(nodes[i].metric) ? number_metric(page, nodes[i].metric) : NULL);
    }
    for (const char *const *fault = rk_metrics_tree_faults(page->session->metrics); *fault; fault++)
        rk_session_warn(page->session, "%s", *fault);
}

static bool add_columns(RkPage *page, GError **error)
{
    g_autoptr(RkColumns) columns = rk_columns_new(page->session, error);
    if (!columns)
        return false;
    json_object *list = rk_json_set(page->model, "columns", json_object_new_array());
    RK_EACH (const RkItem, item, columns->items) {
        if (!has_numbers(item->metric) || !(item->value || item->percent))
            continue;
        json_object *column = rk_json_push(list, json_object_new_object());
        rk_json_set(column, "metric", number_metric(page, item->metric));
        rk_json_set(column, "flavor", json_object_new_int(item->flavor));
    }
    const RkMetric *first = columns->sort.item.metric;
    rk_json_set(page->model, "firstMetric",
                has_numbers(first) ? number_metric(page, first) : json_object_new_uint64(0));
    return true;
}

// The panes mean the built-ins, whatever users have defined.
static void add_built_ins(RkPage *page)
{
    static const char *const rates[][2] = {{"ioreadbytes", "Read"}, {"iowritebytes", "Written"}};
    json_object *states = rk_json_set(page->model, "states", json_object_new_array());
    json_object *io = rk_json_set(page->model, "io", json_object_new_array());
    for (size_t i = 0; i < RK_SUMMARY_STATES + G_N_ELEMENTS(rates); i++) {
        bool is_state = i < RK_SUMMARY_STATES;
        const char *name = is_state ? rk_summary_states[i].metric : rates[i - RK_SUMMARY_STATES][0];
        const RkMetric *metric = rk_metrics_private(page->session->metrics, name, NULL);
        if (!metric)
            continue;
        json_object *series = rk_json_push(is_state ? states : io, json_object_new_object());
        rk_json_set(series, "name", rk_json_text(name));
        rk_json_set(series, "title",
                    rk_json_text(is_state ? rk_summary_states[i].title : rates[i - RK_SUMMARY_STATES][1]));
        rk_json_set(series, "metric", number_metric(page, metric));
    }
}

static json_object *describe_metric(RkMetrics *metrics, const RkMetric *metric)
{
    json_object *object = json_object_new_object();
    const char *unit = rk_figure_unit_name(rk_metric_cell_kind(metric));
    rk_json_set(object, "name", rk_json_text(metric->name));
    rk_json_set(object, "title", rk_json_text(metric->title));
    rk_json_set(object, "help", rk_json_text(metric->help));
    rk_json_set(object, "unit", rk_json_text(unit));
    rk_json_set(object, "addsUp", json_object_new_boolean(metric->adds_up));
    rk_json_set(object, "isBuiltIn", json_object_new_boolean(metric->built_in));
    uint32_t types = rk_metrics_packet_types(metrics, metric);
    rk_json_set(object, "hasStacks", json_object_new_boolean((types & ~(1U << RK_PACKET_SNAPSHOT)) != 0));
    g_autoptr(RkExplanation) explanation = rk_metrics_explain(metrics, metric->name, NULL);
    rk_json_set(object, "definition", new_lines(explanation ? explanation->definition : ""));
    rk_json_set(object, "origin", rk_json_text(explanation ? explanation->origin : NULL));
    return object;
}

static json_object *describe_formulas(const RkExportedFormulas *formulas)
{
    json_object *object = json_object_new_object();
    json_object *maxima = rk_json_set(object, "isMaximum", json_object_new_array());
    RK_EACH (RkExportedAccumulator, accumulator, formulas->accumulators)
        rk_json_push(maxima, json_object_new_boolean(accumulator->is_maximum));
    json_object *steps = rk_json_set(object, "steps", json_object_new_array());
    RK_EACH (const RkExportedStep, step, formulas->steps) {
        json_object *written = rk_json_push(steps, json_object_new_object());
        rk_json_set(written, "mnemonic", rk_json_text(step->mnemonic));
        rk_json_set(written, "number", rk_json_number(step->number));
        json_object *operands = rk_json_set(written, "operands", json_object_new_array());
        for (int operand = 0; operand < step->operand_count; operand++)
            rk_json_push(operands, json_object_new_uint64(step->operands[operand]));
    }
    json_object *results = rk_json_set(object, "results", json_object_new_array());
    RK_EACH (const uint32_t, step, formulas->results)
        rk_json_push(results, *step == RK_NO_STEP ? NULL : json_object_new_uint64(*step));
    return object;
}

static void add_formulas(RkPage *page)
{
    json_object *formulas = rk_json_set(page->model, "formulas", json_object_new_array());
    for (size_t part = 0; part < rk_page_part_count(page); part++) {
        RkSlice slice = rk_page_slice(page, part);
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        const RkMetric *unrecorded = rk_metrics_private(slice.metrics, "unrecorded = 1 / 0", NULL);
        for (size_t i = 0; i < page->metrics->len; i++) {
            const RkMetric *same =
                rk_metrics_same(slice.metrics, page->session->metrics, page->metrics->pdata[i], NULL);
            g_ptr_array_add(own, rk_unconst(same ? same : unrecorded));
        }
        for (size_t i = 0; page->session->comparison && i < page->metrics->len; i++)
            g_ptr_array_add(own, rk_unconst(rk_metrics_variance(slice.metrics, own->pdata[i])));
        g_ptr_array_add(page->formulas, rk_exported_formulas_new(slice.metrics, own));
        rk_json_push(formulas, describe_formulas(page->formulas->pdata[part]));
    }
}

static void add_groups(RkPage *page)
{
    const RkComparison *comparison = page->session->comparison;
    json_object *groups = rk_json_set(page->model, "groups", json_object_new_array());
    for (size_t i = 0; i < (comparison ? comparison->groups->len : 1); i++) {
        RkGroup group = comparison ? *rk_comparison_group(comparison, i) : (RkGroup){.part_count = 1};
        json_object *object = rk_json_push(groups, json_object_new_object());
        rk_json_set(object, "label", rk_json_text(group.label));
        json_object *parts = rk_json_set(object, "parts", json_object_new_array());
        for (size_t part = 0; part < group.part_count; part++)
            rk_json_push(parts, json_object_new_uint64(group.first_part + part));
    }
}

bool rk_page_add_metrics(RkPage *page, GError **error)
{
    add_tree(page);
    if (!add_columns(page, error))
        return false;
    add_built_ins(page);
    json_object *metrics = rk_json_set(page->model, "metrics", json_object_new_array());
    for (size_t i = 0; i < page->metrics->len; i++)
        rk_json_push(metrics, describe_metric(page->session->metrics, page->metrics->pdata[i]));
    add_formulas(page);
    add_groups(page);
    return true;
}
