#include "metrics/tallied.h"

#include "metrics/binding.h"
#include "metrics/filter.h"
#include "metrics/places.h"
#include "metrics/shared_scan.h"
#include "metrics/shown_stacks.h"
#include "metrics/spans.h"

RkRef rk_metric_output(RkMetrics *metrics, const RkMetric *metric, RkFlavor flavor)
{
    return rk_value_or_nan(metrics->formulas, ((const RkEntry *)metric)->values[flavor]);
}

static void free_tally(gpointer tally)
{
    if (tally)
        rk_tally_free(tally);
}

RkTallied *rk_tallied_new(RkMetrics *metrics, const RkQuery *query)
{
    size_t output_count = query->metric_count * RK_FLAVORS;
    g_autofree RkRef *outputs = g_new0(RkRef, output_count);
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = rk_metric_output(metrics, query->metrics[i / RK_FLAVORS], i % RK_FLAVORS);
    RkTallied *tallied = g_new(RkTallied, 1);
    *tallied = (RkTallied){.metrics = metrics,
                           .query = query,
                           .aggregates = rk_metrics_aggregates_of(metrics, outputs, output_count),
                           .tallies = g_ptr_array_new_with_free_func(free_tally),
                           .warnings = g_ptr_array_new_with_free_func(g_free),
                           .tables = g_ptr_array_new_with_free_func(g_free),
                           .table_sizes = g_array_new(false, true, sizeof(size_t))};
    for (size_t i = 0; query->filter && i < query->filter->warnings->len; i++)
        g_ptr_array_add(tallied->warnings, g_strdup(g_ptr_array_index(query->filter->warnings, i)));
    rk_catalog_stacks(rk_dataset_catalog(metrics->dataset), &tallied->stack_count);
    tallied->seen = g_new0(bool, tallied->stack_count);
    g_ptr_array_set_size(tallied->tallies, (int)metrics->aggregates->len);
    return tallied;
}

void rk_tallied_free(RkTallied *tallied)
{
    g_ptr_array_unref(tallied->aggregates);
    g_ptr_array_unref(tallied->tallies);
    g_ptr_array_unref(tallied->warnings);
    g_ptr_array_unref(tallied->tables);
    g_array_unref(tallied->table_sizes);
    g_free(tallied->seen);
    g_free(tallied);
}

void rk_tallied_fit_groups(RkTallied *tallied, size_t group_count)
{
    tallied->stack_count = group_count + 1;
    tallied->seen = memset(g_renew(bool, tallied->seen, tallied->stack_count), true, tallied->stack_count);
    tallied->seen[0] = false;
    for (size_t i = 0; i < tallied->tallies->len; i++)
        if (tallied->tallies->pdata[i])
            rk_tally_resize(tallied->tallies->pdata[i], tallied->stack_count);
}

static uint32_t *stack_keys(const RkTallied *tallied)
{
    const RkCatalog *catalog = rk_dataset_catalog(tallied->metrics->dataset);
    const RkQuery *query = tallied->query;
    size_t count;
    rk_catalog_stacks(catalog, &count);
    return query->stack_keys ? g_memdup2(query->stack_keys, count * sizeof *query->stack_keys)
                             : rk_stacks_alike(catalog, query->fold_inlined, query->visibility);
}

bool rk_tallied_prepare_inputs(RkTallied *tallied, const RkPlan *plan, bool *columns, GError **error)
{
    const GPtrArray *tables = tallied->metrics->packets->tables;
    g_autofree bool *needed = g_new0(bool, tables->len);
    rk_graph_mark_inputs(plan->graph, (RkRef *)plan->outputs->data, plan->outputs->len, columns, needed);
    g_ptr_array_set_size(tallied->tables, (int)tables->len);
    g_array_set_size(tallied->table_sizes, tables->len);
    const RkCatalog *catalog = rk_dataset_catalog(tallied->metrics->dataset);
    g_autoptr(RkCallTree) tree = NULL;
    for (size_t i = 0; i < tables->len; i++) {
        if (!needed[i] || tallied->tables->pdata[i])
            continue;
        const RkTable *table = tables->pdata[i];
        size_t *size = &g_array_index(tallied->table_sizes, size_t, i);
        if (table->kind == RK_TABLE_TEXT)
            *size = rk_catalog_text_count(catalog);
        else
            rk_catalog_stacks(catalog, size);
        if (table->kind == RK_TABLE_SHOWN) {
            tallied->tables->pdata[i] = stack_keys(tallied);
            continue;
        }
        bool is_of_functions = table->members == RK_MEMBERS_FUNCTIONS;
        if (!tree && is_of_functions)
            tree = rk_call_tree_new(catalog, (RkRowRules){.fold_inlined = tallied->query->fold_inlined});
        tallied->tables->pdata[i] = is_of_functions
                                        ? rk_table_fill(table, tree, tallied->warnings, error)
                                        : rk_table_fill_places(table, tallied->metrics->dataset,
                                                               tallied->query->fold_inlined, tallied->warnings, error);
        if (!tallied->tables->pdata[i])
            return false;
    }
    return true;
}

static RkPlan *make_plan(RkTallied *tallied, RkPacketType type, const RkScanKeys *keys, GError **error)
{
    RkPackets *packets = tallied->metrics->packets;
    const RkFilter *filter = tallied->query->filter;
    RkRef keep;
    if (!rk_packets_compile_filter(packets, type, filter ? filter->statement : NULL, &keep, error))
        return NULL;
    keep = rk_graph_binary(packets->graphs[type], RK_OP_AND, keep, keys ? keys->nodes.where : RK_TRUE);
    bool is_by_thread = keys && type == RK_PACKET_CLOCK;
    for (size_t i = 0; is_by_thread && i < keys->nodes.width; i++)
        is_by_thread = rk_spans_is_of_thread(packets, keys->nodes.tuple[i]);
    RkPlan *plan = rk_plan_new(packets, type, tallied->aggregates, keep, is_by_thread);
    if (keys)
        rk_plan_add_keys(plan, &keys->nodes);
    return plan;
}

// Returns the scan's columns, for the caller to free.
static bool *prepare_scan(RkTallied *tallied, const RkPlan *plan, const RkScanKeys *keys, RkScan *scan, GError **error)
{
    g_autofree bool *columns = g_new0(bool, rk_piece_column(tallied->metrics->dataset) + 1);
    if (!rk_tallied_prepare_inputs(tallied, plan, columns, error))
        return NULL;
    *scan = (RkScan){.dataset = tallied->metrics->dataset,
                     .plan = plan,
                     .columns = columns,
                     .tables = (const uint32_t *const *)tallied->tables->pdata,
                     .table_sizes = tallied->table_sizes,
                     .stack_count = tallied->stack_count,
                     .threads = tallied->query->threads,
                     .keys = keys};
    return g_steal_pointer(&columns);
}

bool rk_tallied_put_scan(RkTallied *tallied, RkPacketType type, const RkScanKeys *keys, RkMessage *message,
                         GError **error)
{
    g_autoptr(RkPlan) plan = make_plan(tallied, type, keys, error);
    if (!plan)
        return false;
    rk_message_put_number(message, plan->aggregates->len);
    if (plan->aggregates->len == 0)
        return true;
    for (size_t i = 0; i < plan->aggregates->len; i++)
        rk_message_put_number(message, (int64_t)rk_aggregate_number(tallied->metrics, plan->aggregates->pdata[i]));
    RkScan scan;
    g_autofree bool *columns = prepare_scan(tallied, plan, keys, &scan, error);
    if (columns)
        rk_scan_put(&scan, message);
    return columns != NULL;
}

bool rk_tallied_scan(RkTallied *tallied, RkPacketType type, const RkScanKeys *keys, GError **error)
{
    g_autoptr(RkPlan) plan = make_plan(tallied, type, keys, error);
    if (!plan)
        return false;
    bool is_unread = tallied->aggregates->len > 0 && !keys;
    if (plan->aggregates->len == 0 && (is_unread || rk_dataset_chunk_count(tallied->metrics->dataset, type) == 0))
        return true;

    RkScan scan;
    g_autofree bool *columns = prepare_scan(tallied, plan, keys, &scan, error);
    g_autoptr(GPtrArray) tallies = columns ? rk_scan_run_shared(&scan, tallied->seen, error) : NULL;
    if (!tallies)
        return false;
    g_ptr_array_set_free_func(tallies, NULL);
    for (size_t i = 0; i < tallies->len; i++)
        tallied->tallies->pdata[rk_aggregate_number(tallied->metrics, plan->aggregates->pdata[i])] = tallies->pdata[i];
    return true;
}

RkTallied *rk_tallied_by_stack(RkMetrics *metrics, const RkQuery *query, GError **error)
{
    g_autoptr(RkTallied) tallied = rk_tallied_new(metrics, query);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        if (!rk_tallied_scan(tallied, type, NULL, error))
            return NULL;
    }
    g_ptr_array_set_size(tallied->tables, 0);
    return g_steal_pointer(&tallied);
}

uint32_t *rk_tallied_count_seen(const RkTallied *tallied, const uint32_t *position)
{
    uint32_t *before = g_new0(uint32_t, tallied->stack_count + 1);
    for (size_t stack = 0; stack < tallied->stack_count; stack++)
        before[position[stack] + 1] = tallied->seen[stack];
    for (size_t i = 0; i < tallied->stack_count; i++)
        before[i + 1] += before[i];
    return before;
}

bool rk_tallied_mixes_flavors(const RkTallied *tallied)
{
    g_autofree bool *read = g_new0(bool, RK_COLUMN_AGGREGATES + tallied->tallies->len * RK_READINGS);
    for (size_t i = 0; i < tallied->query->metric_count; i++) {
        RkRef output = rk_metric_output(tallied->metrics, tallied->query->metrics[i], RK_INCLUSIVE);
        rk_graph_mark_inputs(tallied->metrics->formulas, &output, 1, read, NULL);
    }
    bool mixes = false;
    for (size_t i = 0; i < tallied->tallies->len; i++)
        mixes |= read[RK_COLUMN_AGGREGATES + i * RK_READINGS + RK_READ_EXCLUSIVE];
    return mixes;
}
