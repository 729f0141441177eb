// Decides when each thread is polled, and notices what has ended.
#include "collect/watch/watch.h"

#include "collect/base/hires_timer.h"
#include "collect/shared/syscall.h"
#include "collect/watch/clock_path.h"

#include <sched.h>
#include <unistd.h>

// An idle thread is polled less often, so that many of them cost a few percent of one core, but never so seldom that
// the end of its sleep is blurred by more than a fraction of the sleep. Among very many the errors average out, and the
// fraction may be larger. So it may in a wrapped call, which reports its own end.
enum { FINEST_FRACTION = 16, COARSEST_FRACTION = 4, PEERS_TIMES_FRACTION = 2048 };
#define IDLE_INTERVAL_PER_THREAD (800 * RK_MICROSECOND)

#define RECENTLY (100 * RK_MILLISECOND)
#define LONG_AGO (5 * RK_SECOND)
#define LONGEST_EXEC RK_SECOND
#define SHORTEST_STAY (10 * RK_MILLISECOND)

RkWatch *rk_watch_new(const RkOptions *options, RkWriter *writer, RkChannel *channel)
{
    RkWatch *watch = RK_NEW((RkWatch){.options = options,
                                      .writer = writer,
                                      .channel = channel,
                                      .tagger = rk_tagger_new(writer),
                                      .wanted_samples = g_array_new(false, false, sizeof(pid_t)),
                                      .modules = rk_modules_new(writer, rk_channel_shared(channel)->agent_path),
                                      .poll_period = options->period ? MAX(options->period, RK_MILLISECOND) : RECENTLY,
                                      .kernel_tick = rk_kernel_tick(),
                                      .hires_timer_probe = -1,
                                      .processes = g_hash_table_new(NULL, NULL),
                                      .images = g_hash_table_new(NULL, NULL),
                                      .tasks = g_hash_table_new(NULL, NULL),
                                      .siblings = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                      .departed = g_hash_table_new(NULL, NULL),
                                      .strangers = g_hash_table_new(NULL, NULL)});
    rk_tracing_init(&watch->tracing, &(RkTracerContext){options, writer, watch->modules, rk_channel_shared(channel),
                                                        channel, watch->tagger, .watch = watch});
    rk_schedule_init(&watch->schedule, options, rk_channel_shared(channel));
    watch->walk = rk_remote_walk_new(watch->modules);
    return watch;
}

void rk_watch_free(RkWatch *watch)
{
    rk_tracing_finish(&watch->tracing);
    GHashTable *tables[] = {watch->processes, watch->images,   watch->tasks,
                            watch->siblings,  watch->departed, watch->strangers};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    rk_tagger_free(watch->tagger);
    g_array_unref(watch->wanted_samples);
    g_clear_pointer(&watch->boundaries, g_array_unref);
    if (watch->hires_timer_probe >= 0)
        close(watch->hires_timer_probe);
    rk_losses_clear(&watch->losses);
    rk_modules_free(watch->modules);
    rk_remote_walk_free(watch->walk);
    g_free(watch);
}

// `visit` may end the process that it is given, and start others.
static void for_each_process(RkWatch *watch, void (*visit)(RkProcess *, int64_t now), int64_t now)
{
    g_autoptr(GList) processes = g_hash_table_get_values(watch->processes);
    for (GList *link = processes; link; link = link->next)
        visit(link->data, now);
}

static int64_t midway(const RkTask *task)
{
    return task->last_seen + (task->gone_by - task->last_seen) / 2;
}

// When a process whose threads have all gone most likely ended.
static int64_t end_time(const RkProcess *process)
{
    int64_t last_seen = MAX(process->exit_time, process->last_active), gone_by = INT64_MAX;
    RK_EACH_POINTER (const RkTask, task, process->tasks) {
        last_seen = MAX(last_seen, task->last_seen);
        gone_by = MIN(gone_by, task->gone_by);
    }
    // One that was never seen has no known length.
    bool is_known = process->exit_time || last_seen == process->birth || gone_by == INT64_MAX;
    return is_known ? last_seen : MAX(last_seen, last_seen + (gone_by - last_seen) / 2);
}

static void check_exec(RkProcess *process, int64_t now)
{
    RkImageCheck check = rk_process_check_image(process);
    process->is_replaced =
        check == RK_IMAGE_REPLACED ||
        (check == RK_IMAGE_UNKNOWN && (process->exec.outcome == RK_AGENT_SETUID ||
                                       now - process->exec.usage.time > LONGEST_EXEC || !rk_proc_lives(process->pid)));
}

static void reap(RkProcess *process, int64_t now)
{
    RkWatch *watch = process->watch;
    if (process->is_replaced) {
        rk_process_replace(process, now);
        return;
    }
    // The root's parent tells exactly when it ended.
    if (process->exec.path || (process->has_ended && process->pid == watch->root_pid))
        return;
    if (process->has_ended) {
        rk_process_end(process, end_time(process));
        return;
    }
    if (!process->has_gone_tasks)
        return;
    process->has_gone_tasks = false;
    for (size_t i = process->tasks->len; i-- > 0;) {
        RkTask *task = process->tasks->pdata[i];
        if (!task->gone_by || task->proc.tid == process->pid)
            continue;
        // While a process ends, its threads go one by one. They all end with it.
        if (now - task->gone_by > RECENTLY)
            rk_task_end(task, process->exit_time ? MAX(process->exit_time, task->last_seen) : midway(task));
        else
            process->has_gone_tasks = true;
    }
}

void rk_watch_reap(RkWatch *watch)
{
    for_each_process(watch, reap, rk_now());
}

// Seen from its own CPU, a thread that blocks for microseconds has always woken again, and is queued behind us.
static void step_aside(RkTask *task, int64_t now)
{
    RkWatch *watch = task->process->watch;
    int cpu = sched_getcpu();
    cpu_set_t allowed;
    if (now < watch->next_move || !rk_ledger_misses_blocks_on(task->ledger, cpu) ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    watch->next_move = now + SHORTEST_STAY;
    cpu_set_t others = allowed;
    CPU_CLR(cpu, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

static void poll_task(RkTask *task, int64_t now)
{
    RkWatch *watch = task->process->watch;
    step_aside(task, now);
    rk_task_poll(task);
    // The main thread's end shows that of its process.
    int64_t peers = g_hash_table_size(task->proc.tid == task->process->pid ? watch->processes : watch->tasks);
    int64_t fraction = CLAMP(PEERS_TIMES_FRACTION / MAX(peers, 1), COARSEST_FRACTION, FINEST_FRACTION);
    if (task->call.time && task->proc.tid != task->process->pid && !watch->options->openmp)
        fraction = 1;
    int64_t cell = MIN((now - task->last_active) / fraction, peers * IDLE_INTERVAL_PER_THREAD);
    // A poll at a random point stands for its whole cell. Halving the gaps between polls would underrate a brief wait
    // that follows a long one.
    bool is_sparse = cell > watch->poll_period;
    task->cell_start = task->cell_end > now ? task->cell_end : is_sparse ? now : 0;
    task->cell_end = is_sparse ? task->cell_start + cell : 0;
    task->next_poll = task->cell_start + (is_sparse ? (int64_t)(g_random_double() * (double)cell) : 0);
}

static void poll_process(RkProcess *process, int64_t now, bool all)
{
    if (process->exec.path) {
        check_exec(process, now);
        return;
    }
    if (now < process->quiet_until || process->has_ended)
        return;
    rk_process_identify(process);
    bool any_lives = false;
    for (size_t i = 0; i < process->tasks->len; i++) {
        RkTask *task = process->tasks->pdata[i];
        if (!task->gone_by && (now >= task->next_poll || (all && now - task->last_seen > RECENTLY))) {
            poll_task(task, now);
            for (size_t other = 1; i == 0 && task->gone_by && other < process->tasks->len; other++)
                ((RkTask *)process->tasks->pdata[other])->next_poll = 0;
        }
        any_lives |= !task->gone_by;
    }
    process->has_ended = !any_lives && !rk_proc_lives(process->pid);
    if (!process->has_ended)
        rk_process_search(process, now);
}

static void poll_if_due(RkProcess *process, int64_t now)
{
    poll_process(process, now, false);
}

static void poll_all(RkProcess *process, int64_t now)
{
    poll_process(process, now, true);
}

void rk_watch_poll(RkWatch *watch, bool all)
{
    for_each_process(watch, all ? poll_all : poll_if_due, rk_now());
}

static int64_t earliest_end(const RkTask *task)
{
    return MAX(rk_ledger_earliest_end(task->ledger), MAX(task->process->exit_time, task->last_seen));
}

int64_t rk_watch_end_root(RkWatch *watch, int64_t time, int64_t lateness)
{
    RkProcess *process = g_hash_table_lookup(watch->processes, GINT_TO_POINTER(watch->root_pid));
    watch->root_pid = 0;
    if (!process)
        return time;
    if (process->exec.path)
        process = rk_process_replace(process, time);
    rk_process_reach_stage(process, RK_PROCESS_ZOMBIE, time);
    int64_t end = process->exit_time ? time - lateness : time;
    for (size_t i = 0; i < process->tasks->len; i++) {
        RkTask *task = process->tasks->pdata[i];
        if (task->proc.tid == process->pid)
            rk_task_poll(task);
        end = CLAMP(earliest_end(task), end, time);
    }
    // The kernel may free the memory in any thread. The one that called `exit` answers for that time.
    for (size_t i = process->tasks->len; process->exit_time && i-- > 0;) {
        RkTask *task = process->tasks->pdata[i];
        rk_task_end(task, task->exit_stack ? end : MIN(earliest_end(task), end));
    }
    rk_process_end(process, end);
    return end;
}

void rk_watch_start(RkWatch *watch, int64_t time)
{
    watch->origin = time;
    rk_schedule_start(&watch->schedule, watch->options, time);
    rk_writer_restart(watch->writer, time);
    if (watch->schedule.paused)
        rk_watch_set_paused(watch, 0, true);
}

void rk_watch_follow_schedule(RkWatch *watch, int64_t time)
{
    while (rk_schedule_next(&watch->schedule) <= time) {
        rk_schedule_take_next(&watch->schedule);
        rk_watch_set_paused(watch, watch->schedule.since, watch->schedule.paused);
    }
}

void rk_watch_end_hires_timers(RkWatch *watch)
{
    RkShared *shared = rk_channel_shared(watch->channel);
    if (shared->hires_timers != RK_HIRES_TIMERS_UNWANTED)
        return;
    GHashTableIter tasks;
    g_hash_table_iter_init(&tasks, watch->tasks);
    for (RkTask *task; g_hash_table_iter_next(&tasks, NULL, (void **)&task);)
        rk_task_stop_hires_timer(task);
    shared->hires_timers = RK_HIRES_TIMERS_OFF;
    if (watch->options->period < watch->kernel_tick)
        rk_writer_set_warning(watch->writer, "fine-timers",
                              "running threads were sampled only once a kernel tick after the program restricted its "
                              "signals or system calls");
}

static void settle(RkProcess *process, int64_t now)
{
    if (now < process->quiet_until)
        return;
    if (now - process->birth > LONGEST_EXEC || process->outcome != RK_AGENT_LOADS)
        rk_process_note_missing_agent(process);
    RK_EACH_POINTER (RkTask, task, process->tasks) {
        // A thread is named by itself, or by its creator soon after it starts.
        if (!task->gone_by && !process->exec.path && now - task->last_active < 2 * RK_SECOND)
            rk_task_refresh_name(task);
        rk_ledger_settle(task->ledger, now);
        RK_TELL_TRACERS(&process->watch->tracing, settle_thread, task);
    }
}

static gboolean is_long_ago(G_GNUC_UNUSED void *id, void *time, void *now)
{
    return *(int64_t *)now - (int64_t)GPOINTER_TO_SIZE(time) > LONG_AGO;
}

void rk_watch_settle(RkWatch *watch, int64_t horizon)
{
    int64_t now = rk_now();
    for_each_process(watch, settle, horizon);
    // The critical path needs each wait in its place.
    if (watch->options->period && !(watch->options->trace.kinds & RK_TRACE_WAKEUP) && !watch->options->job.ranks)
        rk_packet_budget_update(&watch->budget, watch->options->period, now);
    watch->losses.merging_grain = watch->budget.coarsest_grain;
    g_hash_table_foreach_remove(watch->departed, is_long_ago, &now);
    g_hash_table_foreach_remove(watch->strangers, is_long_ago, &now);
}

static void end_now(RkProcess *process, int64_t now)
{
    rk_process_reach_stage(process, RK_PROCESS_ABANDONED, now);
    rk_process_end(process, process->has_ended ? end_time(process) : now);
}

void rk_watch_end_all(RkWatch *watch)
{
    for_each_process(watch, end_now, rk_now());
}
