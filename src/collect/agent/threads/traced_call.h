// What libreckon's calls and the wrappers of traced calls stand on. The wrappers are built into the tracing agent only,
// so that a run with clock data alone pays nothing for them. All of this is async-signal-safe, is no cancellation point
// and leaves errno alone.
#pragma once

#include "collect/agent/base/agent.h"

// Whether any of these RkTraceKind bits is being recorded in this process. False before the agent has started, in a
// child that is not followed, and once `collect` has gone.
static inline bool rk_traces(unsigned kinds)
{
    return rk_process && (rk_process->traces & kinds);
}

// The traces that keep a table of descriptors.
enum { RK_TRACE_DESCRIPTORS = RK_TRACE_IO | RK_TRACE_WAKEUP };

// While recording is paused, a wrapper reports only what `collect` needs to keep track, such as a free.
// Call only if `rk_traces`.
static inline bool rk_is_paused(void)
{
    return atomic_load_explicit(&rk_shared->paused, memory_order_relaxed) |
           atomic_load_explicit(&rk_process->is_paused, memory_order_relaxed);
}

// RK_WITH_STACK_ID is for a record whose `stack_id` the thread's own ring has given to its stack already, or is 0.
typedef enum { RK_WITHOUT_STACK, RK_WITH_STACK, RK_WITH_STACK_ID } RkTraceStack;

// Sends `fixed_size` bytes at `record`, whose kind is set, and then `rest`. Any thread may call it at any time, and
// nothing is dropped while `collect` lives.
//
// `collect` reads all threads' records in the order of `record->time`, which is set to now if it is 0. So report
// giving something up (a block, a lock, a descriptor) before the call, and getting it after.
void rk_trace(RkRecord *record, size_t fixed_size, const void *rest, size_t rest_size, RkTraceStack stack);

// For the wrapper of vfork, which cannot be written in C. Returns the real one.
void *rk_before_vfork(void);

// A number that the thread's ring gives to the caller's stack and never to another; 0 if it cannot be had quickly.
// Its lowest 16 bits are the stack's stack id.
uint64_t rk_stack_key(void);
