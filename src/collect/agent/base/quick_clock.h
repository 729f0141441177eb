// CLOCK_MONOTONIC at less than half of the vDSO's cost, from the processor's counter. It extrapolates from its last
// true reading, and only briefly, so that a counter which drifts or differs between CPUs does little harm. It errs on
// the early side, by about 100 ns, so it does not go back at the next true reading.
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
static inline int64_t rk_quick_clock_set(volatile struct RkQuickClock *clock)
{
    enum { SLOWEST_READING = 1000 }; // cycles
    uint64_t before = rk_read_cycles();
    int64_t now = rk_trace_now(), passed = now - clock->time;
    uint64_t after = rk_read_cycles();
    if (after - before > SLOWEST_READING || passed < RK_QUICK_CLOCK_REACH / 4)
        return now;
    clock->reach = 0;
    bool has_rate = after > clock->cycles_before && passed < RK_SECOND;
    uint64_t rate = clock->rate = has_rate ? ((uint64_t)passed << 32) / (after - clock->cycles_before) : 0;
    clock->time = now;
    clock->cycles_before = before;
    clock->cycles = after;
    clock->reach = rate ? ((uint64_t)RK_QUICK_CLOCK_REACH << 32) / rate : 0;
    return now;
}

// A signal handler may set the clock meanwhile.
static inline int64_t rk_quick_clock_now(volatile struct RkQuickClock *clock)
{
    uint64_t start = clock->cycles, cycles = rk_read_cycles() - start;
    int64_t now = clock->time + (int64_t)(cycles * clock->rate >> 32);
    return cycles < clock->reach && clock->cycles == start ? now : rk_quick_clock_set(clock);
}

// The time of a traced call. It must be true where it is set against those of other threads or processes, or of marks.
static inline int64_t rk_call_time(void)
{
    bool is_alone = !rk_process->has_had_threads && !rk_process->has_marks && !(rk_process->traces & RK_TRACE_WAKEUP);
    return is_alone ? rk_quick_clock_now(&rk_process->call_clock) : rk_trace_now();
}
