// Where the calling thread took the locks that it holds. A function that ends in its unlock jumps there, so the stack
// of the release no longer has it; `collect` puts it back from these few return addresses (see holders.c).
#pragma once

#include "collect/agent/base/agent.h"
#include "collect/shared/sync_records.h"

enum { RK_REMEMBERED_HOLDS = 8 };

typedef struct {
    const void *lock;
    uint64_t returns[RK_HOLD_CALLS]; // innermost first; a 0 ends them
} RkHold;

// A stack that wraps round. A lock that is released out of turn stays in it, under any later hold of the same.
typedef struct {
    unsigned count;
    RkHold holds[RK_REMEMBERED_HOLDS];
} RkHolds;

extern RK_THREAD_LOCAL RkHolds rk_holds __attribute__((visibility("hidden")));

// The last three are the registers of the wrapper's caller.
void rk_push_hold(const void *lock, uint64_t pc, uint64_t sp, uint64_t fp);

// For use in a wrapper itself.
#define RK_PUSH_HOLD(lock)                                                                     \
    rk_push_hold(lock, (uint64_t)__builtin_return_address(0), (uint64_t)__builtin_dwarf_cfa(), \
                 *(const uint64_t *)__builtin_frame_address(0))

static inline void rk_pop_hold(const void *lock)
{
    RkHold *last = &rk_holds.holds[(rk_holds.count - 1) % RK_REMEMBERED_HOLDS];
    if (last->lock != lock)
        return;
    last->lock = NULL;
    rk_holds.count--;
}

// NULL if it has been forgotten, or another thread took the lock.
const RkHold *rk_find_hold(const void *lock);
