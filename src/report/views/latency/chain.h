// Condenses the critical path, which may change threads millions of times, into a few steps.
#pragma once

#include "experiment/dataset/dataset_builder.h"

// A clock packet that has time on the path.
typedef struct {
    int64_t start, end, time;
    const RkRecording *recording;
    const RkThread *thread;
    const char *function; // interned
    RkThreadState state;
} RkChainLink;

// Sorts `links`, and returns a GArray of size_t: where each step ends. One thread's time in one function is a step of
// its own if it is at least `shortest`; so is one thread's time. What lies between is pooled.
GArray *rk_chain_condense(GArray *links, int64_t shortest);
