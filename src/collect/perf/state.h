// What the files of perf_tracer.c share. Sideband records (PERF_RECORD_FORK, _EXIT, _COMM and _MMAP2) give a picture of
// threads and mappings which, unlike the watch's, is exact at each sample.
#pragma once

#include "collect/code/kernel.h"
#include "collect/perf/counts.h"
#include "collect/perf/user_stack.h"
#include "collect/watch/watch.h"

typedef struct {
    pid_t pid;
    size_t threads;
    RkProcessMap *map;
    RkAddressMap *blocks;
    int64_t merges_until; // an exec before this time is the start of the process, and not a second program in it
    bool is_launched;     // by `collect`, and the watch already has the program that it is about to run
} RkPerfProcess;

typedef struct {
    pid_t tid;
    RkPerfProcess *process;
    // A thread that starts while its creator's events are opened may get two sets. These are the ones that count.
    RkEventSet *sideband, *clock;
    uint32_t ended_id; // in the experiment, once an agent has said that the thread ends
} RkPerfThread;

typedef struct {
    RkWatch *watch;
    size_t index; // in RkTask.tracer_states, of a GArray of RkOverflow that wait for the name of its process
    GArray *cpus;
    RkEventSets *sets; // NULL until needed
    int refusal;       // the errno that kept some thread from being sampled, or 0
    RkEventCounts *counts;
    RkUserStackWalk *walk;
    RkKernel *kernel; // NULL until needed
    RkDataNamer *namer;

    GHashTable *processes; // by pid
    GHashTable *threads;   // by tid

    int64_t clock_period;
    bool has_kernel_time;
    bool settles; // after this drain
    bool was_recording;
    int64_t next_settlement;
    uint32_t first_thread; // in the experiment
    uint64_t lost_samples, lost_sideband, throttles;
} RkPerf;

// sideband.c

RkPerfThread *rk_perf_thread(const RkPerf *perf, pid_t tid);

// A process that is not known yet starts with the mappings that /proc shows.
RkPerfThread *rk_perf_add_thread(RkPerf *perf, pid_t pid, pid_t tid, RkEventSet *sideband, RkEventSet *clock);
void rk_perf_remove_thread(RkPerf *perf, RkPerfThread *thread);

// Whether the thread has a clock event.
bool rk_perf_samples(const RkPerf *perf, pid_t tid);

void rk_perf_read_sideband(RkPerf *perf, const RkRingRecord *record, RkEventSet *set);

// The watch's task for a thread, or NULL.
RkTask *rk_perf_task(const RkPerf *perf, pid_t pid, pid_t tid);

// samples.c

void rk_perf_read_sample(RkPerf *perf, const RkRingRecord *sample, const RkEventSource *source);

// Writes the packets that waited for the name of the thread's process.
void rk_perf_flush_task(void *tracer, RkTask *task);
