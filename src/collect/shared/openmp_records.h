// What the agent tells `collect` about OpenMP, besides each thread's state and team (see activity.h).
#pragma once

#include "collect/shared/protocol.h"

// Numbers of region sites wrap around at this; an agent announces a region site again before its number is half that
// old.
enum { RK_REGION_SITES = 1 << 22 };

// What agents have come across: the bits of RkOpenmpShared.findings.
typedef enum {
    RK_FOUND_GCC_CODE = 1 << 0, // a region that was opened through GOMP_parallel or its like
    RK_FOUND_LLVM_CODE = 1 << 1,
    RK_FOUND_LIBGOMP = 1 << 2,
    RK_FOUND_LIBOMP = 1 << 3,
    RK_FOUND_ATOMIC_CALL = 1 << 4,
    RK_FOUND_OTHER_TOOL = 1 << 5,
    RK_FOUND_OLD_CODE = 1 << 6,
    RK_FOUND_TOO_MANY_TASKS = 1 << 7,
} RkOpenmpFinding;

// With a stack, it gives that stack the number `region_site`; `outer` is the region site that the thread is working
// for, or 0. Without one, the thread works for `region_site` from now on. Only packets other than clock packets need to
// be told that, so it is sent only if RkOpenmpShared.announces_joins.
typedef struct {
    RkRecord header;
    uint32_t region_site;
    uint32_t outer;
} RkOpenmpRecord;
