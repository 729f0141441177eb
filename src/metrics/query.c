// A query's steps: tally the packets by stack, say which stacks make up each row, then work out the rows' values.
#include "metrics/binding.h"
#include "metrics/grouping.h"
#include "metrics/values.h"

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
    g_autoptr(GArray) entries = rk_call_tree_entries(tree);
    for (size_t i = 0; i < entries->len; i++) {
        RkEntryPoint entry = g_array_index(entries, RkEntryPoint, i);
        uint32_t position = tree->position[entry.stack];
        rk_row_sets_add(sets, RK_INCLUSIVE, entry.row, position, position + tree->size[entry.stack]);
    }
}

RkValues *rk_query_rows(RkMetrics *metrics, const RkQuery *query, RkRowOfFrame row_of, void *data, GError **error)
{
    g_autoptr(RkTallied) tallied = rk_tallied_by_stack(metrics, query, error);
    if (!tallied)
        return NULL;
    RkRowRules rules = {query->fold_inlined, query->visibility, row_of, data};
    g_autoptr(RkCallTree) tree = rk_call_tree_new(rk_dataset_catalog(metrics->dataset), rules);
    g_autoptr(RkRowSets) sets = rk_row_sets_new(tree->position);
    sets->are_functions = !row_of;
    add_tree_rows(sets, tree, tallied->seen);
    return rk_values_new(tallied, sets, query->metrics, query->metric_count);
}

RkValues *rk_query_functions(RkMetrics *metrics, const RkQuery *query, GError **error)
{
    return rk_query_rows(metrics, query, NULL, NULL, error);
}

// Group N was tallied as if it were stack N + 1.
static RkValues *group_values(const RkTallied *tallied)
{
    g_autofree uint32_t *position = g_new0(uint32_t, tallied->stack_count);
    g_autoptr(RkRowSets) sets = rk_row_sets_new(position);
    sets->row_count = tallied->stack_count - 1;
    for (size_t group = 0; group < sets->row_count; group++) {
        position[group + 1] = group + 1;
        for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++)
            rk_row_sets_add(sets, flavor, group, group + 1, group + 2);
    }
    return rk_values_new(tallied, sets, tallied->query->metrics, tallied->query->metric_count);
}

// One pass finds the groups, so that the second can share fixed tallies among threads as a query of functions does.
RkValues *rk_query_groups(RkMetrics *metrics, const RkQuery *query, const RkGrouping *grouping, GError **error)
{
    g_autoptr(RkTallied) tallied = rk_tallied_new(metrics, query);
    g_autoptr(GArray) key_nodes = g_array_new(FALSE, FALSE, sizeof(RkRef));
    RkScanKeys keys = {.keys = key_nodes, .finds_groups = true};
    if (!rk_grouping_compile(grouping, metrics->packets, key_nodes, &keys.where, error))
        return NULL;
    g_autoptr(RkKeySet) groups = keys.groups = rk_key_set_new(key_nodes->len);
    if (!rk_tallied_scan(tallied, grouping->type, &keys, error))
        return NULL;

    rk_key_set_sort(groups);
    rk_tallied_resize(tallied, rk_key_set_count(groups) + 1);
    keys.finds_groups = false;
    if (!rk_tallied_scan(tallied, grouping->type, &keys, error))
        return NULL;
    RkValues *values = group_values(tallied);
    values->groups = g_steal_pointer(&groups);
    values->key_count = key_nodes->len - 1;
    return values;
}
