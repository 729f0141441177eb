// Looks at one thread from outside: is it running, and if not, why and where is it blocked?
#include "collect/perf/perf.h"
#include "collect/syscall.h"
#include "collect/watch/blocked.h"
#include "collect/watch/watch.h"

#include <errno.h>
#include <xxhash.h>

// A thread that uses this much without a sample has the signal blocked, and the perf event's would pile up.
#define LONGEST_SILENCE (RK_SECOND / 4)

// How long an agent that is on its way may take before perf events stand in for it.
#define LATEST_AGENT RK_SECOND

#define STAT_RESOLUTION (10 * RK_MILLISECOND)

enum { MAX_KNOWN_STACKS = 1 << 16, MOST_RETAKES = 16 };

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
        rk_tally_add_program(&process->watch->tally.unreadable, process->name);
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
        rk_tally_add_stack(&watch->tally, stack->frames, stack->depth);
        return sound;
    }
    watch->tally.stacks++;
    if (g_hash_table_lookup_extended(known, by_frames, NULL, &found) ||
        g_hash_table_lookup_extended(known, by_spot, NULL, &found))
        return GPOINTER_TO_UINT(found);
    watch->tally.moved_stacks++;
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

static bool is_stopped(const RkStat *stat)
{
    return stat->state == 'T' || stat->state == 't';
}

// Sets the task's place. False if the thread turns out to have ended.
static bool examine_block(RkTask *task, RkSyscallState *state, RkSchedstat *counters)
{
    RkProcess *process = task->process;
    Walked walked = {.walk = process->watch->walk};
    bool wanted = rk_process_is_recorded(process) && process->watch->options->period;
    bool has_stack = wanted && rk_remote_snapshot(walked.walk, process->remote, task->proc.tid, state);
    bool moved = has_moved(task, counters);
    if (has_stack && moved && !g_hash_table_contains(process->known_stacks, spot_key(state)))
        moved = !retake_snapshot(task, state, counters);
    if (has_stack)
        walked.stack = rk_remote_walk(walked.walk, task->blocked_since);
    if (walked.stack.read_more && !moved)
        moved = has_moved(task, &(RkSchedstat){.slices = counters->slices});
    RkStat stat;
    if (rk_proc_stat(&task->proc, &stat) != 0 || rk_stat_is_dead(&stat))
        return false;
    rk_task_rename(task, stat.name);

    // After a stop, a timed wait goes on under another number, with its arguments still in place.
    if (state->number == SYS_restart_syscall && task->last_syscall >= 0)
        state->number = task->last_syscall;
    task->last_syscall = state->number;
    task->walk_again = walked.stack.worth_retry || moved;
    task->place = (RkPlace){.state = RK_STATE_STOPPED, .syscall = -1, .cpu = stat.cpu};
    if (!is_stopped(&stat) || moved)
        rk_classify_block(state, frame_symbol, &walked, &task->place);
    // An ending process may block after its memory has gone.
    if (stat.is_exiting && task->exit_stack)
        task->place.stack = task->exit_stack;
    else
        task->place.stack = has_stack ? choose_stack(task, state, &walked.stack, moved) : no_stack(task);
    return true;
}

typedef enum { FOUND_RUNNING, FOUND_BLOCKED, FOUND_GONE, FOUND_NOTHING } Finding;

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
    task->place =
        (RkPlace){no_stack(task), is_stopped(&stat) ? RK_STATE_STOPPED : RK_STATE_SLEEP, false, -1, .cpu = stat.cpu};
    return FOUND_BLOCKED;
}

static Finding examine(RkTask *task, int64_t now, RkSchedstat *counters)
{
    RkSyscallState state;
    int error = rk_proc_schedstat(&task->proc, counters);
    if (error)
        return means_gone(error) ? FOUND_GONE : FOUND_NOTHING;
    if (rk_proc_syscall(&task->proc, &state) != 0 || (!state.running && state.pc == 0))
        return examine_state_alone(task);
    if (state.running)
        return FOUND_RUNNING;
    bool unmoved = task->is_blocked && memcmp(counters, &task->counters, sizeof *counters) == 0;
    if (!unmoved)
        task->blocked_since = now;
    return (unmoved && !task->walk_again) || examine_block(task, &state, counters) ? FOUND_BLOCKED : FOUND_GONE;
}

static bool may_get_agent(const RkTask *task, int64_t now, const RkSchedstat *counters)
{
    const RkProcess *process = task->process;
    // The loader's work counts as the main thread's, before the agent announces its process and then itself.
    bool is_new_thread = process->image && task->proc.tid != process->pid;
    return process->outcome == RK_AGENT_LOADS &&
           (is_new_thread ? counters->cpu < process->watch->look_period : now - task->birth < LATEST_AGENT);
}

static void ask_for_samples(RkTask *task, int64_t now, const RkSchedstat *counters)
{
    RkProcess *process = task->process;
    if (task->is_sampled || task->has_asked || may_get_agent(task, now, counters) ||
        process->outcome == RK_AGENT_OTHER_MACHINE || !rk_process_is_recorded(process))
        return;
    task->has_asked = true;
    rk_perf_want(process->watch->perf, process->pid, task->proc.tid);
}

// Where perf events may not sample the kernel, nothing says which functions the time there was for.
static void cover_system_time(RkTask *task, const RkStat *stat, int64_t time)
{
    RkWatch *watch = task->process->watch;
    if (task->system_at_look >= 0 && stat->system > task->system_at_look && !rk_perf_sees_kernel(watch->perf)) {
        RkPlace place = {.stack = rk_modules_extend_named(watch->modules, 0, "<Kernel>"), .cpu = stat->cpu};
        rk_ledger_add_sample(task->ledger, time, &place, RK_RAN_KERNEL, stat->system - task->system_at_look);
        watch->tally.unseen_kernel_time += watch->schedule.paused ? 0 : stat->system - task->system_at_look;
    }
}

// With no agent to report the counters, they are read here. Without perf events either, they are all there is.
static void sample_from_outside(RkTask *task, int64_t now, const RkSchedstat *counters)
{
    RkStat stat;
    task->cpu_since_look = 0;
    if (counters->cpu <= task->cpu_at_sample || rk_proc_stat(&task->proc, &stat) != 0)
        return;
    // /proc rounds down to hundredths of a second, and the samples tell the rest.
    int64_t system = rk_stat_system_part(&stat, counters->cpu);
    task->sampled_system = CLAMP(task->sampled_system, system, MIN(system + STAT_RESOLUTION, counters->cpu));
    // The counter lags on a running thread. A change in `blocks` keeps that lag from counting as stolen time.
    RkUsage usage = {.time = MAX(now - task->process->watch->kernel_tick, task->birth),
                     .cpu = counters->cpu,
                     .system = task->sampled_system,
                     .wait = -1,
                     .blocks = now};
    rk_ledger_note_usage(task->ledger, &usage);
    if (task->is_sampled)
        cover_system_time(task, &stat, usage.time);
    else
        rk_ledger_add_sample(
            task->ledger, usage.time,
            &(RkPlace){.stack = stand_in(task, may_get_agent(task, now, counters) ? "<Startup>" : "<No-stack>"),
                       .cpu = stat.cpu},
            RK_RAN_EITHER, counters->cpu - task->cpu_at_sample);
    task->system_at_look = stat.system;
    task->cpu_at_sample = counters->cpu;
    rk_task_rename(task, stat.name);
}

void rk_task_look(RkTask *task)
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
    } else if (counters.cpu - task->cpu_at_sample > LONGEST_SILENCE) {
        rk_task_stop_fine_timer(task);
    }
    task->is_blocked = finding == FOUND_BLOCKED;
    task->place.seen = now;
    task->place.activity = task->has_agent
                               ? rk_slot_activity(rk_channel_shared(task->process->watch->channel), task->slot)
                               : (RkActivity){0};
    rk_ledger_look(task->ledger, &(RkLook){now, counters.cpu, counters.wait, counters.slices,
                                           task->is_blocked ? &task->place : NULL, task->place.activity});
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
