// The stacks that have packets, as a tree with one node for each path of functions. Private to src/metrics.
#pragma once

#include "metrics/query/scan_result.h"
#include "metrics/stacks/calltree.h"

// Nodes are numbered depth first, and the stacks are positioned in that order: a node's own end where the next starts.
typedef struct {
    uint32_t function; // RK_ROOT_FUNCTION for node 0
    uint32_t parent;
    uint32_t after; // the first node that is not in its subtree
    uint32_t start; // the first position
} RkPathNode;

typedef struct {
    RkPathNode *nodes; // and one more, which starts where the stacks without packets do
    size_t node_count;
    size_t function_count;
    RkCallTree *calls;  // that the paths are from
    uint32_t *position; // of each stack
} RkPathTree;

RkPathTree *rk_path_tree_new(const RkScanResult *scanned);
void rk_path_tree_free(RkPathTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPathTree, rk_path_tree_free)

static inline uint32_t rk_path_tree_end(const RkPathTree *tree, size_t node)
{
    return tree->nodes[tree->nodes[node].after].start;
}
