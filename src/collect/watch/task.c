// One thread's record in the experiment.
#include "collect/shared/syscall.h"
#include "collect/watch/clock_path.h"
#include "collect/watch/watch.h"

uint32_t rk_task_id(RkTask *task)
{
    if (task->id < 0) {
        RkProcess *process = task->process;
        RkTask *first = process->tasks->pdata[0];
        if (first != task)
            rk_task_id(first);
        task->id = rk_writer_add_thread(process->watch->writer, rk_process_id(process), task->proc.tid,
                                        task->vm_name
                                            ?: task->name[0] ? task->name
                                                             : process->name,
                                        task->birth);
    }
    return task->id;
}

uint32_t rk_task_unsampled_stack(RkTask *task)
{
    // A loop in step with the tick may never be hit by it.
    bool gets_samples = task->has_agent || task->is_sampled;
    uint32_t stack = rk_modules_extend_named(task->process->watch->modules, task->loop.stack ?: task->origin,
                                             gets_samples ? "<Unsampled>" : "<No-stack>");
    task->unsampled_stack = gets_samples ? stack : 0;
    return stack;
}

static uint32_t stand_in(void *owner, RkStandIn what)
{
    RkTask *task = owner;
    if (!rk_process_is_recorded(task->process))
        return 0;
    return what == RK_STACK_OVERHEAD ? rk_modules_overhead_stack(task->process->watch->modules)
                                     : rk_task_unsampled_stack(task);
}

static void charge(void *owner, const RkClockSpan *span)
{
    RkTask *task = owner;
    if (task->process->watch->options->period && rk_process_is_recorded(task->process))
        rk_task_write_clock(task, *span);
}

static size_t merge(void *owner, RkClockSpan *waits, size_t count)
{
    RkTask *task = owner;
    return task->process->watch->budget.grain && rk_process_is_recorded(task->process)
               ? rk_task_merge_waits(task, waits, count)
               : count;
}

RkTask *rk_task_new(RkProcess *process, pid_t tid, const RkUsage *start)
{
    RkWatch *watch = process->watch;
    RkTask *task = g_malloc0(sizeof *task + watch->tracing.running->len * sizeof *task->tracer_states);
    *task = (RkTask){.process = process,
                     .id = -1,
                     .birth = start->time,
                     .hires_timer = {.fd = -1, .counters.cpu = start->cpu},
                     .cpu_at_sample = start->cpu,
                     .sampled_system = start->system,
                     .system_at_poll = start->cpu ? -1 : 0,
                     .last_seen = start->time,
                     .last_active = start->time,
                     .last_syscall = -1};
    rk_proc_thread_init(&task->proc, process->pid, tid);
    task->ledger = rk_ledger_new(&(RkLedgerSetup){watch->poll_period, task, charge, stand_in, merge}, start);
    RK_TELL_TRACERS(&watch->tracing, start_thread, task);
    g_ptr_array_add(process->tasks, task);
    g_hash_table_insert(watch->tasks, GINT_TO_POINTER(tid), task);
    return task;
}

void rk_task_rename(RkTask *task, const char *name)
{
    if (strncmp(task->name, name, sizeof task->name - 1) == 0)
        return;
    g_snprintf(task->name, sizeof task->name, "%.*s", (int)sizeof task->name - 1, name);
    if (task->id >= 0 && !task->vm_name)
        rk_writer_rename_thread(task->process->watch->writer, task->id, task->name);
}

void rk_task_set_vm_name(RkTask *task, const char *name)
{
    if (!*name || g_strcmp0(task->vm_name, name) == 0)
        return;
    g_free(task->vm_name);
    task->vm_name = g_strdup(name);
    if (task->id >= 0)
        rk_writer_rename_thread(task->process->watch->writer, task->id, name);
}

void rk_task_set_sampled(RkTask *task, bool is_sampled)
{
    task->is_sampled = is_sampled;
    task->process->is_sampled |= is_sampled;
}

void rk_task_note_activity(RkTask *task, int64_t time)
{
    task->last_active = MAX(task->last_active, time);
    task->process->last_active = MAX(task->process->last_active, time);
    task->next_poll = 0;
}

RkUsage rk_task_end(RkTask *task, int64_t time)
{
    RkProcess *process = task->process;
    RkWatch *watch = process->watch;
    time = MAX(time, task->birth);
    // Its counters went with it, so the samples must tell how long it ran after the last poll.
    if (task->cpu_since_poll)
        rk_ledger_final_counters(task->ledger,
                                 task->cpu_at_sample + CLAMP(time - task->last_seen, 0, task->cpu_since_poll), 0);
    RkUsage used = rk_ledger_close(task->ledger, time);
    RK_TELL_TRACERS(&watch->tracing, end_thread, task, &used, time);
    if (rk_process_is_recorded(process)) {
        // libc's own helpers only ever wait, and then nothing is missing.
        watch->losses.stranger_threads += process->outcome == RK_AGENT_LOADS && process->image && !task->has_agent &&
                                          !task->is_sampled && used.cpu > watch->poll_period;
        watch->losses.borrowed_time += rk_ledger_borrowed(task->ledger);
        rk_writer_end_thread(watch->writer, rk_task_id(task), time);
        rk_tagger_end_thread(watch->tagger, rk_task_id(task));
    }
    if (g_hash_table_lookup(watch->tasks, GINT_TO_POINTER(task->proc.tid)) == task)
        g_hash_table_remove(watch->tasks, GINT_TO_POINTER(task->proc.tid));
    g_ptr_array_remove(process->tasks, task);
    watch->endings++;
    rk_task_stop_hires_timer(task);
    rk_proc_thread_clear(&task->proc);
    rk_ledger_free(task->ledger);
    g_free(task->vm_name);
    g_free(task);
    return used;
}
