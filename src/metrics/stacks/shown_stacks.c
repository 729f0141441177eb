#include "metrics/stacks/shown_stacks.h"

#include "metrics/stacks/calltree.h"
#include "metrics/stacks/keys.h"

struct RkShownStacks {
    RkCallTree *tree;
    RkKeySet *frames; // the tree's rows
};

enum { FUNCTION, SOURCE_FILE, LINE, ADDRESS, FRAME_WIDTH };

// Without a line, only the address tells two calls apart.
static uint32_t number_frame(const RkSite *site, const RkFrame *frame, void *frames)
{
    int64_t key[FRAME_WIDTH] = {frame->function, frame->file, frame->line, frame->line ? 0 : (int64_t)site->address};
    return rk_key_set_add(frames, key);
}

RkShownStacks *rk_shown_stacks_new(const RkCatalog *catalog, bool fold_inlined, RkVisibility visibility)
{
    RkShownStacks *stacks = g_new(RkShownStacks, 1);
    stacks->frames = rk_key_set_new(FRAME_WIDTH);
    stacks->tree = rk_call_tree_new(catalog, (RkRowRules){fold_inlined, visibility, number_frame, stacks->frames});
    return stacks;
}

void rk_shown_stacks_free(RkShownStacks *stacks)
{
    rk_call_tree_free(stacks->tree);
    rk_key_set_free(stacks->frames);
    g_free(stacks);
}

bool rk_shown_stacks_step(const RkShownStacks *stacks, uint32_t *stack, GArray *frames)
{
    const RkCallTree *tree = stacks->tree;
    if (*stack == 0)
        return false;
    size_t count, shown = tree->shown[*stack], caller = tree->stacks[shown].parent;
    const uint32_t *rows = rk_call_tree_rows(tree, shown, &count);
    g_array_set_size(frames, 0);
    for (size_t i = MAX(count, 1); i-- > 0;) {
        const int64_t *key = rk_key_set_tuple(stacks->frames, rows[i]);
        g_array_append_vals(frames, &(RkFrame){key[FUNCTION], key[SOURCE_FILE], key[LINE]}, 1);
    }
    *stack = caller && !rk_call_tree_is_bare(tree, caller) ? caller : 0;
    return true;
}

uint32_t *rk_stacks_alike(const RkCatalog *catalog, bool fold_inlined, RkVisibility visibility)
{
    if (visibility.skipped || visibility.objects) {
        g_autoptr(RkShownStacks) shown = rk_shown_stacks_new(catalog, fold_inlined, visibility);
        return rk_call_tree_first_alike(shown->tree);
    }
    return rk_stacks_without_callees(catalog);
}
