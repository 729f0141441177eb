// The calling thread's OpenMP state, and those that it will go back to.
#pragma once

#include "collect/agent/base/agent.h"
#include "collect/agent/openmp/services.h"

// Four bits for each state, the innermost lowest. A task has a nest of its own, so few are needed.
typedef uint64_t RkNest;
enum { RK_STATE_BITS = 4 };
_Static_assert(RK_OMP_STATES <= 1 << RK_STATE_BITS, "a state must fit its place in a nest");

extern RK_THREAD_LOCAL RkNest rk_nest __attribute__((visibility("hidden")));

static inline RkOpenmpState rk_state(void)
{
    return rk_nest % (1 << RK_STATE_BITS);
}

static inline void rk_set_nest(RkNest nest)
{
    rk_nest = nest;
    // A thread that calls the runtime and is in no region is running serial code.
    rk_agent_openmp_state(rk_state() ?: RK_OMP_SERIAL);
}

// Returns the nest to go back to.
static inline RkNest rk_enter_state(RkOpenmpState state)
{
    RkNest before = rk_nest;
    rk_set_nest(before << RK_STATE_BITS | state);
    return before;
}

static inline void rk_leave_state(void)
{
    rk_set_nest(rk_nest >> RK_STATE_BITS);
}

static inline void rk_change_state(RkOpenmpState state)
{
    rk_set_nest(rk_nest >> RK_STATE_BITS << RK_STATE_BITS | state);
}
