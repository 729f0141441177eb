// CLOCK_MONOTONIC at less than half of the vDSO's cost, from the processor's counter. It extrapolates from the thread's
// last true reading, and only briefly, so that a counter which drifts or differs between CPUs does little harm.
#pragma once

#include "collect/agent/base/agent.h"

#define RK_QUICK_CLOCK_REACH RK_MILLISECOND

static inline uint64_t rk_read_cycles(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0; // so no rate is ever found
#endif
}

// A true reading, from which later ones extrapolate. One that was interrupted is not used.
static inline int64_t rk_quick_clock_set(struct RkQuickClock *clock)
{
    enum { SLOWEST_READING = 1000 }; // cycles
    uint64_t before = rk_read_cycles();
    int64_t now = rk_trace_now(), passed = now - clock->time;
    uint64_t cycles = rk_read_cycles();
    if (cycles - before > SLOWEST_READING || passed < RK_QUICK_CLOCK_REACH / 4)
        return now;
    clock->reach = 0;
    atomic_signal_fence(memory_order_seq_cst);
    bool has_rate = cycles > clock->cycles && passed < RK_SECOND;
    clock->rate = has_rate ? ((uint64_t)passed << 32) / (cycles - clock->cycles) : 0;
    clock->time = now;
    clock->cycles = cycles;
    atomic_signal_fence(memory_order_seq_cst);
    clock->reach = clock->rate ? ((uint64_t)RK_QUICK_CLOCK_REACH << 32) / clock->rate : 0;
    return now;
}

static inline int64_t rk_quick_clock_now(const struct RkQuickClock *clock)
{
    uint64_t cycles = rk_read_cycles() - clock->cycles;
    return cycles < clock->reach ? clock->time + (int64_t)(cycles * clock->rate >> 32) : rk_trace_now();
}
