#include "metrics/query/path_tree.h"

#include "metrics/define/binding.h"

// Fills in the path of each stack that was seen.
static RkPaths *find_paths(const RkScanResult *scanned, RkPathTree *tree, uint32_t *path_of)
{
    RkRowRules rules = {.fold_inlined = scanned->query->fold_inlined, .visibility = scanned->query->visibility};
    tree->calls = rk_call_tree_new(rk_dataset_catalog(scanned->metrics->dataset), rules);
    tree->function_count = tree->calls->row_count;
    return rk_call_tree_paths(tree->calls, scanned->seen, path_of);
}

// Makes the nodes, and returns each path's.
static uint32_t *order_nodes(RkPathTree *tree, const RkPaths *paths)
{
    size_t count = tree->node_count = rk_paths_count(paths);
    g_autofree uint32_t *below = g_new0(uint32_t, count);
    for (size_t path = count - 1; path > 0; path--)
        below[rk_paths_parent(paths, path)] += below[path] + 1;

    // A node's `after` grows as its children are placed.
    uint32_t *node_of = g_new0(uint32_t, count);
    tree->nodes = g_new0(RkPathNode, count + 1);
    tree->nodes[0] = (RkPathNode){.function = RK_ROOT_FUNCTION, .after = 1};
    for (size_t path = 1; path < count; path++) {
        uint32_t parent = node_of[rk_paths_parent(paths, path)], node = node_of[path] = tree->nodes[parent].after;
        tree->nodes[parent].after += below[path] + 1;
        tree->nodes[node] = (RkPathNode){rk_paths_function(paths, path), parent, .after = node + 1};
    }
    return node_of;
}

RkPathTree *rk_path_tree_new(const RkScanResult *scanned)
{
    RkPathTree *tree = g_new0(RkPathTree, 1);
    uint32_t *index = tree->position = g_new0(uint32_t, scanned->stack_count); // a path, a node, then a position
    g_autoptr(RkPaths) paths = find_paths(scanned, tree, index);
    g_autofree uint32_t *node_of = order_nodes(tree, paths);

    // Each node's `start` is first where it ends, and comes down as its stacks are placed.
    for (size_t stack = 0; stack < scanned->stack_count; stack++) {
        index[stack] = scanned->seen[stack] ? node_of[index[stack]] : tree->node_count;
        tree->nodes[index[stack]].start++;
    }
    for (size_t node = 0; node < tree->node_count; node++)
        tree->nodes[node + 1].start += tree->nodes[node].start;
    for (size_t stack = 0; stack < scanned->stack_count; stack++)
        index[stack] = --tree->nodes[index[stack]].start;
    return tree;
}

void rk_path_tree_free(RkPathTree *tree)
{
    rk_call_tree_free(tree->calls);
    g_free(tree->nodes);
    g_free(tree->position);
    g_free(tree);
}
