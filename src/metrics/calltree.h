// A catalog's stacks as a tree of functions, laid out so that nothing has to recurse over it.
#pragma once

#include "experiment/catalog.h"

// A function's outermost frame on a stack. The subtrees at a function's entries are disjoint, and together they are
// the stacks that hold it: so a sum over them counts recursion once.
typedef struct {
    uint32_t stack;
    uint32_t function;
} RkEntryPoint;

// Immutable. Borrows the catalog.
typedef struct {
    const RkCatalog *catalog;
    const RkStack *stacks;
    size_t stack_count;
    size_t function_count;
    const RkSite *sites;
    const RkFrame *frames;
    bool fold_inlined;

    uint32_t *position; // of each stack, in depth-first order
    uint32_t *size;     // of each stack's subtree, which fills the positions from its own on
    RkEntryPoint *entries;
    size_t entry_count;
} RkCallTree;

RkCallTree *rk_call_tree_new(const RkCatalog *catalog, bool fold_inlined);
void rk_call_tree_free(RkCallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCallTree, rk_call_tree_free)

// The frames that a stack adds to its parent, outermost first. Not for stack 0.
static inline const RkFrame *rk_call_tree_frames(const RkCallTree *tree, size_t stack, size_t *count)
{
    const RkSite *site = &tree->sites[tree->stacks[stack].site];
    *count = tree->fold_inlined ? 1 : site->frame_count;
    return &tree->frames[site->first_frame];
}

// The innermost function. Not for stack 0.
static inline uint32_t rk_call_tree_leaf(const RkCallTree *tree, size_t stack)
{
    size_t count;
    const RkFrame *frames = rk_call_tree_frames(tree, stack, &count);
    return frames[count - 1].function;
}
