// A catalog's stacks as a tree of rows, such as functions, laid out so that nothing has to recurse over it.
//
// A stack is its caller's stack and one more site. `position` numbers the stacks depth first, so the `size` stacks of a
// subtree are neighbours. Here `f` calls itself, and `g` is called from two places:
//
//     stack              position  size  packets
//     (none)                 0      6       0
//     `- main                1      5       1      the entry point of main
//        |- f                2      3       2      of f
//        |  `- f             3      2       3      none, since f is on the stack already
//        |     `- g          4      1       4      of g
//        `- g                5      1       5      of g
//
// A row's exclusive value is over the stacks that end in it: for f, positions 2 and 3, which is 5 packets. Its
// inclusive value is over the range [position, position + size) of each of its entry points: for f, [2, 5), which is 9
// with none counted twice; for g, [4, 5) and [5, 6). With the prefix sums 0 0 1 3 6 10 15, a range is one subtraction:
// f has 10 - 1.
#pragma once

#include "metrics/stacks/paths.h"
#include "metrics/stacks/visibility.h"

// A row's outermost frame on a stack. The subtrees at a row's entries are disjoint, and together they are the stacks
// that hold it: so a sum over them counts recursion once.
typedef struct {
    uint32_t stack;
    uint32_t row;
} RkEntryPoint;

// A site's part of `rows`. Where `count` is 0, the row at `first` is for a stack that would otherwise have none.
typedef struct {
    uint32_t first;
    uint32_t count;
} RkSiteRows;

// Immutable. Borrows the catalog.
typedef struct {
    const RkCatalog *catalog;
    const RkStack *stacks;
    size_t stack_count;
    size_t row_count;
    RkSiteRows *sites;
    uint32_t *rows;

    uint32_t *shown;    // for each stack, the nearest of itself and its callers that adds rows; else the outermost
    bool *is_callee;    // of each stack, whether it adds rows past a traced call's caller; NULL if none does
    uint32_t *position; // of each stack, in depth-first order
    uint32_t *size;     // of each stack's subtree, which fills the positions from its own on
} RkCallTree;

// Zero stands for every function, as a row of its number.
typedef struct {
    bool fold_inlined;
    RkVisibility visibility;
    RkRowOfFrame row_of;
    void *data;
} RkRowRules;

RkCallTree *rk_call_tree_new(const RkCatalog *catalog, RkRowRules rules);

// Only stack 0 and those that were `seen` take up a position. Any other has that of the next which does.
RkCallTree *rk_call_tree_new_of_seen(const RkCatalog *catalog, RkRowRules rules, const bool *seen);

void rk_call_tree_free(RkCallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCallTree, rk_call_tree_free)

// For each stack, the caller's if it goes on past a traced call's caller, and else itself. The caller frees it.
uint32_t *rk_stacks_without_callees(const RkCatalog *catalog);

// In depth-first order, and without those whose subtrees take up no position. The array is of RkEntryPoint, for the
// caller to free.
void rk_call_tree_visit_entries(const RkCallTree *tree, void (*visit)(RkEntryPoint entry, void *data), void *data);
GArray *rk_call_tree_entries(const RkCallTree *tree);

// Numbers the distinct paths of rows, and fills in `path_of` for the stacks that are `wanted` (NULL for all).
RkPaths *rk_call_tree_paths(const RkCallTree *tree, const bool *wanted, uint32_t *path_of);

// For each stack, the first that has the same path of rows. The caller frees it.
uint32_t *rk_call_tree_first_alike(const RkCallTree *tree);

// The rows that a stack adds to its parent, outermost first; perhaps none. Not for stack 0.
static inline const uint32_t *rk_call_tree_rows(const RkCallTree *tree, size_t stack, size_t *count)
{
    RkSiteRows site = tree->sites[tree->stacks[stack].site];
    *count = tree->shown[stack] == stack ? site.count : 0;
    return &tree->rows[site.first];
}

// The same, but also past the caller of a traced call (traced_calls.h). Those rows have only inclusive values, and are
// on no path.
static inline const uint32_t *rk_call_tree_rows_with_callees(const RkCallTree *tree, size_t stack, size_t *count)
{
    const uint32_t *rows = rk_call_tree_rows(tree, stack, count);
    if (tree->is_callee && tree->is_callee[stack])
        *count = tree->sites[tree->stacks[stack].site].count;
    return rows;
}

// Whether all of a stack's frames are skipped, so that it is shown as its leaf alone. Not for stack 0.
static inline bool rk_call_tree_is_bare(const RkCallTree *tree, size_t stack)
{
    return tree->sites[tree->stacks[tree->shown[stack]].site].count == 0;
}

// The innermost row, or RK_NO_ROW. Not for stack 0.
static inline uint32_t rk_call_tree_leaf(const RkCallTree *tree, size_t stack)
{
    RkSiteRows site = tree->sites[tree->stacks[tree->shown[stack]].site];
    return tree->rows[site.first + MAX(site.count, 1) - 1];
}
