#include "collect/tracers/wakeups/writing_ends.h"

#include "collect/shared/syscall.h"

// A close is timed before its call, and the kernel may take so long over one that is part of an exit.
#define TEARDOWN (20 * RK_MILLISECOND)

enum { MOST_CLOSERS = 1 << 16 };

// The thread of a death that came from outside, while every thread waited.
#define NO_THREAD UINT32_MAX

static void *holder_key(RkWake wake)
{
    return GSIZE_TO_POINTER((uint64_t)wake.pid << 32 | (uint32_t)wake.other);
}

static RkWake *end_of(RkWaitObjects *objects, pid_t pid)
{
    return &rk_wait_object(objects, rk_wakeup_key(RK_WAKE_EXIT, pid, 0))->last;
}

void rk_ends_note_hold(RkWaitObject *object, RkWake wake)
{
    object->holders = object->holders ?: g_hash_table_new(NULL, NULL);
    g_hash_table_insert(object->holders, holder_key(wake), GSIZE_TO_POINTER(wake.time));
}

static void add_close(RkWaitObject *object, RkWake wake)
{
    RkWake earlier = wake.time < object->closed.time ? wake : object->closed;
    object->closed = wake.time < object->closed.time ? object->closed : wake;
    if (!earlier.time || earlier.thread == object->closed.thread || earlier.thread == NO_THREAD)
        return;
    object->closers = object->closers ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (g_hash_table_size(object->closers) < MOST_CLOSERS)
        g_hash_table_insert(object->closers, GUINT_TO_POINTER(earlier.thread), g_memdup2(&earlier, sizeof earlier));
}

void rk_ends_note_close(RkWaitObject *object, RkWake wake)
{
    if (wake.amount == RK_CLOSES_READING) {
        object->abandoned = wake;
        return;
    }
    add_close(object, wake);
    if (object->holders)
        g_hash_table_remove(object->holders, holder_key(wake));
    // A shutdown does not wait for the other holders.
    if (wake.amount == RK_SHUTS_DOWN)
        g_clear_pointer(&object->closers, g_hash_table_unref);
    if (wake.amount == RK_SHUTS_DOWN || (object->holders && !g_hash_table_size(object->holders)))
        g_clear_pointer(&object->holders, g_hash_table_unref);
}

void rk_ends_note_exit(RkWaitObjects *objects, RkWake exit)
{
    *end_of(objects, exit.pid) = exit;
}

// By the first thread that was in no call.
static RkWake death_of(RkProcess *process, int64_t time)
{
    for (size_t i = 0; i < process->tasks->len; i++) {
        RkTask *task = process->tasks->pdata[i];
        if (!task->has_agent || !task->slot->call.start)
            return (RkWake){time, rk_task_id(task), .pid = process->pid};
    }
    return (RkWake){time, NO_THREAD, .pid = process->pid};
}

void rk_ends_note_death(RkWaitObjects *objects, RkProcess *process, int64_t time)
{
    *end_of(objects, process->pid) = death_of(process, time);
}

static int64_t last_seen_alive(const RkProcess *process)
{
    int64_t time = process->last_active;
    for (size_t i = 0; i < process->tasks->len; i++)
        time = MAX(time, ((RkTask *)process->tasks->pdata[i])->last_seen);
    return time;
}

RkWake rk_ends_last_close(RkWaitObjects *objects, RkWatch *watch, RkWaitObject *object, RkWakeType type,
                          const RkWakeupRecord *record)
{
    int64_t end = record->header.time;
    RkProcess *dead = NULL; // whose death the watch has yet to report
    GHashTableIter holders;
    void *key = NULL, *since = NULL;
    if (object->holders)
        g_hash_table_iter_init(&holders, object->holders);
    while (object->holders && g_hash_table_iter_next(&holders, &key, &since)) {
        pid_t pid = (pid_t)(GPOINTER_TO_SIZE(key) >> 32);
        RkWake ending = *end_of(objects, pid);
        RkProcess *process = g_hash_table_lookup(watch->processes, GINT_TO_POINTER(pid));
        if (ending.time >= (int64_t)GPOINTER_TO_SIZE(since) && ending.time < end + TEARDOWN) {
            ending.time = MIN(ending.time, end);
            add_close(object, ending);
            g_hash_table_iter_remove(&holders);
        } else if (process && rk_process_is_recorded(process) && last_seen_alive(process) < end + TEARDOWN &&
                   !rk_proc_lives(pid)) {
            if (dead && dead != process)
                return (RkWake){0};
            dead = process;
        } else if (type == RK_WAKE_PIPE) { // it has closed its end unseen
            return (RkWake){0};
        }
    }
    RkWake last = object->closed;
    if (dead) {
        int64_t alive = MIN(last_seen_alive(dead), end);
        if (record->has_blocked && last.time > MAX(alive, record->start))
            return (RkWake){0};
        last = death_of(dead, record->has_blocked ? end : MIN(alive, record->start));
    }
    if (record->has_blocked && last.time <= record->start)
        last.time = last.time && end - last.time < TEARDOWN ? record->start + 1 : 0;
    return last.thread == NO_THREAD ? (RkWake){0} : last;
}

void rk_ends_list_closes(const RkWaitObject *object, GArray *wakes)
{
    if (object->closed.time && object->closed.thread != NO_THREAD)
        g_array_append_val(wakes, object->closed);
    if (!object->closers)
        return;
    GHashTableIter closers;
    g_hash_table_iter_init(&closers, object->closers);
    for (void *wake = NULL; g_hash_table_iter_next(&closers, NULL, &wake);)
        if (((RkWake *)wake)->thread != object->closed.thread)
            g_array_append_vals(wakes, wake, 1);
}
