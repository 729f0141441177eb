// The stacks as the page has them: a tree of source lines, as the settings show them. Node 0 is the empty stack.
#pragma once

#include "metrics/stacks/paths.h"
#include "report/code/rows.h"

typedef struct {
    uint32_t parent; // a lower number
    uint32_t location;
    uint32_t callees; // of a traced call, as a path in the tree's `callees`; or 0. Such a node has no children
} RkTreeNode;

typedef struct {
    GArray *locations; // of RkCodeLocation: a function's line, or its code that has none
    RkPaths *callees;  // the functions past a traced call's caller, less those that the stack holds already
    RkTreeNode *nodes;
    size_t count;
    size_t kept; // the first so many are in the page
    uint32_t *node_of_stack;
    size_t stack_count;
} RkStackTree;

RkStackTree *rk_stack_tree_new(RkSession *session);
void rk_stack_tree_free(RkStackTree *tree);

// Numbers the nodes anew, the heaviest first, and drops those that weigh nothing. No node may outweigh its parent.
// Returns each old node's new number, for the caller to free.
uint32_t *rk_stack_tree_rank(RkStackTree *tree, const double *weights);

// What each node counts as if only the first `kept` are told apart: itself, or else the first of the children that its
// nearest kept ancestor has lost, which stands for them all. The caller frees the result.
uint32_t *rk_stack_tree_fold(const RkStackTree *tree, size_t kept);
