// The moments at which the recording or one process paused or resumed, or a process had a snapshot, and how clock data
// falls between them.
#pragma once

#include "collect/watch/watch.h"

void rk_process_add_boundary(RkProcess *process, int64_t time);
void rk_process_set_paused(RkProcess *process, int64_t time, bool is_paused);
void rk_watch_set_paused(RkWatch *watch, int64_t time, bool is_paused);

// By reckon_pause, at a recent time.
bool rk_process_was_paused(const RkProcess *process, int64_t time);

// Gives `write` the parts of the span that lie between boundaries and in no pause.
void rk_task_cut_at_boundaries(RkTask *task, RkClockSpan span, void (*write)(RkTask *, const RkClockSpan *));
