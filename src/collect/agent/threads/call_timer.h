// Times the calls in which a thread may give up the CPU (see blocking_calls.c).
//
// Every call reads the wall clock twice. One that was off the CPU for long sends its start, its end and its stack. All
// other time in these calls is summed in the thread's slot, and sampled here by its length, so that it owes nothing to
// the kernel's tick or to when `collect` happens to run.
//
// Telling time on the CPU from time off it takes the thread's CPU clock, a system call of up to a microsecond. That is
// read around a call if it has not been read for a while, and otherwise around one call in many, which then stands for
// the others.
#pragma once

#include "collect/agent/base/agent.h"

typedef struct {
    int32_t syscall;
    RkWaitKind kind;
} RkCallType;

// Lives in the wrapper's frame, so a cancellation or a longjmp leaves nothing to undo.
typedef struct {
    RkAgentThread *thread;
    uint64_t function;
    uint64_t arguments[4]; // they tell what a futex or fcntl waits for
    int64_t start;
    int64_t cpu;      // at the start: read if `odds` is set, else estimated
    uint32_t odds;    // how many calls it stands for, or 0
    uint32_t samples; // as the sampler had counted
    RkOpenCall outer; // the one that a signal handler has interrupted
} RkTimedCall;

static inline bool rk_times_calls(void)
{
    return rk_current_thread() && rk_shared->period;
}

// Call only if `rk_times_calls`. `function` is the one about to be called. The wrapper sets `arguments`.
void rk_begin_call(RkTimedCall *call, const void *function, const void *frame);
void rk_end_call(RkTimedCall *call, RkCallType type);

void rk_call_timer_start(RkAgentThread *thread);

// What libc's `syscall` comes down to.
long rk_timed_syscall(long number, long a, long b, long c, long d, long e, long f);
