// A query's steps: accumulate the packets by stack, say which stacks make up each row, then work out the rows' values.
#include "metrics/define/binding.h"
#include "metrics/packets/grouping.h"
#include "metrics/query/elapsed.h"
#include "metrics/query/values.h"

typedef struct {
    RkRowSets *sets;
    const RkCallTree *tree;
} Entering;

static void add_entry(RkEntryPoint entry, void *data)
{
    const Entering *entering = data;
    uint32_t position = entering->tree->position[entry.stack];
    rk_row_sets_add(entering->sets, RK_INCLUSIVE, entry.row, position, position + entering->tree->size[entry.stack]);
}

// Sets the position of each stack that was seen, by its number among those.
static void add_leaves(RkRowSets *sets, const RkCallTree *tree, const bool *seen, uint32_t *positions)
{
    for (size_t stack = 1, number = 1; stack < tree->stack_count; stack++) {
        if (!seen[stack])
            continue;
        uint32_t leaf = rk_call_tree_leaf(tree, stack), position = positions[number++] = tree->position[stack];
        if (leaf == RK_NO_ROW)
            continue;
        rk_row_sets_add(sets, RK_EXCLUSIVE, leaf, position, position + 1);
        if (rk_call_tree_is_bare(tree, stack))
            rk_row_sets_add(sets, RK_INCLUSIVE, leaf, position, position + 1);
    }
}

RkValues *rk_query_rows(const RkMetrics *metrics, const RkQuery *query, RkRowOfFrame row_of, void *data, GError **error)
{
    g_autoptr(RkScanResult) scanned = rk_scan_result_by_stack(metrics, query, error);
    if (!scanned)
        return NULL;
    g_autofree bool *seen = rk_scan_result_compact(scanned);
    g_autofree uint32_t *positions = g_new0(uint32_t, scanned->stack_count);
    RkRowRules rules = {query->fold_inlined, query->visibility, row_of, data};
    RkCallTree *tree = rk_call_tree_new_of_seen(rk_dataset_catalog(metrics->dataset), rules, seen);
    g_autoptr(RkRowSets) sets = rk_row_sets_new(positions);
    sets->are_functions = !row_of;
    sets->row_count = tree->row_count;
    add_leaves(sets, tree, seen, positions);
    rk_call_tree_visit_entries(tree, add_entry, &(Entering){sets, tree});
    rk_call_tree_free(tree);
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
