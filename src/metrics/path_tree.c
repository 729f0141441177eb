#include "metrics/path_tree.h"

#include "metrics/binding.h"

// Fills in the path of each stack that was seen, or that leads to one.
static RkPaths *find_paths(const RkTallied *tallied, size_t *function_count, uint32_t *path_of)
{
    RkRowRules rules = {.fold_inlined = tallied->query->fold_inlined, .visibility = tallied->query->visibility};
    g_autoptr(RkCallTree) calls = rk_call_tree_new(rk_dataset_catalog(tallied->metrics->dataset), rules);
    *function_count = calls->row_count;
    g_autofree bool *needed = g_memdup2(tallied->seen, calls->stack_count * sizeof(bool));
    for (size_t stack = calls->stack_count - 1; stack > 0; stack--)
        needed[calls->stacks[stack].parent] |= needed[stack];

    RkPaths *paths = rk_paths_new();
    for (size_t stack = 1; stack < calls->stack_count; stack++) {
        size_t count;
        const uint32_t *functions = rk_call_tree_rows(calls, stack, &count);
        path_of[stack] = path_of[calls->stacks[stack].parent];
        for (size_t i = 0; needed[stack] && i < count; i++)
            path_of[stack] = rk_paths_add(paths, path_of[stack], functions[i]);
    }
    for (size_t stack = 1; stack < calls->stack_count; stack++) {
        if (tallied->seen[stack] && rk_call_tree_is_bare(calls, stack))
            path_of[stack] = rk_paths_add(paths, 0, rk_call_tree_leaf(calls, stack));
    }
    return paths;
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

RkPathTree *rk_path_tree_new(const RkTallied *tallied)
{
    RkPathTree *tree = g_new0(RkPathTree, 1);
    uint32_t *place = tree->position = g_new0(uint32_t, tallied->stack_count); // a path, a node, then a position
    g_autoptr(RkPaths) paths = find_paths(tallied, &tree->function_count, place);
    g_autofree uint32_t *node_of = order_nodes(tree, paths);

    // Each node's `start` is first where it ends, and comes down as its stacks are placed.
    for (size_t stack = 0; stack < tallied->stack_count; stack++) {
        place[stack] = tallied->seen[stack] ? node_of[place[stack]] : tree->node_count;
        tree->nodes[place[stack]].start++;
    }
    for (size_t node = 0; node < tree->node_count; node++)
        tree->nodes[node + 1].start += tree->nodes[node].start;
    for (size_t stack = 0; stack < tallied->stack_count; stack++)
        place[stack] = --tree->nodes[place[stack]].start;
    return tree;
}

void rk_path_tree_free(RkPathTree *tree)
{
    g_free(tree->nodes);
    g_free(tree->position);
    g_free(tree);
}
