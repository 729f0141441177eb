// Gives each sample its stack, and hands it to the thread's ledger or to a counter.
#include "collect/perf/state.h"
#include "collect/shared/syscall.h"
#include "collect/watch/clock_path.h"

static bool is_in_kernel(const RkRingRecord *sample)
{
    return (sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

static uint32_t user_stack(RkPerf *perf, RkProcess *process, RkUserStack walked, const RkRingRecord *sample)
{
    RkWatch *watch = perf->watch;
    if (walked.depth == 0)
        return rk_modules_extend_named(watch->modules, 0, "<No-stack>");
    // Within exec, the registers are still those of the old program.
    if (is_in_kernel(sample) && walked.depth == 2 && !rk_frame_object(walked.frames[1]) &&
        walked.frames[0] == RK_FRAME_UNWIND_FAILED)
        return rk_modules_extend_named(watch->modules, 0, "<Startup>");
    rk_losses_add_stack(&watch->losses, walked.frames, walked.depth);
    uint32_t stack = 0;
    for (size_t i = 0; i < walked.depth; i++)
        stack = rk_process_extend(process, stack, walked.modules[rk_frame_object(walked.frames[i])], walked.frames[i]);
    return stack;
}

static uint32_t with_kernel(RkPerf *perf, uint32_t stack, const RkRingRecord *sample)
{
    RkBytes chain = rk_perf_chain_part(sample->chain, PERF_CONTEXT_KERNEL);
    size_t length = rk_bytes_left(chain) / sizeof(uint64_t);
    if (length && !perf->kernel)
        perf->kernel = rk_kernel_new(perf->watch->modules, perf->watch->writer);
    return length ? rk_kernel_extend(perf->kernel, stack, (const uint64_t *)chain.at, length) : stack;
}

static void write_overflow(RkPerf *perf, RkTask *task, uint32_t thread, const RkOverflow *overflow)
{
    if (task && !rk_process_is_recorded(task->process))
        return;
    if (task)
        thread = rk_task_id(task);
    if (overflow->role != RK_ROLE_CLOCK) {
        rk_counts_write(perf->counts, thread, overflow);
        return;
    }
    rk_tagger_add_clock(perf->watch->tagger,
                        &(RkClockPacket){.time = overflow->time,
                                         .thread = thread,
                                         .stack = overflow->stack,
                                         .cpu = g_array_index(perf->cpus, RkCpu, overflow->cpu).number,
                                         .state = RK_STATE_KERNEL_CPU,
                                         .syscall = -1,
                                         .microseconds = overflow->weight / RK_MICROSECOND,
                                         .ticks = 1},
                        overflow->time);
}

void rk_perf_flush_task(void *tracer, RkTask *task)
{
    RkPerf *perf = tracer;
    g_autoptr(GArray) held = g_steal_pointer(&task->tracer_states[perf->index]);
    for (size_t i = 0; held && i < held->len; i++)
        write_overflow(perf, task, 0, &g_array_index(held, RkOverflow, i));
}

// The first packet fixes the name of its process, which a new one has yet to tell.
static void deliver(RkPerf *perf, RkTask *task, const RkPerfThread *thread, const RkOverflow *overflow)
{
    if (task && task->id < 0 && !task->process->image) {
        void **held = &task->tracer_states[perf->index];
        *held = *held ?: g_array_new(false, false, sizeof *overflow);
        g_array_append_vals(*held, overflow, 1);
    } else {
        write_overflow(perf, task, thread->ended_id, overflow);
    }
}

static void read_tick(RkPerf *perf, RkPerfThread *thread, RkTask *task, const RkRingRecord *sample)
{
    if (task && task->has_agent) { // which was slow to start
        rk_event_set_unref(g_steal_pointer(&thread->clock));
        task->is_sampled = false;
    }
    if (!task || !task->is_sampled)
        return;
    RkObservation observed = {.cpu = g_array_index(perf->cpus, RkCpu, sample->cpu).number, .seen = sample->time};
    int64_t period = perf->clock_period;
    if (rk_process_is_recorded(task->process) && !perf->watch->schedule.paused) {
        RkUserStack walked = rk_user_stack_walk(perf->walk, thread->process->map, task->process->remote, sample);
        rk_task_set_vm_name(task, walked.thread_name);
        observed.user_stack = user_stack(perf, task->process, walked, sample);
        observed.stack = with_kernel(perf, observed.user_stack, sample);
        if (perf->has_kernel_time && is_in_kernel(sample) && !rk_process_was_paused(task->process, sample->time))
            deliver(perf, task, thread,
                    &(RkOverflow){sample->time, RK_ROLE_CLOCK, period, observed.stack, .cpu = sample->cpu});
    }
    rk_ledger_add_sample(task->ledger, &(RkThreadSample){RK_POOL_CODE, sample->time, period, observed,
                                                         is_in_kernel(sample) ? RK_RAN_KERNEL : RK_RAN_USER});
    task->sampled_system += is_in_kernel(sample) ? period : 0;
    task->cpu_since_poll += sample->time > task->last_seen ? period : 0;
    rk_task_note_activity(task, sample->time);
}

static void describe_data(RkPerf *perf, const RkPerfThread *thread, const RkRingRecord *sample,
                          const RkUserStack *walked, RkOverflow *overflow)
{
    RkWriter *writer = perf->watch->writer;
    RkDatum datum =
        rk_data_name(perf->namer, thread->process->map, thread->process->blocks, sample->address,
                     rk_user_stack_pointer(sample), perf->watch->options->trace.kinds & RK_TRACE_HEAP ? walked : NULL);
    overflow->address = sample->address;
    overflow->kind = rk_writer_text(writer, datum.kind);
    overflow->object = rk_writer_text(writer, datum.object);
    overflow->mapping = rk_writer_text(writer, datum.mapping);
}

void rk_perf_read_sample(RkPerf *perf, const RkRingRecord *sample, const RkEventSource *source)
{
    RkWatch *watch = perf->watch;
    RkPerfThread *thread = rk_perf_thread(perf, sample->tid);
    RkTask *task = rk_perf_task(perf, sample->pid, sample->tid);
    unsigned role = source->role;
    if (role == RK_ROLE_CLOCK) {
        if (thread && thread->clock == source->set)
            read_tick(perf, thread, task, sample);
        return;
    }
    RkProcess *process = g_hash_table_lookup(watch->processes, GINT_TO_POINTER(sample->pid));
    bool is_own = thread && thread->sideband == source->set;
    bool is_wanted = !watch->schedule.paused &&
                     (!process || (rk_process_is_recorded(process) && !rk_process_was_paused(process, sample->time)));
    // A sample whose thread is not known is left to the remainder, as a lost one is.
    if (is_wanted && (!thread || (is_own && (!process || (!task && !thread->ended_id)))))
        return;
    RkOverflow overflow = {sample->time, role, rk_counts_weigh(perf->counts, role, is_own && is_wanted),
                           .cpu = sample->cpu};
    if (!is_own || !is_wanted)
        return;
    RkUserStack walked = rk_user_stack_walk(perf->walk, thread->process->map, process->remote, sample);
    overflow.stack = with_kernel(perf, user_stack(perf, process, walked, sample), sample);
    if (g_array_index(watch->options->events, RkEvent, role).has_addresses)
        describe_data(perf, thread, sample, &walked, &overflow);
    deliver(perf, task, thread, &overflow);
}
