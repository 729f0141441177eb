// Profiling from outside the process, by perf events: the counters of -h, and the CPU time of threads that have no
// agent. Nothing is opened until one of them is needed.
#pragma once

#include "collect/watch/watch.h"

// Borrows the watch.
RkPerf *rk_perf_new(RkWatch *watch);
void rk_perf_free(RkPerf *perf);

// Opens the events of -h on the first process, and the clock if asked: now, or from its next exec. Fails if -h cannot
// be served.
bool rk_perf_begin(RkPerf *perf, pid_t pid, bool clock, bool at_exec, GError **error);

// Has the thread's CPU time sampled from the end of the next drain, if that can be done.
void rk_perf_want(RkPerf *perf, pid_t pid, pid_t tid);
bool rk_perf_samples(const RkPerf *perf, pid_t tid);
bool rk_perf_sees_kernel(const RkPerf *perf);

// Takes in the records up to `time`. The agents' must have been read up to then, and no further.
void rk_perf_advance(RkPerf *perf, int64_t time);

// These two go round each drain of the agents' rings, which has reached at least `time`.
void rk_perf_before_drain(RkPerf *perf);
void rk_perf_after_drain(RkPerf *perf, int64_t time);

void rk_perf_note_heap(RkPerf *perf, const RkTraceEvent *event, pid_t pid, const RkRecord *record);

// Writes the packets that waited for the name of the thread's process.
void rk_perf_flush_task(RkPerf *perf, RkTask *task);
void rk_perf_end_task(RkPerf *perf, RkTask *task);

// The next drain is the last.
void rk_perf_stop(RkPerf *perf);

// For after all threads have ended.
void rk_perf_finish(RkPerf *perf, int64_t time);

// Brings the header and the warnings up to date, and returns how many samples were lost.
uint64_t rk_perf_report(RkPerf *perf, GPtrArray *sentences);
