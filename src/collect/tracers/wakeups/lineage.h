// Which thread started each process, and which one ended it. Processes without an agent count too.
#pragma once

#include "collect/tracers/wakeups/wait_objects.h"
#include "collect/watch/watch.h"

// The record is the RK_WAKEUP_SIGNAL of a fork, an exec or an exit.
void rk_lineage_note(RkWaitObjects *objects, RkWakeType type, RkWake wake);

// What has started the process, by RK_WAKE_FORK or RK_WAKE_EXEC. Call once for each.
RkWake rk_lineage_start(RkWaitObjects *objects, RkProcess *process, RkWakeType *type);

// At RK_PROCESS_EXECS or RK_PROCESS_ENDS, which may be well after the parent has seen it.
void rk_lineage_end(RkWaitObjects *objects, RkProcess *process, RkProcessStage stage, int64_t time);

// The end or stop of the child that the record's call has waited for.
RkWake rk_lineage_child(RkWaitObjects *objects, RkWatch *watch, pid_t pid, const RkWakeupRecord *record);

// The process that the thread started last, or 0.
pid_t rk_lineage_latest_child(RkWaitObjects *objects, uint32_t thread);
