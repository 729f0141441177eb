// A stack's claim on a part of its thread's time.
#pragma once

#include "collect/ledger/observation.h"
#include "unwind/machine.h"

// Time that is known only as a sum, and is shared among samples of its own kind.
typedef enum {
    RK_POOL_CALL_CPU,    // on the CPU in wrapped calls, which sample themselves
    RK_POOL_CODE,        // other time on the CPU, sampled by signals or perf events
    RK_POOL_BRIEF_WAITS, // off the CPU in wrapped calls, but for timed waits
    RK_POOL_BLOCKS,      // blocked elsewhere, but for the time between two polls of one block
    RK_POOL_OVERHEAD,    // on the CPU, in the agent
    RK_POOL_STALLS,      // the agent's waits for room in a ring
    RK_POOLS,
} RkPool;

typedef struct {
    RkPool pool;
    int64_t time;
    int64_t weight;
    RkObservation observed;
    RkRanIn ran_in;
} RkThreadSample;
