// One thread's record in the experiment.
#include "collect/fine_timer.h"
#include "collect/marks/edges.h"
#include "collect/marks/marks.h"
#include "collect/openmp/openmp.h"
#include "collect/perf/perf.h"
#include "collect/records.h"
#include "collect/snapshots/snapshots.h"
#include "collect/syscall.h"
#include "collect/watch/watch.h"

#include <unistd.h>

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

static uint32_t unseen_stack(void *owner)
{
    RkTask *task = owner;
    if (!rk_process_is_recorded(task->process))
        return 0;
    bool gets_samples = task->has_agent || task->is_sampled;
    uint32_t stack = rk_modules_extend_named(task->process->watch->modules, task->origin,
                                             gets_samples ? "<Unsampled>" : "<No-stack>");
    task->unsampled_stack = gets_samples ? stack : 0;
    return stack;
}

static void charge(void *owner, const RkPlace *place, int64_t time, int64_t nanoseconds)
{
    RkTask *task = owner;
    RkWatch *watch = task->process->watch;
    int64_t period = watch->options->period;
    if (!period || watch->schedule.paused || !rk_process_is_recorded(task->process))
        return;
    watch->tally.total_time += nanoseconds;
    if (place->state == RK_STATE_USER || place->state == RK_STATE_SYSTEM) {
        watch->tally.total_cpu += nanoseconds;
        watch->tally.unsampled_cpu += place->stack && place->stack == task->unsampled_stack ? nanoseconds : 0;
    }
    nanoseconds += task->uncharged_nanoseconds;
    task->uncharged_nanoseconds = nanoseconds % RK_MICROSECOND;
    if (nanoseconds < RK_MICROSECOND)
        return;
    RkPlace in_team;
    if (watch->openmp) {
        in_team = *place;
        rk_openmp_place(watch->openmp, &in_team, place->stack != task->unsampled_stack);
        place = &in_team;
    }
    RkClockPacket packet = {.time = time,
                            .seen = place->seen,
                            .thread = rk_task_id(task),
                            .stack = place->stack,
                            .cpu = place->cpu,
                            .state = place->state,
                            .contended = place->contended,
                            .syscall = place->syscall,
                            .microseconds = nanoseconds / RK_MICROSECOND,
                            .ticks = (nanoseconds + period / 2) / period};
    memcpy(packet.runtime_states, place->activity.states, sizeof packet.runtime_states);
    rk_task_add_clock(task, packet);
}

RkTask *rk_task_new(RkProcess *process, pid_t tid, const RkUsage *start)
{
    RkWatch *watch = process->watch;
    RkTask *task = g_new(RkTask, 1);
    *task = (RkTask){.process = process,
                     .id = -1,
                     .birth = start->time,
                     .fine_timer = -1,
                     .cpu_at_sample = start->cpu,
                     .sampled_system = start->system,
                     .system_at_look = start->cpu ? -1 : 0,
                     .last_seen = start->time,
                     .last_active = start->time,
                     .last_syscall = -1};
    rk_proc_thread_init(&task->proc, process->pid, tid);
    task->ledger = rk_ledger_new(&(RkLedgerSetup){watch->look_period, task, charge, unseen_stack}, start);
    rk_ledger_resume(task->ledger, watch->schedule.since);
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

void rk_task_stop_fine_timer(RkTask *task)
{
    if (task->fine_timer >= 0)
        close(task->fine_timer);
    task->fine_timer = -1;
}

// The signal kills a process that has no agent. An exec after the event is opened removes it, and the check finds
// one before.
static void start_fine_timer(RkTask *task)
{
    RkProcess *process = task->process;
    task->fine_timer = rk_fine_timer_open(task->proc.tid, process->watch->options->period);
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d", process->pid, task->proc.tid);
    if (task->fine_timer < 0 || access(path, F_OK) != 0 || rk_process_check_image(process) != RK_IMAGE_SAME ||
        !rk_fine_timer_start(task->fine_timer)) {
        rk_task_stop_fine_timer(task);
        task->fine_timer_refused = true;
    }
}

void rk_task_sample(RkTask *task, const RkSampleRecord *sample, uint32_t stack)
{
    RkPlace place = {.stack = stack, .cpu = sample->cpu, .seen = sample->usage.time, .activity = sample->activity};
    rk_ledger_sample(task->ledger, &sample->usage, &place, CLAMP(sample->ran_in, 0, RK_RAN_EITHER), sample->weight);
    task->cpu_at_sample = sample->usage.cpu;
    task->last_seen = MAX(task->last_seen, sample->usage.time);
    task->last_active = task->process->last_active = task->last_seen;
    task->next_look = 0;
    // Only now, so that idle threads cost nothing.
    if (rk_channel_shared(task->process->watch->channel)->fine_timers == RK_FINE_TIMERS_ON && task->fine_timer < 0 &&
        !task->fine_timer_refused && rk_process_is_recorded(task->process))
        start_fine_timer(task);
}

RkUsage rk_task_end(RkTask *task, int64_t time)
{
    RkProcess *process = task->process;
    RkWatch *watch = process->watch;
    time = MAX(time, task->birth);
    if (watch->reader)
        rk_record_reader_end_task(watch->reader, task, time);
    // Its counters went with it, so the samples must tell how long it ran after the last look.
    if (task->cpu_since_look)
        rk_ledger_final_counters(task->ledger,
                                 task->cpu_at_sample + CLAMP(time - task->last_seen, 0, task->cpu_since_look), 0);
    RkUsage used = rk_ledger_close(task->ledger, time);
    if (task->proc.tid != process->pid)
        rk_snapshots_end_thread(process, task->has_agent ? &used : NULL);
    rk_perf_end_task(watch->perf, task);
    if (rk_process_is_recorded(process)) {
        // libc's own helpers only ever wait, and then nothing is missing.
        watch->tally.stranger_threads += process->outcome == RK_AGENT_LOADS && process->image && !task->has_agent &&
                                         !task->is_sampled && used.cpu > watch->look_period;
        watch->tally.borrowed_time += rk_ledger_borrowed(task->ledger);
        rk_writer_end_thread(watch->writer, rk_task_id(task), time);
    }
    if (g_hash_table_lookup(watch->tasks, GINT_TO_POINTER(task->proc.tid)) == task)
        g_hash_table_remove(watch->tasks, GINT_TO_POINTER(task->proc.tid));
    g_ptr_array_remove(process->tasks, task);
    watch->endings++;
    rk_task_stop_fine_timer(task);
    rk_proc_thread_clear(&task->proc);
    g_clear_pointer(&task->marks, rk_thread_marks_free);
    rk_ledger_free(task->ledger);
    g_free(task);
    return used;
}
