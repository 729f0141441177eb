// Stacks as a report shows them, without the frames that are folded, skipped or hidden.
#pragma once

#include "metrics/stacks/visibility.h"

typedef struct RkShownStacks RkShownStacks;

// Borrows only the catalog.
RkShownStacks *rk_shown_stacks_new(const RkCatalog *catalog, bool fold_inlined, RkVisibility visibility);
void rk_shown_stacks_free(RkShownStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkShownStacks, rk_shown_stacks_free)

// Sets `frames` (of RkFrame) to the stack's next few, innermost first, and moves `*stack` on to their caller. Returns
// false at the end.
bool rk_shown_stacks_step(const RkShownStacks *stacks, uint32_t *stack, GArray *frames);

// For each stack, the first that differs from it only in what `visibility` leaves out. The caller frees it.
uint32_t *rk_stacks_alike(const RkCatalog *catalog, bool fold_inlined, RkVisibility visibility);
