// Walks the stack of a sample, from the registers and the top of the stack that the kernel copied.
#pragma once

#include "collect/code/process_map.h"
#include "collect/perf/rings.h"

typedef struct RkUserStackWalk RkUserStackWalk;

typedef struct {
    const RkWalkFrame *frames; // outermost first
    size_t depth;              // 0 if the thread had no user stack
    RkModule *const *modules;  // by rk_frame_object
} RkUserStack;

// For g_free.
RkUserStackWalk *rk_user_stack_walk_new(void);

// The result is valid until the next walk.
RkUserStack rk_user_stack_walk(RkUserStackWalk *walk, RkProcessMap *map, const RkRingRecord *sample);

// 0 if the sample has none.
uint64_t rk_user_stack_pointer(const RkRingRecord *sample);
