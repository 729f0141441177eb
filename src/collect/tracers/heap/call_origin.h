// What a heap call's stack tells: whose call it is, and whether the C or C++ runtime made it for its own use.
#pragma once

#include "collect/shared/heap_records.h"
#include "collect/watch/tracer.h"

typedef struct RkHeapCallers RkHeapCallers;

typedef struct {
    uint32_t stack;       // without the frames of `operator new` and `operator delete` at its end
    bool is_runtime;      // the program could not free this block if it tried
    bool depends_on_size; // of the block, where otherwise the stack tells `is_runtime`
} RkHeapCaller;

RkHeapCallers *rk_heap_callers_new(void);
void rk_heap_callers_free(RkHeapCallers *callers);

RkHeapCaller rk_heap_caller(RkHeapCallers *callers, const RkTraceEvent *event, const RkHeapRecord *record);
