// One process image's life, as `collect` sees it.
#include "collect/shared/syscall.h"
#include "collect/watch/watch.h"

#include <unistd.h>

// How long a new program has to load its libraries and speak before it is polled from outside.
#define AGENT_PATIENCE (100 * RK_MILLISECOND)
#define EXEC_PATIENCE (2 * RK_MILLISECOND)

// How long a thread or child may be in /proc before its agent announces it.
#define STRANGER_PATIENCE (90 * RK_MILLISECOND)
#define SEARCH_PERIOD (100 * RK_MILLISECOND)

RkProcess *rk_process_new(RkWatch *watch, pid_t pid, pid_t parent_pid, const RkUsage *start)
{
    size_t tracers = watch->tracing.running->len;
    RkProcess *process = g_malloc(sizeof *process + tracers * sizeof *process->traced);
    *process = (RkProcess){.watch = watch,
                           .pid = pid,
                           .parent_pid = parent_pid,
                           .id = -1,
                           .birth = start->time,
                           .name = g_strdup(""),
                           .outcome = RK_AGENT_OUT_OF_REACH,
                           .tasks = g_ptr_array_new(),
                           .remote = rk_remote_new(pid),
                           .known_stacks = g_hash_table_new(NULL, NULL),
                           .last_active = start->time};
    for (size_t i = 0; i < tracers; i++)
        process->traced[i] = (RkTracedProcess){process, pid, .name = process->name};
    g_hash_table_insert(watch->processes, GINT_TO_POINTER(pid), process);
    rk_task_new(process, pid, start);
    return process;
}

// ThreadSanitizer starts one of these, past the C library, to name the frames in its reports.
static bool is_symbolizer(const RkProcess *process, const char *name)
{
    return (process->watch->options->trace.kinds & RK_TRACE_RACE) && !process->image &&
           (g_str_has_prefix(name, "llvm-symbolizer") || g_str_has_suffix(name, "addr2line"));
}

void rk_process_set_name(RkProcess *process, const char *name, const char *command_line)
{
    if (process->id >= 0)
        return;
    g_free(process->name);
    g_free(process->command_line);
    process->name = g_strdup(name);
    process->command_line = g_strdup(command_line);
    for (size_t i = 0; i < process->watch->tracing.running->len; i++)
        process->traced[i].name = process->name;
    const regex_t *pattern = process->watch->options->follow_pattern;
    process->is_left_out = process->outcome == RK_AGENT_NOT_FOLLOWING || is_symbolizer(process, name) ||
                           (!process->is_first && pattern && regexec(pattern, name, 0, NULL, 0) != 0);
}

void rk_process_expect(RkProcess *process, const char *path, RkAgentOutcome outcome)
{
    g_autofree char *name = g_path_get_basename(path);
    process->outcome = outcome;
    process->quiet_until = process->birth + (outcome == RK_AGENT_LOADS ? AGENT_PATIENCE : EXEC_PATIENCE);
    rk_process_set_name(process, name, NULL);
    if (outcome != RK_AGENT_LOADS && outcome != RK_AGENT_OTHER_MACHINE && rk_process_is_recorded(process))
        rk_watch_want_samples(process->watch, process->pid, process->pid);
}

uint32_t rk_process_id(RkProcess *process)
{
    if (process->id < 0) {
        RkProcessInfo info = {process->pid, process->parent_pid, process->name, process->command_line ?: process->name,
                              process->birth};
        process->id = rk_writer_add_process(process->watch->writer, &info);
        for (size_t i = 0; i < process->watch->tracing.running->len; i++)
            process->traced[i].id = process->id;
    }
    return process->id;
}

RkJit *rk_process_jit(RkProcess *process)
{
    return process->jit = process->jit ?: rk_jit_new(process->watch->modules, process->watch->writer, process->pid);
}

void rk_process_note_vm_lock(RkProcess *process, uint64_t address, RkObservation *observed)
{
    const RkVms *vms = rk_remote_vms(process->remote);
    if (!vms->count || observed->state != RK_STATE_USER_LOCK || observed->contended)
        return;
    RkVmWait wait = rk_modules_vm_wait(process->watch->modules, observed->stack);
    observed->contended = wait.kind == RK_VM_WAITS_FOR_LOCK || rk_vms_own_lock_at(vms, address).name;
    if (wait.kind == RK_VM_SLEEPS)
        observed->state = RK_STATE_SLEEP;
}

uint32_t rk_process_extend(RkProcess *process, uint32_t parent, RkModule *module, RkWalkFrame frame)
{
    RkWatch *watch = process->watch;
    if (module || !rk_frame_is_generated(frame))
        return rk_modules_extend(watch->modules, parent, module, frame);
    uint64_t address = rk_frame_address(frame);
    if ((module = rk_jit_original(rk_process_jit(process), &address)))
        return rk_modules_extend(watch->modules, parent, module, rk_frame(1, address));
    return rk_writer_stack(watch->writer, parent, rk_jit_site(process->jit, address));
}

void rk_process_reach_stage(RkProcess *process, RkProcessStage stage, int64_t time)
{
    RK_TELL_TRACERS(&process->watch->tracing, reach_stage, process, stage, time);
}

RkTask *rk_process_find_task(const RkProcess *process, pid_t tid)
{
    RkTask *task = g_hash_table_lookup(process->watch->tasks, GINT_TO_POINTER(tid));
    return task && task->process == process ? task : NULL;
}

// Ends the threads. Returns what the one with id `tid` had used.
static RkUsage end_tasks(RkProcess *process, int64_t time, pid_t tid)
{
    RkUsage used = {.time = time};
    while (process->tasks->len > 0) {
        RkTask *task = process->tasks->pdata[process->tasks->len - 1];
        bool is_chosen = task->proc.tid == tid;
        RkUsage ended = rk_task_end(task, time);
        if (is_chosen)
            used = ended;
    }
    return used;
}

// See rk_tracing_end_process for `heirs`.
static void free_process(RkProcess *process, int64_t time, void **heirs)
{
    RkWatch *watch = process->watch;
    watch->endings++;
    rk_tracing_end_process(&watch->tracing, process->traced, time, heirs);
    if (process->id >= 0)
        rk_writer_end_process(watch->writer, process->id, time);
    g_hash_table_remove(watch->processes, GINT_TO_POINTER(process->pid));
    g_hash_table_remove(watch->images, GSIZE_TO_POINTER(process->image));
    if (process->image)
        rk_channel_release(watch->channel, process->image);
    if (process->previous_image)
        rk_channel_release(watch->channel, process->previous_image);
    g_ptr_array_unref(process->tasks);
    g_hash_table_unref(process->known_stacks);
    g_clear_pointer(&process->boundaries, g_array_unref);
    rk_remote_free(process->remote);
    g_clear_pointer(&process->jit, rk_jit_finish);
    g_free(process->exec.path);
    g_free(process->command_line);
    g_free(process->name);
    g_free(process);
}

void rk_process_note_missing_agent(RkProcess *process)
{
    bool is_told = rk_process_is_recorded(process) || process->outcome == RK_AGENT_NOT_FOLLOWING;
    RkLosses *losses = &process->watch->losses;
    bool is_sampled = (process->is_sampled || !process->watch->options->period) && rk_process_is_recorded(process);
    if (!process->image && !process->is_counted && is_told)
        rk_losses_add_program(&(is_sampled ? losses->sampled_outside : losses->without_agent)[process->outcome],
                              process->name);
    process->was_missed |= !process->image && !process->is_counted;
    process->is_counted |= !process->image;
}

void rk_process_lose_agent(RkProcess *process)
{
    process->outcome = RK_AGENT_SANDBOXED;
    for (size_t i = 0; i < process->tasks->len; i++)
        ((RkTask *)process->tasks->pdata[i])->has_agent = false;
    if (rk_process_is_recorded(process))
        rk_losses_add_program(&process->watch->losses.without_agent[RK_AGENT_SANDBOXED], process->name);
}

void rk_process_end(RkProcess *process, int64_t time)
{
    rk_process_note_missing_agent(process);
    rk_process_note_gaps(process);
    g_hash_table_insert(process->watch->departed, GINT_TO_POINTER(process->pid), GSIZE_TO_POINTER(time));
    process->watch->last_end = MAX(process->watch->last_end, time);
    rk_process_reach_stage(process, RK_PROCESS_ENDS, time);
    end_tasks(process, time, 0);
    free_process(process, time, NULL);
}

void rk_process_forget(RkProcess *process)
{
    process->is_left_out = true;
    end_tasks(process, rk_now(), 0);
    free_process(process, rk_now(), NULL);
}

RkProcess *rk_process_replace(RkProcess *process, int64_t time)
{
    RkWatch *watch = process->watch;
    g_autofree char *path = g_steal_pointer(&process->exec.path);
    pid_t tid = path ? process->exec.tid : process->pid;
    RkTask *task = g_hash_table_lookup(watch->tasks, GINT_TO_POINTER(tid));
    if (path && task) {
        time = process->exec.usage.time;
        rk_ledger_finish(task->ledger, &process->exec.usage, 0);
    }
    rk_process_note_missing_agent(process);
    rk_process_note_gaps(process);
    rk_process_reach_stage(process, RK_PROCESS_EXECS, time);
    RkUsage used = end_tasks(process, time, tid);

    // Should the exec fail after all, the old agent must not find its slots given away.
    RkProcess old = *process;
    process->image = 0;
    g_hash_table_remove(watch->images, GSIZE_TO_POINTER(old.image));
    g_autofree void **heirs = g_new0(void *, watch->tracing.running->len);
    free_process(process, time, heirs);

    RkProcess *successor = rk_process_new(watch, old.pid, old.parent_pid, &used);
    successor->previous_image = old.image;
    for (size_t i = 0; i < watch->tracing.running->len; i++)
        successor->traced[i].state = heirs[i];
    if (path)
        rk_process_expect(successor, path, old.exec.outcome);
    else if (!watch->options->follow)
        successor->outcome = RK_AGENT_NOT_FOLLOWING;
    return successor;
}

RkImageCheck rk_process_check_image(const RkProcess *process)
{
    if (!process->image)
        return rk_remote_is_stale(process->remote) && rk_proc_has_program(process->pid) ? RK_IMAGE_REPLACED
                                                                                        : RK_IMAGE_UNKNOWN;
    int memory = rk_proc_open_memory(process->pid);
    if (memory < 0)
        return RK_IMAGE_UNKNOWN;
    uint64_t token = 0;
    ssize_t size = pread(memory, &token, sizeof token, (off_t)process->token_address);
    close(memory);
    if (size == 0) // its main thread has ended
        return RK_IMAGE_UNKNOWN;
    return token == rk_channel_shared(process->watch->channel)->token ? RK_IMAGE_SAME : RK_IMAGE_REPLACED;
}

void rk_process_identify(RkProcess *process)
{
    if (process->command_line || process->id >= 0)
        return;
    g_autofree char *command_line = rk_proc_command_line(process->pid);
    RkTask *first = process->tasks->len ? process->tasks->pdata[0] : NULL;
    if (first)
        rk_task_refresh_name(first);
    g_autofree char *name = g_strdup(process->name[0] || !first ? process->name : first->name);
    rk_process_set_name(process, name, command_line);
}

// Whether the thread is alive, and has been there too long for an agent to announce it. Sets when it started.
static bool is_stranger(RkProcess *finder, pid_t pid, pid_t tid, int64_t now, RkUsage *start)
{
    RkWatch *watch = finder->watch;
    if (g_hash_table_contains(watch->tasks, GINT_TO_POINTER(tid)))
        return false;
    int64_t first_seen = GPOINTER_TO_SIZE(g_hash_table_lookup(watch->strangers, GINT_TO_POINTER(tid)));
    if (!first_seen)
        g_hash_table_insert(watch->strangers, GINT_TO_POINTER(tid), GSIZE_TO_POINTER(first_seen = now));
    if (finder->image && now - first_seen < STRANGER_PATIENCE)
        return false;

    g_auto(RkProcThread) thread;
    RkSchedstat counters;
    RkStat stat;
    rk_proc_thread_init(&thread, pid, tid);
    if (rk_proc_stat(&thread, &stat) != 0 || stat.is_exiting || rk_stat_is_dead(&stat) ||
        rk_proc_schedstat(&thread, &counters) != 0)
        return false;
    int64_t coarse_birth = stat.birth + RK_SECOND / sysconf(_SC_CLK_TCK) / 2 - (rk_clock(CLOCK_BOOTTIME) - rk_now());
    *start = (RkUsage){.time = MIN(MAX(coarse_birth, finder->birth), rk_now() - counters.cpu - counters.wait)};
    return true;
}

static void search_threads(RkProcess *process, int64_t now)
{
    if (rk_proc_thread_count(process->pid) <= process->tasks->len)
        return;
    g_autoptr(GArray) tids = rk_proc_threads(process->pid);
    for (size_t i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        RkUsage start;
        if (tid != process->pid && is_stranger(process, process->pid, tid, now, &start))
            rk_task_new(process, tid, &start);
    }
}

static void search_children(RkProcess *process, const RkTask *task, int64_t now)
{
    g_autoptr(GArray) pids = rk_proc_children(process->pid, task->proc.tid);
    for (size_t i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i);
        RkUsage start;
        if (pid != getpid() && !g_hash_table_contains(process->watch->processes, GINT_TO_POINTER(pid)) &&
            is_stranger(process, pid, pid, now, &start))
            rk_process_new(process->watch, pid, process->pid, &start);
    }
}

void rk_process_search(RkProcess *process, int64_t now)
{
    int64_t recently = now - 3 * MAX(SEARCH_PERIOD, process->watch->poll_period);
    if (now < process->next_search || process->last_active < recently)
        return;
    process->next_search = now + (process->image ? SEARCH_PERIOD : SEARCH_PERIOD / 10);
    // An exec that bypassed the C library. What the old agent wrote last is read before anything is ended.
    process->is_replaced = rk_process_check_image(process) == RK_IMAGE_REPLACED;
    if (process->is_replaced)
        return;
    search_threads(process, now);
    for (size_t i = 0; process->watch->options->follow && i < process->tasks->len; i++) {
        const RkTask *task = process->tasks->pdata[i];
        if (task->last_active >= recently)
            search_children(process, task, now);
    }
}
