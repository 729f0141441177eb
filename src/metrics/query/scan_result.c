#include "metrics/query/scan_result.h"

#include "metrics/define/binding.h"
#include "metrics/packets/filter.h"
#include "metrics/packets/location_tables.h"
#include "metrics/packets/spans.h"
#include "metrics/query/elapsed.h"
#include "metrics/query/overall_pass.h"
#include "metrics/query/parts.h"
#include "metrics/scan/shared_scan.h"
#include "metrics/stacks/shown_stacks.h"

RkRef rk_metric_output(RkGraph *formulas, const RkMetric *metric, RkFlavor flavor)
{
    return rk_value_or_nan(formulas, ((const RkEntry *)metric)->values[flavor]);
}

// Takes over `formulas`.
static RkScanResult *new_result(const RkMetrics *metrics, const RkQuery *query, RkGraph *formulas, const RkRef *outputs,
                                size_t output_count)
{
    RkScanResult *scanned = g_new(RkScanResult, 1);
    *scanned = (RkScanResult){.metrics = metrics,
                              .query = query,
                              .packets = rk_packets_copy(metrics->packets),
                              .formulas = formulas,
                              .aggregates = rk_metrics_aggregates_of(metrics, formulas, outputs, output_count),
                              .elapsed = rk_metrics_elapsed_of(metrics, formulas, outputs, output_count),
                              .accumulators = g_ptr_array_new_with_free_func((GDestroyNotify)rk_accumulator_free),
                              .warnings = g_ptr_array_new_with_free_func(g_free),
                              .tables = g_ptr_array_new_with_free_func(g_free),
                              .table_sizes = g_array_new(false, true, sizeof(size_t))};
    for (size_t i = 0; query->filter && i < query->filter->warnings->len; i++)
        g_ptr_array_add(scanned->warnings, g_strdup(g_ptr_array_index(query->filter->warnings, i)));
    rk_catalog_stacks(rk_dataset_catalog(metrics->dataset), &scanned->stack_count);
    scanned->seen = g_new0(bool, scanned->stack_count);
    g_ptr_array_set_size(scanned->accumulators, (int)metrics->aggregates->len);
    return scanned;
}

RkScanResult *rk_scan_result_new(const RkMetrics *metrics, const RkQuery *query)
{
    RkGraph *formulas = rk_graph_copy(metrics->formulas);
    size_t output_count = query->metric_count * RK_FLAVORS;
    g_autofree RkRef *outputs = g_new0(RkRef, output_count);
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = rk_metric_output(formulas, query->metrics[i / RK_FLAVORS], i % RK_FLAVORS);
    return new_result(metrics, query, formulas, outputs, output_count);
}

RkScanResult *rk_scan_result_new_for(const RkMetrics *metrics, const RkQuery *query, const RkRef *outputs, size_t count)
{
    return new_result(metrics, query, rk_graph_copy(metrics->formulas), outputs, count);
}

void rk_scan_result_free(RkScanResult *scanned)
{
    rk_packets_free(scanned->packets);
    rk_graph_free(scanned->formulas);
    g_ptr_array_unref(scanned->aggregates);
    g_ptr_array_unref(scanned->elapsed);
    g_clear_pointer(&scanned->overall, g_hash_table_unref);
    g_ptr_array_unref(scanned->accumulators);
    g_ptr_array_unref(scanned->warnings);
    g_ptr_array_unref(scanned->tables);
    g_array_unref(scanned->table_sizes);
    g_free(scanned->seen);
    g_free(scanned);
}

void rk_scan_result_fit_groups(RkScanResult *scanned, size_t group_count)
{
    scanned->stack_count = group_count + 1;
    scanned->seen = memset(g_renew(bool, scanned->seen, scanned->stack_count), true, scanned->stack_count);
    scanned->seen[0] = false;
    for (size_t i = 0; i < scanned->accumulators->len; i++)
        if (scanned->accumulators->pdata[i])
            rk_accumulator_resize(scanned->accumulators->pdata[i], scanned->stack_count);
}

bool *rk_scan_result_compact(RkScanResult *scanned)
{
    bool *seen = scanned->seen;
    g_autofree uint32_t *numbers = g_new0(uint32_t, scanned->stack_count);
    uint32_t count = 1;
    for (size_t stack = 1; stack < scanned->stack_count; stack++) {
        numbers[stack] = seen[stack] ? count : 0;
        count += seen[stack];
    }
    for (size_t i = 0; i < scanned->accumulators->len; i++)
        if (scanned->accumulators->pdata[i])
            rk_accumulator_compact(scanned->accumulators->pdata[i], numbers, count);
    scanned->stack_count = count;
    scanned->seen = memset(g_new(bool, count), true, count);
    scanned->seen[0] = seen[0];
    return seen;
}

static uint32_t *stack_keys(const RkScanResult *scanned)
{
    const RkCatalog *catalog = rk_dataset_catalog(scanned->metrics->dataset);
    const RkQuery *query = scanned->query;
    size_t count;
    rk_catalog_stacks(catalog, &count);
    return query->stack_keys ? g_memdup2(query->stack_keys, count * sizeof *query->stack_keys)
                             : rk_stacks_alike(catalog, query->fold_inlined, query->visibility);
}

static bool prepare_inputs(RkScanResult *scanned, const RkPlan *plan, bool *columns, GError **error)
{
    const GPtrArray *tables = scanned->packets->tables;
    g_autofree bool *needed = g_new0(bool, tables->len);
    rk_graph_mark_inputs(plan->graph, (RkRef *)plan->outputs->data, plan->outputs->len, columns, needed);
    g_ptr_array_set_size(scanned->tables, (int)tables->len);
    g_array_set_size(scanned->table_sizes, tables->len);
    const RkCatalog *catalog = rk_dataset_catalog(scanned->metrics->dataset);
    g_autoptr(RkCallTree) tree = NULL;
    for (size_t i = 0; i < tables->len; i++) {
        if (!needed[i] || scanned->tables->pdata[i])
            continue;
        const RkLookupTable *table = tables->pdata[i];
        size_t *size = &g_array_index(scanned->table_sizes, size_t, i);
        if (table->kind == RK_TABLE_TEXT)
            *size = rk_catalog_text_count(catalog);
        else
            rk_catalog_stacks(catalog, size);
        if (table->kind == RK_TABLE_SHOWN) {
            scanned->tables->pdata[i] = stack_keys(scanned);
            continue;
        }
        bool is_of_functions = table->members == RK_MEMBERS_FUNCTIONS;
        if (!tree && is_of_functions)
            tree = rk_call_tree_new(catalog, (RkRowRules){.fold_inlined = scanned->query->fold_inlined});
        scanned->tables->pdata[i] =
            is_of_functions ? rk_lookup_table_fill(table, tree, scanned->warnings, error)
                            : rk_lookup_table_fill_locations(table, scanned->metrics->dataset,
                                                             scanned->query->fold_inlined, scanned->warnings, error);
        if (!scanned->tables->pdata[i])
            return false;
    }
    return true;
}

static RkPlan *plan_parts(RkScanResult *scanned, RkPacketType type, const RkScanKeys *keys,
                          const RkFilter *const *filters, size_t count, GError **error)
{
    RkPackets *packets = scanned->packets;
    RkRef keeps[RK_MAX_PARTS];
    for (size_t i = 0; i < count; i++) {
        if (!rk_packets_compile_filter(packets, type, filters[i] ? filters[i]->statement : NULL, &keeps[i], error))
            return NULL;
        keeps[i] = rk_graph_binary(packets->graphs[type], RK_OP_AND, keeps[i], keys ? keys->nodes.where : RK_TRUE);
    }
    bool is_by_thread = keys && type == RK_PACKET_CLOCK;
    for (size_t i = 0; is_by_thread && i < keys->nodes.width; i++)
        is_by_thread = rk_spans_is_of_thread(packets, keys->nodes.tuple[i]);
    g_autoptr(RkPlan) plan = rk_plan_new(packets, type, scanned->aggregates, keeps, count, is_by_thread);
    if (keys)
        rk_plan_add_keys(plan, &keys->nodes);
    return rk_overall_pass_apply(scanned, type, (RkRef *)plan->outputs->data, plan->outputs->len, error)
               ? g_steal_pointer(&plan)
               : NULL;
}

RkPlan *rk_scan_result_plan(RkScanResult *scanned, RkPacketType type, const RkScanKeys *keys, GError **error)
{
    return plan_parts(scanned, type, keys, &scanned->query->filter, 1, error);
}

bool *rk_scan_result_prepare(RkScanResult *scanned, const RkPlan *plan, const RkScanKeys *keys, RkScan *scan,
                             GError **error)
{
    g_autofree bool *columns = g_new0(bool, rk_piece_column(scanned->metrics->dataset) + 1);
    if (!prepare_inputs(scanned, plan, columns, error))
        return NULL;
    *scan = (RkScan){.dataset = scanned->metrics->dataset,
                     .plan = plan,
                     .columns = columns,
                     .tables = (const uint32_t *const *)scanned->tables->pdata,
                     .table_sizes = scanned->table_sizes,
                     .stack_count = scanned->stack_count,
                     .unspliced_stacks = scanned->query->unspliced_stacks,
                     .threads = scanned->query->threads,
                     .damage_warnings = scanned->query->damage,
                     .keys = keys,
                     .cancel = scanned->query->cancel};
    return g_steal_pointer(&columns);
}

bool rk_scan_result_add_type(RkScanResult *scanned, RkPacketType type, const RkScanKeys *keys, GError **error)
{
    if (!keys && rk_parts_take(scanned, type))
        return true;
    const RkFilter *filters[RK_MAX_PARTS] = {scanned->query->filter};
    size_t part_count = keys ? 1 : rk_parts_choose(scanned, type, filters);
    g_autoptr(RkPlan) plan = plan_parts(scanned, type, keys, filters, part_count, error);
    if (!plan)
        return false;
    bool is_unread = scanned->aggregates->len > 0 && !keys;
    if (plan->aggregates->len == 0 && (is_unread || rk_dataset_chunk_count(scanned->metrics->dataset, type) == 0))
        return true;

    RkScan scan;
    g_autofree bool *columns = rk_scan_result_prepare(scanned, plan, keys, &scan, error);
    g_autofree RkPartSet *seen = g_new0(RkPartSet, scanned->stack_count);
    GPtrArray *accumulators = columns ? rk_scan_run_shared(&scan, seen, error) : NULL;
    if (!accumulators)
        return false;
    rk_parts_share_out(scanned, type,
                       (RkPartsScan){g_ptr_array_ref(plan->aggregates), accumulators, g_steal_pointer(&seen)},
                       part_count);
    return true;
}

bool rk_scan_result_add_all(RkScanResult *scanned, GError **error)
{
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        if (!rk_scan_result_add_type(scanned, type, NULL, error))
            return false;
    }
    bool is_done = rk_elapsed_add(scanned, NULL, NULL, error);
    g_ptr_array_set_size(scanned->tables, 0);
    return is_done;
}

RkScanResult *rk_scan_result_by_stack(const RkMetrics *metrics, const RkQuery *query, GError **error)
{
    g_autoptr(RkScanResult) scanned = rk_scan_result_new(metrics, query);
    return rk_scan_result_add_all(scanned, error) ? g_steal_pointer(&scanned) : NULL;
}

uint32_t *rk_scan_result_count_seen(const RkScanResult *scanned, const uint32_t *position)
{
    uint32_t *before = g_new0(uint32_t, scanned->stack_count + 1);
    for (size_t stack = 0; stack < scanned->stack_count; stack++)
        before[position[stack] + 1] = scanned->seen[stack];
    for (size_t i = 0; i < scanned->stack_count; i++)
        before[i + 1] += before[i];
    return before;
}

bool rk_scan_result_mixes_flavors(const RkScanResult *scanned)
{
    g_autofree bool *read = g_new0(bool, RK_COLUMN_AGGREGATES + scanned->accumulators->len * RK_READINGS);
    for (size_t i = 0; i < scanned->query->metric_count; i++) {
        RkRef output = rk_metric_output(scanned->formulas, scanned->query->metrics[i], RK_INCLUSIVE);
        rk_graph_mark_inputs(scanned->formulas, &output, 1, read, NULL);
    }
    bool mixes = false;
    for (size_t i = 0; i < scanned->accumulators->len; i++)
        mixes |= read[RK_COLUMN_AGGREGATES + i * RK_READINGS + RK_READ_EXCLUSIVE];
    return mixes;
}
