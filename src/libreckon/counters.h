// What a ReckonCounters holds.
#pragma once

#include "libreckon/counter.h"
#include "libreckon/export.h"

typedef struct {
    char *name;   // in the same block
    size_t count; // of the counters that had been added by then
    int64_t values[];
} RkOwnSnapshot;

struct ReckonCounters {
    pid_t pid;
    RkOwnCounter *counters;
    size_t counter_count;
    RkOwnSnapshot **snapshots;
    size_t snapshot_count;
};

static inline int64_t rk_own_snapshot_value(const RkOwnSnapshot *snapshot, size_t counter)
{
    return snapshot && counter < snapshot->count ? snapshot->values[counter] : RK_SNAP_MISSING;
}

void rk_counters_print(const ReckonCounters *counters, FILE *stream);
