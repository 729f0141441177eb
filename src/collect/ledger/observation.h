// Where a thread was seen, and in what state.
#pragma once

#include "collect/shared/protocol.h"
#include "experiment/format/schema.h"

typedef struct {
    uint32_t stack;
    RkThreadState state;
    bool contended;
    int32_t syscall; // or -1
    int32_t cpu;     // or -1
    int64_t seen;    // when this thread was last seen there, or 0

    uint32_t user_stack; // if `stack` may end in the kernel's frames, the part before them; else 0
    RkActivity activity;
} RkObservation;
