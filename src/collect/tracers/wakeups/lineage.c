#include "collect/tracers/wakeups/lineage.h"

enum { MOST_FORKS = 4096, BIRTH_ERROR_NS = 10000000 };

static RkWaitObject *of_process(RkWaitObjects *objects, RkWakeType type, pid_t pid)
{
    return rk_wait_object(objects, rk_wakeup_key(type, pid, 0));
}

// The exec that has succeeded, as against one that was only tried, until the next program starts.
static RkWaitObject *of_successor(RkWaitObjects *objects, pid_t pid)
{
    return rk_wait_object(objects, rk_wakeup_key(RK_WAKE_EXEC, pid, 1));
}

static RkWaitObject *of_parent_thread(RkWaitObjects *objects, uint32_t thread)
{
    return rk_wait_object(objects, rk_wakeup_key(RK_WAKE_FORK, thread, 1));
}

void rk_lineage_note(RkWaitObjects *objects, RkWakeType type, RkWake wake)
{
    RkWaitObject *object = of_process(objects, type, wake.pid);
    object->last = wake;
    if (type == RK_WAKE_FORK)
        rk_wakes_push(object, wake, MOST_FORKS, false);
}

RkWake rk_lineage_start(RkWaitObjects *objects, RkProcess *process, RkWakeType *type)
{
    RkWake wake = of_successor(objects, process->pid)->last;
    of_successor(objects, process->pid)->last = of_process(objects, RK_WAKE_CHILD, process->pid)->last = (RkWake){0};
    of_process(objects, RK_WAKE_EXEC, process->pid)->last = (RkWake){0};
    *type = wake.time ? RK_WAKE_EXEC : RK_WAKE_FORK;
    RkWaitObject *forks = of_process(objects, RK_WAKE_FORK, process->parent_pid);
    RkWake *fork = wake.time ? NULL : rk_wakes_last_before(forks, process->birth);
    // The birth of a child of vfork is worked out from its CPU clock, and may come out a little before the call.
    if (!fork && !wake.time && (fork = rk_wakes_first_after(forks, process->birth)) &&
        fork->time - process->birth > BIRTH_ERROR_NS)
        fork = NULL;
    if (fork) {
        wake = rk_wakes_take_from(forks, fork, 1);
        of_parent_thread(objects, wake.thread)->latest_child = process->pid;
    }
    return wake;
}

static RkWake by_main_thread(RkProcess *process, int64_t time)
{
    return (RkWake){time, rk_task_id(process->tasks->pdata[0]), .pid = process->pid};
}

void rk_lineage_end(RkWaitObjects *objects, RkProcess *process, RkProcessStage stage, int64_t time)
{
    RkWaitObject *object = of_process(objects, stage == RK_PROCESS_EXECS ? RK_WAKE_EXEC : RK_WAKE_CHILD, process->pid);
    if (!object->last.time)
        object->last = by_main_thread(process, time);
    object->last.time = MAX(object->last.time, time);
    if (stage == RK_PROCESS_EXECS)
        of_successor(objects, process->pid)->last = object->last;
}

// A process flushes its output, and may block in the kernel, after it has said that it ends. One that is killed or
// stopped says nothing.
RkWake rk_lineage_child(RkWaitObjects *objects, RkWatch *watch, pid_t pid, const RkWakeupRecord *record)
{
    RkWake wake = of_process(objects, RK_WAKE_CHILD, pid)->last;
    RkProcess *process = g_hash_table_lookup(watch->processes, GINT_TO_POINTER(pid));
    if (process && rk_process_is_recorded(process) && process->tasks->len) {
        rk_process_identify(process);
        wake = wake.time ? wake : by_main_thread(process, record->has_blocked ? record->header.time : process->birth);
        wake.time = MAX(wake.time, process->last_active);
        for (size_t i = 0; process->exit_time && i < process->tasks->len; i++)
            wake.time = MAX(wake.time, ((RkTask *)process->tasks->pdata[i])->last_seen);
    }
    wake.time = MIN(wake.time, record->header.time);
    return wake;
}

pid_t rk_lineage_latest_child(RkWaitObjects *objects, uint32_t thread)
{
    return of_parent_thread(objects, thread)->latest_child;
}
