// Follows the kernel's sideband records of threads, programs and mappings, and tells the watch of those that have no
// agent.
#include "collect/perf/state.h"
#include "collect/shared/syscall.h"

#include <sys/mman.h>

// A child that calls exec this soon after fork is recorded as one process, not two.
#define PROMPT_EXEC (20 * RK_MILLISECOND)

RkPerfThread *rk_perf_thread(const RkPerf *perf, pid_t tid)
{
    return g_hash_table_lookup(perf->threads, GINT_TO_POINTER(tid));
}

bool rk_perf_samples(const RkPerf *perf, pid_t tid)
{
    const RkPerfThread *thread = rk_perf_thread(perf, tid);
    return thread && thread->clock;
}

RkTask *rk_perf_task(const RkPerf *perf, pid_t pid, pid_t tid)
{
    RkTask *task = g_hash_table_lookup(perf->watch->tasks, GINT_TO_POINTER(tid));
    return task && task->process->pid == pid ? task : NULL;
}

static RkProcess *watched(const RkPerf *perf, pid_t pid)
{
    return g_hash_table_lookup(perf->watch->processes, GINT_TO_POINTER(pid));
}

static RkPerfProcess *add_process(RkPerf *perf, pid_t pid, const RkProcessMap *parent)
{
    RkPerfProcess *process = g_new(RkPerfProcess, 1);
    *process = (RkPerfProcess){
        .pid = pid, .map = rk_process_map_new(perf->watch->modules, pid, parent), .blocks = rk_data_blocks_new()};
    g_hash_table_insert(perf->processes, GINT_TO_POINTER(pid), process);
    return process;
}

RkPerfThread *rk_perf_add_thread(RkPerf *perf, pid_t pid, pid_t tid, RkEventSet *sideband, RkEventSet *clock)
{
    RkPerfProcess *process = g_hash_table_lookup(perf->processes, GINT_TO_POINTER(pid));
    if (!process)
        rk_process_map_read_proc((process = add_process(perf, pid, NULL))->map, tid);
    process->threads++;
    RkPerfThread *thread = g_new(RkPerfThread, 1);
    *thread = (RkPerfThread){tid, process, rk_event_set_ref(sideband), rk_event_set_ref(clock), 0};
    g_hash_table_insert(perf->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

void rk_perf_remove_thread(RkPerf *perf, RkPerfThread *thread)
{
    RkPerfProcess *process = thread->process;
    g_hash_table_remove(perf->threads, GINT_TO_POINTER(thread->tid));
    rk_event_set_unref(thread->sideband);
    rk_event_set_unref(thread->clock);
    g_free(thread);
    if (--process->threads > 0)
        return;
    g_hash_table_remove(perf->processes, GINT_TO_POINTER(process->pid));
    rk_process_map_free(process->map);
    rk_address_map_free(process->blocks);
    g_free(process);
}

static RkAgentOutcome outcome_after(const RkProcess *earlier)
{
    return earlier->outcome == RK_AGENT_LOADS || earlier->outcome == RK_AGENT_ATTACHED ? earlier->outcome
                                                                                       : RK_AGENT_NOT_PASSED_ON;
}

static void announce_child(RkPerf *perf, pid_t pid, const RkProcess *parent, int64_t time)
{
    RkProcess *old = watched(perf, pid);
    if (old && old->has_ended && old->birth < time - RK_SECOND) // its id has been used again
        rk_process_end(old, MAX(old->exit_time, old->last_active));
    else if (old)
        return;
    RkProcess *child = rk_process_new(perf->watch, pid, parent->pid, &(RkUsage){.time = time});
    rk_process_expect(child, parent->name, outcome_after(parent));
    child->is_counted = true; // until it runs a program of its own
}

static void read_fork(RkPerf *perf, const RkPerfThread *creator, const RkRingRecord *record)
{
    RkBytes body = record->body;
    RkPerfFork ids = rk_perf_read_fork(&body);
    pid_t pid = ids.pid, tid = ids.tid;
    int64_t time = record->time;
    bool is_process = pid != creator->process->pid;
    if (body.failed || rk_perf_thread(perf, tid) || (is_process && !perf->watch->options->follow) ||
        !rk_event_set_precedes(creator->sideband, time))
        return;
    RkProcess *parent = watched(perf, creator->process->pid);
    if (is_process && !g_hash_table_contains(perf->processes, GINT_TO_POINTER(pid)))
        add_process(perf, pid, creator->process->map)->merges_until =
            parent && parent->image ? INT64_MAX : time + PROMPT_EXEC;
    rk_perf_add_thread(perf, pid, tid, creator->sideband,
                       rk_event_set_precedes(creator->clock, time) ? creator->clock : NULL);
    if (parent && is_process)
        announce_child(perf, pid, parent, time);
    else if (parent && !g_hash_table_contains(perf->watch->tasks, GINT_TO_POINTER(tid)))
        rk_task_new(parent, tid, &(RkUsage){.time = time});

    RkTask *task = rk_perf_task(perf, pid, tid), *model = rk_perf_task(perf, creator->process->pid, creator->tid);
    if (task)
        rk_task_set_sampled(task, rk_perf_samples(perf, tid));
    if (task && model && !task->name[0] && !is_process)
        rk_task_rename(task, model->name);
}

static void read_exit(RkPerf *perf, RkPerfThread *thread, int64_t time)
{
    pid_t pid = thread->process->pid;
    RkTask *task = rk_perf_task(perf, pid, thread->tid);
    RkProcess *process = watched(perf, pid);
    if (process && !process->image && thread->process->threads == 1)
        process->exit_time = time;
    // The main thread's counters can still be read, and its end is that of the process.
    if (task && !task->has_agent && thread->tid != pid)
        rk_task_end(task, MAX(time, task->last_seen));
    rk_perf_remove_thread(perf, thread);
}

// The thread that called exec has taken the process's id, and is the only one left.
static void keep_one_thread(RkPerf *perf, RkPerfThread *thread)
{
    g_autoptr(GList) threads = thread->process->threads > 1 ? g_hash_table_get_values(perf->threads) : NULL;
    for (const GList *link = threads; link; link = link->next) {
        RkPerfThread *other = link->data;
        if (other == thread || other->process != thread->process)
            continue;
        thread->clock = thread->clock ?: rk_event_set_ref(other->clock);
        rk_perf_remove_thread(perf, other);
    }
}

static void read_exec(RkPerf *perf, RkPerfThread *thread, const char *name, int64_t time)
{
    keep_one_thread(perf, thread);
    RkPerfProcess *image = thread->process;
    bool merges = time < image->merges_until, is_launch = image->is_launched;
    rk_process_map_free(image->map);
    image->map = rk_process_map_new(perf->watch->modules, image->pid, NULL);
    rk_address_map_cut(image->blocks, 0, UINT64_MAX);
    image->merges_until = 0;
    image->is_launched = false;
    thread->ended_id = 0;

    RkProcess *process = watched(perf, image->pid);
    if (!process || is_launch)
        return;
    if (process->exec.path) {
        rk_process_replace(process, time);
        return;
    }
    // system and popen start a shell that only passes the agent on to the next, so nothing is missing from it.
    if (!process->image && process->outcome == RK_AGENT_LOADS && g_str_equal(process->name, "sh"))
        merges = process->is_counted = true;
    RkAgentOutcome outcome = perf->watch->options->follow ? outcome_after(process) : RK_AGENT_NOT_FOLLOWING;
    if (!merges || process->image || process->id >= 0) {
        outcome = process->image && perf->watch->options->follow ? RK_AGENT_OUT_OF_REACH : outcome;
        rk_process_expect(rk_process_replace(process, time), name, outcome);
    } else if (process->is_counted) { // else an agent has said what it runs
        process->is_counted = false;
        rk_process_expect(process, name, outcome);
    }
}

static void read_name(RkPerf *perf, RkPerfThread *thread, const RkRingRecord *record)
{
    RkBytes body = record->body;
    RkPerfComm comm = rk_perf_read_comm(&body);
    if (body.failed)
        return;
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
        read_exec(perf, thread, comm.name, record->time);
    RkTask *task = rk_perf_task(perf, comm.pid, comm.tid);
    if (task && !task->has_agent)
        rk_task_rename(task, comm.name);
}

static void read_mapping(const RkPerfThread *thread, const RkRingRecord *record)
{
    RkBytes body = record->body;
    RkPerfMmap made = rk_perf_read_mmap(&body, record->type, record->misc);
    if (body.failed)
        return;
    g_autofree char *path = g_strdup(!g_str_has_prefix(made.path, "//")                                ? made.path
                                     : rk_process_map_is_first_break(thread->process->map, made.start) ? "[heap]"
                                                                                                       : "");
    if (g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    rk_process_map_add(thread->process->map,
                       (RkRegion){made.start, made.end, made.inode ? made.offset : 0, made.inode, g_intern_string(path),
                                  .executable = made.protection & PROT_EXEC});
}

void rk_perf_read_sideband(RkPerf *perf, const RkRingRecord *record, RkEventSet *set)
{
    RkPerfThread *thread = rk_perf_thread(perf, record->tid);
    if (!thread && record->type != PERF_RECORD_EXIT && record->tid > 0)
        thread = rk_perf_add_thread(perf, record->pid, record->tid, set, NULL);
    if (!thread || thread->sideband != set)
        return;
    if (record->type == PERF_RECORD_FORK)
        read_fork(perf, thread, record);
    else if (record->type == PERF_RECORD_EXIT)
        read_exit(perf, thread, record->time);
    else if (record->type == PERF_RECORD_COMM)
        read_name(perf, thread, record);
    else if (record->type == PERF_RECORD_MMAP2)
        read_mapping(thread, record);
}
