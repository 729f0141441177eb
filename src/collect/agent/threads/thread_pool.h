// The agent's records of threads, each with its ring, which are used again and may be borrowed; and a thread's usage.
#pragma once

#include "collect/agent/base/agent.h"

// NULL if the agent is idle or out of memory. `collect` then finds the thread in /proc.
RkAgentThread *rk_acquire_thread(void);
void rk_release_thread(RkAgentThread *thread);

// A ring for the calling thread to write to while its signals are blocked: its own, or a borrowed one if it has none or
// was interrupted in using it. NULL if none can be had.
RkAgentThread *rk_hold_ring(void);
void rk_release_ring(RkAgentThread *holder);

void rk_read_usage(RkUsage *usage, bool with_wait);
void rk_read_counters(RkUsage *usage); // all but the clocks and the wait
void rk_push_thread_record(RkAgentThread *thread, RkRecordKind kind);
