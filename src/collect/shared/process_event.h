// Counting over all the threads of a process, for libreckon and for `collect`. Needs libc alone.
#pragma once

#include "collect/shared/readings.h"
#include "experiment/format/events.h"

#include <sys/types.h>

// A perf event on each thread that a process had at first. Their later threads inherit it. Before Linux
// 5.13 so do children, and the count is missing once those have run for more than a fiftieth of the process's CPU time.
typedef struct {
    int *fds;
    size_t count;        // 0 if it is not open
    size_t kinds;        // of core; each thread has an event for each
    pid_t pid;           // if children inherit it; else 0
    int64_t earlier_cpu; // of that process, when it was opened
} RkProcessEvent;

enum { RK_MAX_CORE_TYPES = 8 };

// The types of a hybrid processor's PMUs, from the folder that lists all PMUs. Returns how many: 0 if cores are alike.
size_t rk_core_types(const char *devices, uint32_t types[RK_MAX_CORE_TYPES]);

// Returns 0 or an errno. Where the kernel's side is forbidden the rest is counted, unless there is no rest.
int rk_process_event_open(RkProcessEvent *event, pid_t pid, const RkGenericEvent *kind);
void rk_process_event_close(RkProcessEvent *event);

// The count since it was opened, scaled if it had to share the hardware; or RK_SNAP_MISSING.
int64_t rk_process_event_read(const RkProcessEvent *event, RkReading *reading);

// -1 if the process has gone.
int64_t rk_process_cpu_time(pid_t pid);

typedef bool RkSchedReader(void *data, pid_t pid, pid_t tid, RkScheduling *thread);

// Its data is the RkReading that the bytes read are noted in.
RkSchedReader rk_read_thread_sched;

// The sum over the threads that live now.
bool rk_sum_live_threads(pid_t pid, RkSchedReader *read, void *data, RkScheduling *sum);
