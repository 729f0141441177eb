// The way from a ledger's span to clock packets:
//
//   ledger ──▶ cut at boundaries, without the parts in a pause ──▶ RkTracer.amend_span ──▶ tagger.h ──▶ writer
//
// A boundary is a moment at which the whole recording (-t, -y) or one process (reckon_pause) paused or resumed, or at
// which a process had a snapshot.
#pragma once

#include "collect/watch/watch.h"

void rk_process_add_boundary(RkProcess *process, int64_t time);
void rk_process_set_paused(RkProcess *process, int64_t time, bool is_paused);
void rk_watch_set_paused(RkWatch *watch, int64_t time, bool is_paused);

// By reckon_pause, at a recent time.
bool rk_process_was_paused(const RkProcess *process, int64_t time);

// Whether any moment from `start` to `end` lay in no pause of either kind.
bool rk_process_was_recorded(const RkProcess *process, int64_t start, int64_t end);

// As rk_merge_waits, but no time moves across a boundary or out of its region.
size_t rk_task_merge_waits(RkTask *task, RkClockSpan *waits, size_t count);

void rk_task_write_clock(RkTask *task, RkClockSpan span);
