// Turns readings of each process's counters, from its agent and from outside, into snapshot packets.
#pragma once

#include "collect/shared/snapshot_records.h"
#include "collect/watch/watch.h"

// Borrows the watch.
RkSnapshots *rk_snapshots_new(RkWatch *watch);
void rk_snapshots_free(RkSnapshots *snapshots);

// When `rk_snapshots_take_due` next has something to do, unless a signal asks.
int64_t rk_snapshots_next(const RkSnapshots *snapshots);
void rk_snapshots_take_due(RkSnapshots *snapshots);

// Reads the counters now, for want of a later reading.
void rk_snapshots_glance(RkProcess *process);

// For a process that was running before the recording: its sums start from now.
void rk_snapshots_skip_past(RkProcess *process);

void rk_snapshots_read(RkProcess *process, uint32_t thread, const RkSnapshotRecord *record);

// A thread has ended, having used this much; NULL if it had no agent to say so.
void rk_snapshots_end_thread(RkProcess *process, const RkUsage *used);

// The program that `collect` started is a zombie.
void rk_snapshots_see_zombie(RkProcess *process);

// Writes the process's last snapshot; its threads must not have been ended yet. Before an exec it returns the history,
// which the next program goes on with.
RkSnapshotHistory *rk_snapshots_end_process(RkProcess *process, int64_t time, bool by_exec);

void rk_snapshot_history_free(RkSnapshotHistory *history);
