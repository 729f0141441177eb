// A query's steps: accumulate the packets by stack, say which stacks make up each row, then work out the rows' values.
#include "metrics/define/binding.h"
#include "metrics/packets/grouping.h"
#include "metrics/query/elapsed.h"
#include "metrics/query/values.h"

typedef struct {
    RkRowSets *sets;
    const RkCallTree *tree;
    const bool *holds_seen; // by stack: whether it, or one under it, was seen
} Entering;

static void add_entry(RkEntryPoint entry, void *data)
{
    const Entering *entering = data;
    uint32_t position = entering->tree->position[entry.stack];
    if (entering->holds_seen[entry.stack])
        rk_row_sets_add(entering->sets, RK_INCLUSIVE, entry.row, position,
                        position + entering->tree->size[entry.stack]);
}

static void add_tree_rows(RkRowSets *sets, const RkCallTree *tree, const bool *seen)
{
    sets->row_count = tree->row_count;
    for (size_t stack = 1; stack < tree->stack_count; stack++) {
        uint32_t leaf = seen[stack] ? rk_call_tree_leaf(tree, stack) : RK_NO_ROW, position = tree->position[stack];
        if (leaf == RK_NO_ROW)
            continue;
        rk_row_sets_add(sets, RK_EXCLUSIVE, leaf, position, position + 1);
        if (rk_call_tree_is_bare(tree, stack))
            rk_row_sets_add(sets, RK_INCLUSIVE, leaf, position, position + 1);
    }
    g_autofree bool *holds_seen = g_memdup2(seen, tree->stack_count * sizeof *seen);
    for (size_t stack = tree->stack_count - 1; stack > 0; stack--)
        holds_seen[tree->stacks[stack].parent] |= holds_seen[stack];
    rk_call_tree_visit_entries(tree, add_entry, &(Entering){sets, tree, holds_seen});
}

RkValues *rk_query_rows(const RkMetrics *metrics, const RkQuery *query, RkRowOfFrame row_of, void *data, GError **error)
{
    g_autoptr(RkScanResult) scanned = rk_scan_result_by_stack(metrics, query, error);
    if (!scanned)
        return NULL;
    RkRowRules rules = {query->fold_inlined, query->visibility, row_of, data};
    g_autoptr(RkCallTree) tree = rk_call_tree_new(rk_dataset_catalog(metrics->dataset), rules);
    g_autoptr(RkRowSets) sets = rk_row_sets_new(tree->position);
    sets->are_functions = !row_of;
    add_tree_rows(sets, tree, scanned->seen);
    return rk_values_new(scanned, sets, query->metrics, query->metric_count);
}

RkValues *rk_query_functions(const RkMetrics *metrics, const RkQuery *query, GError **error)
{
    return rk_query_rows(metrics, query, NULL, NULL, error);
}

// Group N was accumulated as if it were stack N + 1, in the order of their finding. Row N is the Nth in sorted order.
static RkValues *group_values(const RkScanResult *scanned, RkKeySet *groups)
{
    g_autofree uint32_t *position = rk_key_set_sort(groups);
    g_autoptr(RkRowSets) sets = rk_row_sets_new(position);
    sets->row_count = rk_key_set_count(groups);
    for (size_t row = 0; row < sets->row_count; row++)
        for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++)
            rk_row_sets_add(sets, flavor, row, row + 1, row + 2);
    sets->is_inclusive_only = true;
    return rk_values_new(scanned, sets, scanned->query->metrics, scanned->query->metric_count);
}

static bool is_grouped(const RkScanResult *scanned, const RkGrouping *grouping, RkPacketType type)
{
    if (grouping->type != RK_EVERY_PACKET_TYPE)
        return type == grouping->type;
    for (size_t i = 0; i < scanned->aggregates->len; i++)
        if (((const RkAggregate *)scanned->aggregates->pdata[i])->type == type)
            return true;
    return scanned->aggregates->len == 0;
}

RkValues *rk_query_groups(const RkMetrics *metrics, const RkQuery *query, const RkGrouping *grouping, GError **error)
{
    size_t key_count = 0;
    while (key_count < RK_MAX_KEYS && grouping->keys[key_count])
        key_count++;
    g_autoptr(RkScanResult) scanned = rk_scan_result_new(metrics, query);
    g_autoptr(RkKeySet) groups = rk_key_set_new(key_count + 1);
    rk_scan_result_fit_groups(scanned, 0);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        RkScanKeys keys = {.groups = groups};
        if (is_grouped(scanned, grouping, type) &&
            (!rk_grouping_compile(grouping, scanned->packets, type, &keys.nodes, error) ||
             !rk_scan_result_add_type(scanned, type, &keys, error)))
            return NULL;
    }
    rk_scan_result_fit_groups(scanned, rk_key_set_count(groups));
    if (!rk_elapsed_add(scanned, grouping, groups, error))
        return NULL;
    RkValues *values = group_values(scanned, groups);
    values->groups = g_steal_pointer(&groups);
    values->key_count = key_count;
    return values;
}
