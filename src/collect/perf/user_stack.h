// Walks the stack of a sample, from the registers and the top of the stack that the kernel copied.
#pragma once

#include "collect/code/process_map.h"
#include "collect/code/remote.h"
#include "collect/perf/rings.h"

typedef struct RkUserStackWalk RkUserStackWalk;

typedef struct {
    const RkWalkFrame *frames; // outermost first
    size_t depth;              // 0 if the thread had no user stack
    RkModule *const *modules;  // by rk_frame_object
    const char *thread_name;   // as a virtual machine has it, or ""
} RkUserStack;

// Borrows `modules`.
RkUserStackWalk *rk_user_stack_walk_new(RkModules *modules);
void rk_user_stack_walk_free(RkUserStackWalk *walk);

// The result is valid until the next walk. Without `remote` it has native frames alone.
RkUserStack rk_user_stack_walk(RkUserStackWalk *walk, RkProcessMap *map, RkRemote *remote, const RkRingRecord *sample);

// 0 if the sample has none.
uint64_t rk_user_stack_pointer(const RkRingRecord *sample);
