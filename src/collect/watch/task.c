// One thread's record in the experiment.
#include "collect/perf/perf.h"
#include "collect/recorder/records.h"
#include "collect/shared/syscall.h"
#include "collect/tracers/marks/marks_tracer.h"
#include "collect/tracers/openmp/openmp_tracer.h"
#include "collect/tracers/snapshots/snapshot_tracer.h"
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
                                        task->name[0] ? task->name : process->name, task->birth);
    }
    return task->id;
}

uint32_t rk_task_unsampled_stack(RkTask *task)
{
    bool gets_samples = task->has_agent || task->is_sampled;
    uint32_t stack = rk_modules_extend_named(task->process->watch->modules, task->origin,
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

// Packets have whole microseconds, and still lie end to end.
static int64_t on_grid(const RkWatch *watch, int64_t time)
{
    return time - (time - watch->origin) % RK_MICROSECOND;
}

static void write_span(RkTask *task, const RkClockSpan *span)
{
    RkWatch *watch = task->process->watch;
    RkObservation observed = span->observed;
    int64_t end = on_grid(watch, span->end), length = end - on_grid(watch, span->start);
    if (length <= 0)
        return;
    watch->losses.total_time += length;
    if (observed.state == RK_STATE_USER || observed.state == RK_STATE_SYSTEM) {
        watch->losses.total_cpu += length;
        watch->losses.unsampled_cpu += observed.stack && observed.stack == task->unsampled_stack ? length : 0;
    }
    bool is_overhead = rk_modules_is_overhead(watch->modules, observed.stack);
    if (watch->openmp && !is_overhead)
        rk_openmp_place(watch->openmp, &observed, observed.stack != task->unsampled_stack);
    int64_t period = watch->options->period, ticks = (task->tick_remainder + length + period / 2) / period;
    task->tick_remainder += length - ticks * period;
    RkClockPacket packet = {.time = end,
                            // No thread has a region or a ticket before its birth.
                            .seen = is_overhead                    ? task->birth
                                    : observed.seen >= task->birth ? observed.seen
                                                                   : end - length / 2,
                            .thread = rk_task_id(task),
                            .stack = observed.stack,
                            .cpu = observed.cpu,
                            .state = observed.state,
                            .contended = observed.contended,
                            .syscall = observed.syscall,
                            .microseconds = length / RK_MICROSECOND,
                            .ticks = ticks,
                            .measured = span->is_measured,
                            .tick_microseconds = period / RK_MICROSECOND};
    memcpy(packet.runtime_states, observed.activity.states, sizeof packet.runtime_states);
    rk_writer_add_clock(watch->writer, &packet);
}

static void charge(void *owner, const RkClockSpan *span)
{
    RkTask *task = owner;
    if (task->process->watch->options->period && rk_process_is_recorded(task->process))
        rk_task_cut_at_boundaries(task, *span, write_span);
}

RkTask *rk_task_new(RkProcess *process, pid_t tid, const RkUsage *start)
{
    RkWatch *watch = process->watch;
    RkTask *task = g_new(RkTask, 1);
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
    task->ledger = rk_ledger_new(&(RkLedgerSetup){watch->poll_period, task, charge, stand_in}, start);
    rk_task_set_sampled(task, rk_perf_samples(watch->perf, tid));
    g_ptr_array_add(process->tasks, task);
    g_hash_table_insert(watch->tasks, GINT_TO_POINTER(tid), task);
    return task;
}

void rk_task_rename(RkTask *task, const char *name)
{
    if (strncmp(task->name, name, sizeof task->name - 1) == 0)
        return;
    g_snprintf(task->name, sizeof task->name, "%.*s", (int)sizeof task->name - 1, name);
    if (task->id >= 0)
        rk_writer_rename_thread(task->process->watch->writer, task->id, task->name);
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
    if (watch->reader)
        rk_record_reader_end_task(watch->reader, task, time);
    // Its counters went with it, so the samples must tell how long it ran after the last poll.
    if (task->cpu_since_poll)
        rk_ledger_final_counters(task->ledger,
                                 task->cpu_at_sample + CLAMP(time - task->last_seen, 0, task->cpu_since_poll), 0);
    RkUsage used = rk_ledger_close(task->ledger, time);
    if (task->proc.tid != process->pid)
        rk_snapshots_end_thread(process, task->has_agent ? &used : NULL);
    rk_perf_end_task(watch->perf, task);
    if (rk_process_is_recorded(process)) {
        // libc's own helpers only ever wait, and then nothing is missing.
        watch->losses.stranger_threads += process->outcome == RK_AGENT_LOADS && process->image && !task->has_agent &&
                                          !task->is_sampled && used.cpu > watch->poll_period;
        watch->losses.borrowed_time += rk_ledger_borrowed(task->ledger);
        rk_writer_end_thread(watch->writer, rk_task_id(task), time);
    }
    if (g_hash_table_lookup(watch->tasks, GINT_TO_POINTER(task->proc.tid)) == task)
        g_hash_table_remove(watch->tasks, GINT_TO_POINTER(task->proc.tid));
    g_ptr_array_remove(process->tasks, task);
    watch->endings++;
    rk_task_stop_hires_timer(task);
    rk_proc_thread_clear(&task->proc);
    g_clear_pointer(&task->marks, rk_thread_marks_free);
    rk_ledger_free(task->ledger);
    g_free(task);
    return used;
}
