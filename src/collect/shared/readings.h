// Reads a process's counters from the kernel, for the agent, for libreckon and for `collect`. Needs libc alone, is
// async-signal-safe, and leaves errno alone.
#pragma once

#include "experiment/format/snapshot_counters.h"

#include <stdbool.h>
#include <stdint.h>

enum { RK_IO_COUNTERS = RK_SNAP_DISKWRITTEN - RK_SNAP_BYTESREAD + 1 };

// Totals since the process was made, which may be before its last exec. What was not read is RK_SNAP_MISSING.
typedef struct {
    int64_t values[RK_SNAP_COUNTERS];
    int64_t bytes_used; // read from /proc to make this reading; its BYTESREAD leaves them out

    // The kernel adds a child's I/O to its parent's when that waits for it.
    bool has_waited;
    int64_t thread_io[RK_IO_COUNTERS]; // of one thread alone; read only if it has waited
} RkReading;

void rk_reading_init(RkReading *reading);

// The caller's process: CPU time, faults and switches.
void rk_read_own_usage(RkReading *reading);

// The next four take the path of a file in /proc.
void rk_read_memory(RkReading *reading, const char *path);
void rk_read_io(RkReading *reading, const char *path);
void rk_read_thread_io(RkReading *reading, const char *path);

// A thread's `sched`.
typedef struct {
    int64_t migrations, voluntary_switches, involuntary_switches;
} RkScheduling;
bool rk_read_sched(RkReading *reading, const char *path, RkScheduling *thread);

// For an `io` file that was opened while the process lived: a zombie's can be opened by root alone.
void rk_read_open_io(RkReading *reading, int fd);
