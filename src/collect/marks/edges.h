// The moments at which a process paused, resumed or had a snapshot, and how its clock data falls between them.
#pragma once

#include "collect/watch/watch.h"

void rk_process_add_edge(RkProcess *process, int64_t time);
void rk_process_set_paused(RkProcess *process, int64_t time, bool is_paused);

// By reckon_pause, at a recent time.
bool rk_process_was_paused(const RkProcess *process, int64_t time);

// Writes the packet, unless the process was paused. A long block is divided at the edges within it.
void rk_task_add_clock(RkTask *task, RkClockPacket packet);
