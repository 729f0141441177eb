#include "metrics/query/overall_pass.h"

#include "metrics/query/values.h"

// Appends the nodes of the formulas' graph that the aggregate needs the values of.
static void list_needs(const RkPackets *packets, const RkAggregate *aggregate, GArray *needs)
{
    const RkGraph *graph = packets->graphs[aggregate->type];
    g_autoptr(GArray) nodes = rk_graph_schedule(graph, (RkRef[]){aggregate->value, aggregate->condition}, 2);
    for (size_t i = 0; i < nodes->len; i++) {
        const RkOperation *operation = rk_graph_operation(graph, g_array_index(nodes, RkRef, i));
        if (operation->opcode == RK_OP_LATE)
            g_array_append_vals(needs, &(RkRef){operation->immediate.integer}, 1);
    }
}

bool rk_aggregate_needs_overall_pass(const RkPackets *packets, const RkAggregate *aggregate)
{
    g_autoptr(GArray) needs = g_array_new(false, false, sizeof(RkRef));
    list_needs(packets, aggregate, needs);
    return needs->len > 0;
}

bool rk_overall_pass_run(RkScanResult *scanned, GError **error)
{
    if (scanned->overall)
        return true;
    scanned->overall = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) needs = g_array_new(false, false, sizeof(RkRef));
    for (size_t i = 0; i < scanned->aggregates->len; i++)
        list_needs(scanned->packets, scanned->aggregates->pdata[i], needs);
    for (size_t i = 0; i < scanned->elapsed->len; i++)
        list_needs(scanned->packets, scanned->elapsed->pdata[i], needs);
    if (needs->len == 0)
        return true;

    RkQuery query = *scanned->query;
    query.metric_count = 0;
    const RkRef *outputs = (const RkRef *)needs->data;
    g_autoptr(RkScanResult) earlier = rk_scan_result_new_for(scanned->metrics, &query, outputs, needs->len);
    if (!rk_scan_result_add_all(earlier, error))
        return false;
    g_autofree double *totals = rk_values_totals(earlier, outputs, needs->len);
    for (size_t i = 0; i < needs->len; i++)
        g_hash_table_insert(scanned->overall, GUINT_TO_POINTER(outputs[i]), g_memdup2(&totals[i], sizeof *totals));
    for (size_t i = 0; i < earlier->warnings->len; i++)
        if (!g_ptr_array_find_with_equal_func(scanned->warnings, earlier->warnings->pdata[i], g_str_equal, NULL))
            g_ptr_array_add(scanned->warnings, g_strdup(earlier->warnings->pdata[i]));
    return true;
}

static RkRef put_value(RkGraph *graph, RkRef leaf, void *values)
{
    const RkOperation *operation = rk_graph_operation(graph, leaf);
    if (operation->opcode != RK_OP_LATE)
        return leaf;
    return rk_graph_real(graph, *(double *)g_hash_table_lookup(values, GUINT_TO_POINTER(operation->immediate.integer)));
}

bool rk_overall_pass_apply(RkScanResult *scanned, RkPacketType type, RkRef *nodes, size_t count, GError **error)
{
    if (!rk_overall_pass_run(scanned, error))
        return false;
    for (size_t i = 0; i < count && g_hash_table_size(scanned->overall) > 0; i++)
        nodes[i] = rk_graph_replace_leaves(scanned->packets->graphs[type], nodes[i], put_value, scanned->overall);
    return true;
}
