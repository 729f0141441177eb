// Walks the stack of a sample, from the registers and the top of the stack that the kernel copied.
#pragma once

#include "collect/perf/layout.h"
#include "collect/perf/rings.h"

typedef struct RkDumpWalk RkDumpWalk;

typedef struct {
    const RkWalkFrame *frames; // outermost first
    size_t depth;              // 0 if the thread had no user stack
    RkModule *const *modules;  // by rk_frame_object
} RkDumpStack;

// For g_free.
RkDumpWalk *rk_dump_walk_new(void);

// The result is valid until the next walk.
RkDumpStack rk_dump_walk(RkDumpWalk *walk, RkLayout *layout, const RkPerfRecord *sample);

// 0 if the sample has none.
uint64_t rk_dump_stack_pointer(const RkPerfRecord *sample);

// The part of the kernel's own walk that follows a PERF_CONTEXT mark. Returns its length.
size_t rk_dump_chain(const RkPerfRecord *sample, uint64_t context, const uint64_t **addresses);
