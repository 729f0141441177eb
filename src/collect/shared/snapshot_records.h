// The agent's reading of its process's counters, and the signal of -l.
#pragma once

#include "collect/shared/pause.h"
#include "collect/shared/readings.h"

typedef struct {
    RkRecord header;
    RkReading reading;
    int64_t kind; // RkSnapshotKind
    char name[];
} RkSnapshotRecord;

// Async-signal-safe.
static inline void rk_ask_for_snapshots(RkShared *shared, int32_t sender)
{
    if (!rk_is_echo(&shared->last_snapshot_signal, sender, rk_now()))
        shared->snapshot_requests++;
}
