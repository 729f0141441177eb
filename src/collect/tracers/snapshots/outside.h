// Reads the counters of another process.
#pragma once

#include "collect/shared/process_event.h"
#include "collect/watch/watch.h"

enum { RK_SNAP_EVENTS = RK_SNAP_COUNTERS - RK_SNAP_FIRST_EVENT };

// What it takes to go on reading one process id, through every exec.
typedef struct {
    const RkTracerContext *context; // its state for each thread is made here, and is freed with g_free
    pid_t pid;
    int io_fd; // or -1

    // The kernel forgets a thread's migrations when it ends, and does not show its switches.
    bool has_lost_switches; // some ended without telling theirs
    bool has_lost_threads;
    int64_t lost_voluntary_switches, lost_involuntary_switches;

    RkProcessEvent migrations;
    int64_t earlier_migrations;
    RkProcessEvent events[RK_SNAP_EVENTS];
    int64_t uncounted_cpu; // used before the events were opened
    int64_t earlier_cpu;   // the part of that before the recording
} RkOutside;

// The counters that this machine can give, as a bit for each RkSnapshotCounter.
uint32_t rk_outside_probe(bool with_events);

void rk_outside_clear(RkOutside *outside);

// So that the counters of I/O can still be read when it is a zombie.
void rk_outside_hold_io(RkOutside *outside);

void rk_outside_open_events(RkOutside *outside, uint32_t counters);

// `tid` is any of its threads that lives. False if the process has gone.
bool rk_outside_read(const RkOutside *outside, pid_t tid, RkReading *reading);

// Adds what the agent cannot read to a reading that it took a moment ago. `before` is an earlier, completed one.
void rk_outside_complete(const RkOutside *outside, const RkReading *before, RkReading *reading, bool is_last);
