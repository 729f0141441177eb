// One counter of a ReckonCounters: where it comes from, and what it stood at when it was added.
#pragma once

#include "collect/shared/process_event.h"

typedef enum { RK_COUNTS_NUMBER, RK_COUNTS_BYTES, RK_COUNTS_NANOSECONDS } RkCounts;

typedef struct {
    const char *name; // the same pointer for every spelling
    RkCounts unit;
    uint32_t parts;             // a bit for each RkSnapshotCounter that it is the sum of; or 0, and then
    const RkGenericEvent *kind; // it is this perf event
    RkProcessEvent event;
    int error; // why it is refused, or 0
    int64_t start;
    int64_t lost_switches; // at the start: see `read_migrations`
} RkOwnCounter;

// The readings that one snapshot shares among its counters, each taken when it is first needed.
typedef struct {
    RkReading reading;
    int64_t earlier_bytes; // that the library had read from the kernel
    uint32_t taken;
} RkReadings;

void rk_readings_begin(RkReadings *readings);
void rk_readings_end(const RkReadings *readings);

// False if there is no counter of that name.
bool rk_own_counter_describe(RkOwnCounter *counter, const char *name);

// Counts from now. Returns 0, or the errno for which it is refused.
int rk_own_counter_start(RkOwnCounter *counter);

// In a forked child, where the kernel has begun again from 0, the counter goes on from `value`.
void rk_own_counter_after_fork(RkOwnCounter *counter, int64_t value);

// RK_SNAP_MISSING if it cannot be read.
int64_t rk_own_counter_read(const RkOwnCounter *counter, RkReadings *readings);
