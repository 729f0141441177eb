// Polls one thread through /proc: is it running, and if not, why and where is it blocked?
#include "collect/shared/syscall.h"
#include "collect/watch/blocked.h"
#include "collect/watch/watch.h"

#include <errno.h>
#include <xxhash.h>

// How long an agent that is on its way may take before perf events stand in for it.
#define LATEST_AGENT RK_SECOND

// Less queued time is not worth a reading of /proc/PID/status, which tells whom to charge.
#define NOTABLE_QUEUEING (200 * RK_MICROSECOND)

#define STAT_RESOLUTION (10 * RK_MILLISECOND)

enum { MAX_KNOWN_STACKS = 1 << 16, MOST_RETAKES = 16, LIBC_FRAMES = 8 };

typedef struct {
    RkRemoteWalk *walk;
    RkRemoteStack stack;
} Walked;

static const char *frame_symbol(void *data, size_t depth)
{
    Walked *walked = data;
    if (depth >= walked->stack.depth)
        return NULL;
    RkWalkFrame frame = walked->stack.frames[walked->stack.depth - 1 - depth];
    RkModule *module = rk_remote_module(walked->walk, frame);
    return (module ? rk_module_symbol(module, rk_frame_address(frame)) : NULL) ?: "";
}

static uint32_t intern(RkProcess *process, const RkWalkFrame *frames, size_t depth)
{
    uint32_t stack = 0;
    for (size_t i = 0; i < depth; i++)
        stack = rk_process_extend(process, stack, rk_remote_module(process->watch->walk, frames[i]), frames[i]);
    return stack;
}

static uint32_t stand_in(RkTask *task, const char *name)
{
    RkProcess *process = task->process;
    return rk_process_is_recorded(process) ? rk_modules_extend_named(process->watch->modules, task->origin, name) : 0;
}

static uint32_t no_stack(RkTask *task)
{
    return stand_in(task, "<No-stack>");
}

static void note_unreadable(RkProcess *process)
{
    if (!process->is_unreadable && rk_process_is_recorded(process))
        rk_losses_add_program(&process->watch->losses.unreadable, process->name);
    process->is_unreadable = true;
}

static void *known_stack_key(uint64_t seed, const void *bytes, size_t size)
{
    return GSIZE_TO_POINTER(XXH3_64bits_withSeed(bytes, size, seed));
}

static void *spot_key(const RkSyscallState *state)
{
    return known_stack_key(state->sp, &state->pc, sizeof state->pc);
}

// A stack that was read while the thread moved may be torn. It is believed if a sound walk once gave the same frames;
// otherwise the last sound one from the same stack pointer and instruction stands in.
static uint32_t choose_stack(RkTask *task, const RkSyscallState *state, const RkRemoteStack *stack, bool moved)
{
    RkWatch *watch = task->process->watch;
    GHashTable *known = task->process->known_stacks;
    void *by_spot = spot_key(state);
    void *by_frames = known_stack_key(state->pc, stack->frames, stack->depth * sizeof *stack->frames), *found;
    if (!moved) {
        uint32_t sound = intern(task->process, stack->frames, stack->depth);
        if (g_hash_table_size(known) > MAX_KNOWN_STACKS)
            g_hash_table_remove_all(known);
        g_hash_table_insert(known, by_spot, GUINT_TO_POINTER(sound));
        g_hash_table_insert(known, by_frames, GUINT_TO_POINTER(sound));
        rk_losses_add_stack(&watch->losses, stack->frames, stack->depth);
        return sound;
    }
    watch->losses.stacks++;
    if (g_hash_table_lookup_extended(known, by_frames, NULL, &found) ||
        (!stack->is_mixed && g_hash_table_lookup_extended(known, by_spot, NULL, &found)))
        return GPOINTER_TO_UINT(found);
    watch->losses.moved_stacks++;
    return intern(task->process, (RkWalkFrame[]){RK_FRAME_UNWIND_FAILED, stack->frames[stack->depth - 1]}, 2);
}

// Reads the counters again, and says whether the thread has had a CPU since they were last read.
static bool has_moved(RkTask *task, RkSchedstat *counters)
{
    int64_t slices = counters->slices;
    return rk_proc_schedstat(&task->proc, counters) != 0 || counters->slices != slices;
}

// A brief block is over before a first, slow reading is done. A thread often blocks there again at once, and then a
// quicker one may succeed. Returns whether it did.
static bool retake_snapshot(RkTask *task, RkSyscallState *state, RkSchedstat *counters)
{
    RkProcess *process = task->process;
    for (int i = 0; i < MOST_RETAKES; i++) {
        RkSyscallState again;
        if (rk_proc_syscall(&task->proc, &again) != 0)
            return false;
        bool is_there = !again.running && again.sp == state->sp && again.pc == state->pc;
        if (is_there && !rk_remote_snapshot(process->watch->walk, process->remote, task->proc.tid, &again))
            return false;
        if (!has_moved(task, counters) && is_there) {
            *state = again;
            return true;
        }
    }
    return false;
}

typedef enum { FOUND_RUNNING, FOUND_BLOCKED, FOUND_GONE, FOUND_NOTHING } Finding;

static RkOpenCall open_call(const RkTask *task)
{
    return task->has_agent ? task->slot->call : (RkOpenCall){0};
}

// Such a call is left to its wrapper. The polls of a longer one put it into each commit, and see a stop or a kill.
static bool is_young(const RkTask *task, const RkOpenCall *call, int64_t now)
{
    return call->start && now - call->start < task->process->watch->poll_period;
}

static RkUsage start_of_call(const RkTask *task, const RkOpenCall *call)
{
    return (RkUsage){call->start, call->cpu, .system = -1, .wait = -1, .blocks = -1, .spent = task->slot->spent};
}

// How many frames lie within the agent's innermost, or LIBC_FRAMES if it has none so near the top.
static size_t frames_within_agent(const Walked *walked)
{
    const RkRemoteStack *stack = &walked->stack;
    for (size_t count = 0; count < MIN(stack->depth, LIBC_FRAMES); count++)
        if (rk_module_is_agent(rk_remote_module(walked->walk, stack->frames[stack->depth - 1 - count])))
            return count;
    return LIBC_FRAMES;
}

// The stack ends in the function that the program called, as it will in the wrapper's own report.
static uint32_t stack_of_call(RkTask *task, const Walked *walked, const RkOpenCall *call)
{
    RkProcess *process = task->process;
    RkWalkFrame function = rk_remote_frame(walked->walk, call->function);
    size_t depth = walked->stack.depth - frames_within_agent(walked);
    rk_losses_add_stack(&process->watch->losses, walked->stack.frames, depth);
    return rk_process_extend(process, intern(process, walked->stack.frames, depth),
                             rk_remote_module(walked->walk, function), function);
}

// Sets `task->observed`.
static Finding examine_block(RkTask *task, RkSyscallState *state, RkSchedstat *counters)
{
    RkProcess *process = task->process;
    Walked walked = {.walk = process->watch->walk};
    RkOpenCall call = open_call(task);
    bool is_in_call = rk_is_near_call(&call, state->sp);
    if (is_in_call && is_young(task, &call, task->blocked_since))
        return FOUND_RUNNING;
    task->call = is_in_call ? start_of_call(task, &call) : (RkUsage){0};
    bool wanted = rk_process_is_recorded(process) && process->watch->options->period;
    bool has_stack = wanted && rk_remote_snapshot(walked.walk, process->remote, task->proc.tid, state);
    bool moved = has_moved(task, counters);
    if (moved && (is_in_call || open_call(task).start != call.start))
        return FOUND_RUNNING;
    if (has_stack && moved && !g_hash_table_contains(process->known_stacks, spot_key(state)))
        moved = !retake_snapshot(task, state, counters);
    if (has_stack)
        walked.stack = rk_remote_walk(walked.walk, task->blocked_since, is_in_call ? call.frame : 0);
    if (walked.stack.read_more && !moved)
        moved = has_moved(task, &(RkSchedstat){.slices = counters->slices});
    if (moved && is_in_call && walked.stack.is_mixed)
        return FOUND_RUNNING;
    RkStat stat;
    if (rk_proc_stat(&task->proc, &stat) != 0 || rk_stat_is_dead(&stat))
        return FOUND_GONE;
    rk_task_rename(task, stat.name);
    size_t within_agent = frames_within_agent(&walked);
    if (within_agent == 0 && state->number == SYS_nanosleep) // a stall, which the agent sums itself
        return FOUND_RUNNING;
    if (has_stack && within_agent == LIBC_FRAMES)
        task->call.time = 0;

    // After a stop, a timed wait goes on under another number, with its arguments still in place.
    if (state->number == SYS_restart_syscall && task->last_syscall >= 0)
        state->number = task->last_syscall;
    task->last_syscall = state->number;
    task->walk_again = walked.stack.worth_retry || moved;
    task->observed = (RkObservation){.state = RK_STATE_STOPPED, .syscall = -1, .cpu = stat.cpu};
    if (!rk_stat_is_stopped(&stat) || moved)
        rk_classify_block(state, frame_symbol, &walked, &task->observed);
    // An ending process may block after its memory has gone.
    if (stat.is_exiting && task->exit_stack)
        task->observed.stack = task->exit_stack;
    else if (!has_stack)
        task->observed.stack = no_stack(task);
    else
        task->observed.stack =
            task->call.time ? stack_of_call(task, &walked, &call) : choose_stack(task, state, &walked.stack, moved);
    rk_process_note_vm_lock(process, state->arguments[0], &task->observed);
    if (has_stack && !moved)
        rk_task_set_vm_name(task, walked.stack.thread_name);
    return FOUND_BLOCKED;
}

static bool means_gone(int error)
{
    return error == ESRCH || error == ENOENT;
}

// For a process that denies ptrace access.
static Finding examine_state_alone(RkTask *task)
{
    RkStat stat;
    int error = rk_proc_stat(&task->proc, &stat);
    if (error)
        return means_gone(error) ? FOUND_GONE : FOUND_NOTHING;
    if (rk_stat_is_dead(&stat))
        return FOUND_GONE;
    // A process that is ending has no memory left, and denies access for that reason.
    if (stat.state == 'R' || stat.is_exiting)
        return FOUND_RUNNING;
    note_unreadable(task->process);
    RkOpenCall call = open_call(task);
    task->call = call.start ? start_of_call(task, &call) : (RkUsage){0};
    task->observed = (RkObservation){no_stack(task), rk_stat_is_stopped(&stat) ? RK_STATE_STOPPED : RK_STATE_SLEEP,
                                     false, -1, .cpu = stat.cpu};
    return FOUND_BLOCKED;
}

static Finding examine(RkTask *task, int64_t now, RkSchedstat *counters)
{
    RkSyscallState state;
    int error = rk_proc_schedstat(&task->proc, counters);
    if (error)
        return means_gone(error) ? FOUND_GONE : FOUND_NOTHING;
    RkOpenCall call = open_call(task);
    if (is_young(task, &call, now))
        return FOUND_RUNNING;
    if (rk_proc_syscall(&task->proc, &state) != 0 || (!state.running && state.pc == 0))
        return examine_state_alone(task);
    if (state.running)
        return FOUND_RUNNING;
    bool unmoved = task->is_blocked && memcmp(counters, &task->counters, sizeof *counters) == 0;
    if (!unmoved)
        task->blocked_since = now;
    return unmoved && !task->walk_again ? FOUND_BLOCKED : examine_block(task, &state, counters);
}

static bool may_get_agent(const RkTask *task, int64_t now, const RkSchedstat *counters)
{
    const RkProcess *process = task->process;
    // The loader's work counts as the main thread's, before the agent announces its process and then itself.
    bool is_new_thread = process->image && task->proc.tid != process->pid;
    return process->outcome == RK_AGENT_LOADS &&
           (is_new_thread ? counters->cpu < process->watch->poll_period : now - task->birth < LATEST_AGENT);
}

static void ask_for_samples(RkTask *task, int64_t now, const RkSchedstat *counters)
{
    RkProcess *process = task->process;
    if (task->is_sampled || task->has_asked || may_get_agent(task, now, counters) ||
        process->outcome == RK_AGENT_OTHER_MACHINE || !rk_process_is_recorded(process))
        return;
    task->has_asked = true;
    rk_watch_want_samples(process->watch, process->pid, task->proc.tid);
}

// Where perf events may not sample the kernel, nothing says which functions the time there was for.
static void cover_system_time(RkTask *task, const RkStat *stat, int64_t time)
{
    RkWatch *watch = task->process->watch;
    if (task->system_at_poll >= 0 && stat->system > task->system_at_poll && !watch->samples_see_kernel) {
        RkObservation observed = {.stack = rk_modules_extend_named(watch->modules, 0, "<Kernel>"), .cpu = stat->cpu};
        rk_ledger_add_sample(task->ledger, &(RkThreadSample){RK_POOL_CODE, time, stat->system - task->system_at_poll,
                                                             observed, RK_RAN_KERNEL});
        watch->losses.unseen_kernel_time += watch->schedule.paused ? 0 : stat->system - task->system_at_poll;
    }
}

// With no agent to report the counters, they are read here. Without perf events either, they are all there is.
static void sample_from_outside(RkTask *task, int64_t now, const RkSchedstat *counters)
{
    RkStat stat;
    task->cpu_since_poll = 0;
    if (counters->cpu <= task->cpu_at_sample || rk_proc_stat(&task->proc, &stat) != 0)
        return;
    // /proc rounds down to hundredths of a second, and the samples tell the rest.
    int64_t system = rk_stat_system_part(&stat, counters->cpu);
    task->sampled_system = CLAMP(task->sampled_system, system, MIN(system + STAT_RESOLUTION, counters->cpu));
    int64_t time = MAX(now - task->process->watch->kernel_tick, task->birth);
    if (task->is_sampled) {
        cover_system_time(task, &stat, time);
    } else {
        RkObservation observed = {stand_in(task, may_get_agent(task, now, counters) ? "<Startup>" : "<No-stack>"),
                                  .cpu = stat.cpu};
        rk_ledger_add_sample(task->ledger, &(RkThreadSample){RK_POOL_CODE, time, counters->cpu - task->cpu_at_sample,
                                                             observed, RK_RAN_EITHER});
    }
    task->system_at_poll = stat.system;
    task->cpu_at_sample = counters->cpu;
    rk_task_rename(task, stat.name);
}

static void add_to_ledger(RkTask *task, int64_t now, const RkSchedstat *counters)
{
    RkPoll poll = {.usage = {now, counters->cpu, .system = -1, counters->wait, .blocks = -1},
                   .slices = counters->slices,
                   .since = task->cell_start,
                   .blocked = task->is_blocked ? &task->observed : NULL,
                   .call = task->call.time ? &task->call : NULL};
    if (task->has_agent) {
        poll.usage.spent = task->call.time ? task->call.spent : task->slot->spent;
    } else {
        poll.lag = task->process->watch->kernel_tick; // the kernel adds to a running thread's counter only then
        poll.usage.system = task->sampled_system;
        if (counters->wait - task->counters.wait > NOTABLE_QUEUEING)
            rk_proc_switches(&task->proc, &poll.usage.blocks, &poll.usage.preemptions);
    }
    rk_ledger_add_poll(task->ledger, &poll);
}

void rk_task_poll(RkTask *task)
{
    RkSchedstat counters = task->counters;
    int64_t now = rk_now();
    Finding finding = examine(task, now, &counters);
    if (finding == FOUND_NOTHING)
        return;
    if (finding == FOUND_GONE) {
        // A zombie still has its counters.
        if (rk_proc_schedstat(&task->proc, &counters) == 0) {
            if (!task->has_agent)
                sample_from_outside(task, task->last_seen, &counters);
            rk_ledger_final_counters(task->ledger, counters.cpu, counters.wait);
        }
        task->gone_by = now;
        task->process->has_gone_tasks = true;
        return;
    }
    if (!task->has_agent) {
        sample_from_outside(task, now, &counters);
        ask_for_samples(task, now, &counters);
    } else {
        rk_task_judge_hires_timer(task, &counters);
    }
    task->is_blocked = finding == FOUND_BLOCKED;
    task->call.time = task->is_blocked && task->has_agent ? task->call.time : 0;
    task->observed.seen = now;
    task->observed.activity = task->has_agent
                                  ? rk_slot_activity(rk_channel_shared(task->process->watch->channel), task->slot)
                                  : (RkActivity){0};
    add_to_ledger(task, now, &counters);
    if (!task->is_blocked || counters.slices != task->counters.slices)
        task->last_active = task->process->last_active = now;
    task->counters = counters;
    task->last_seen = now;
}

void rk_task_refresh_name(RkTask *task)
{
    RkStat stat;
    if (rk_proc_stat(&task->proc, &stat) == 0)
        rk_task_rename(task, stat.name);
}
