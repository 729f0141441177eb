// Go does some work for a goroutine on another stack, and a perf sample's copy of the stack shows only that one. The
// kernel's walk by frame pointers crosses over.
#pragma once

#include "unwind/walk.h"

// If a walk has ended where Go changed stacks, puts the goroutine's frames before it. Returns the new depth.
// `image` holds frames[0], and `chain` is the user's part of the sample's PERF_SAMPLE_CALLCHAIN.
size_t rk_add_goroutine(RkAddressSpace *space, const RkImage *image, RkBytes chain,
                        RkWalkFrame frames[RK_WALK_MAX_FRAMES], size_t depth);
