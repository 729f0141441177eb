// Counting over all the threads of a process, for libreckon and for `collect`. Needs libc alone.
#pragma once

#include "collect/snapshots/readings.h"
#include "experiment/events.h"

#include <sys/types.h>

// A perf event on each thread that a process had at first. Their later threads inherit it, and children do not.
typedef struct {
    int *fds;
    size_t count; // 0 if it is not open
} RkProcessEvent;

// Returns 0 or an errno. Where the kernel's side is forbidden the rest is counted, unless there is no rest.
int rk_process_event_open(RkProcessEvent *event, pid_t pid, const RkGenericEvent *kind);
void rk_process_event_close(RkProcessEvent *event);

// The count since it was opened, scaled if it had to share the hardware; or RK_SNAP_MISSING.
int64_t rk_process_event_read(const RkProcessEvent *event, RkReading *reading);

// The sum over the threads that live now.
bool rk_read_live_threads(RkReading *reading, pid_t pid, RkScheduling *sum);
