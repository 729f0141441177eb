// Turns the samples and the wrapped calls that a thread's agent reports into entries of its ledger.
#include "collect/watch/blocked.h"
#include "collect/watch/watch.h"

enum { LIBC_FRAMES = 8 };

static uint32_t innermost(const RkAgentStack *stack)
{
    return stack->walk.depth ? stack->walk.stacks[stack->walk.depth - 1] : 0;
}

static RkModule *module_at(const RkAgentStack *stack, size_t from_top)
{
    size_t depth = stack->walk.depth;
    return from_top < depth ? stack->modules[rk_frame_object(stack->walk.frames[depth - 1 - from_top])] : NULL;
}

// The agent reads the clock through the vDSO.
static bool ends_in_agent(const RkAgentStack *stack)
{
    size_t top = 0;
    while (module_at(stack, top) && g_str_equal(rk_module_path(module_at(stack, top)), RK_VDSO_PATH))
        top++;
    return rk_module_is_agent(module_at(stack, top));
}

static bool is_under_wrapper(const RkAgentStack *stack)
{
    for (size_t top = 0; top < LIBC_FRAMES; top++)
        if (rk_module_is_agent(module_at(stack, top)))
            return true;
    return false;
}

// The functions that all samples and waits have in common are all that is known of a thread in step with the tick.
static bool keeps_step(RkTask *task, bool is_in_step, uint32_t stack)
{
    bool keeps = is_in_step && rk_process_is_recorded(task->process);
    uint32_t earlier = task->loop.stack ?: task->loop.last_stack;
    if (!keeps)
        task->loop.stack = 0;
    else if (earlier && stack != task->loop.last_stack)
        task->loop.stack = rk_modules_common_stack(task->process->watch->modules, earlier, stack);
    task->loop.last_stack = keeps ? stack : 0;
    return keeps;
}

static int64_t code_cpu(const RkUsage *usage)
{
    return usage->cpu - usage->spent.call_cpu - usage->spent.overhead_cpu;
}

// The tick may hit such a thread in every round or in none, so its calls also make these samples. A high-resolution
// timer leaves them only the time in the kernel, but for the period that it is in.
static void add_unsampled(RkTask *task, RkThreadSample sample, const RkUsage *usage, bool ends)
{
    RkWatch *watch = task->process->watch;
    bool has_timer = task->hires_timer.fd >= 0;
    sample.weight = code_cpu(usage) - task->loop.code_cpu - (has_timer && !ends ? task->hires_timer.period : 0);
    if (sample.weight <= 0)
        return;
    task->loop.code_cpu += sample.weight;
    sample.pool = RK_POOL_CODE;
    sample.ran_in = RK_RAN_EITHER;
    sample.observed.stack = rk_modules_extend_named(watch->modules, task->loop.stack ?: task->origin, "<Unsampled>");
    watch->losses.in_step_cpu += watch->schedule.paused ? 0 : sample.weight;
    rk_ledger_add_sample(task->ledger, &sample);
}

void rk_task_read_start(RkTask *task, const RkThreadRecord *record)
{
    task->loop.code_cpu = code_cpu(&record->usage);
    if (record->is_in_step)
        rk_task_judge_hires_timer(task, &(RkSchedstat){.cpu = record->usage.cpu});
}

void rk_task_read_end(RkTask *task, const RkThreadRecord *record)
{
    if (keeps_step(task, record->is_in_step, task->loop.last_stack))
        add_unsampled(task, (RkThreadSample){.time = record->usage.time, .observed.cpu = -1}, &record->usage, true);
}

static void note_record(RkTask *task, const RkUsage *usage)
{
    task->last_seen = MAX(task->last_seen, usage->time);
    rk_task_note_activity(task, usage->time);
}

void rk_task_read_sample(RkTask *task, const RkSampleRecord *record, const RkAgentStack *stack)
{
    RkWatch *watch = task->process->watch;
    int64_t time = record->usage.time;
    RkThreadSample sample = {
        RK_POOL_CODE, time, record->weight,
        .observed = {innermost(stack), .cpu = record->cpu, .seen = time, .activity = record->activity},
        .ran_in = MIN(record->ran_in, RK_RAN_EITHER)};
    if (record->is_hires && stack->walk.depth < RK_WALK_MAX_FRAMES) // the deepest are sampled more seldom
        sample.weight = rk_task_weigh_hires_sample(task, time, record->weight);
    task->cpu_at_sample = record->usage.cpu;
    note_record(task, &record->usage);
    if (record->is_near_call && is_under_wrapper(stack)) // the wrapper accounts for that time
        return;
    rk_ledger_add_checkpoint(task->ledger, &record->usage);
    if (!rk_process_is_recorded(task->process))
        return;
    if (record->held_up > 0)
        rk_ledger_add_sample(
            task->ledger,
            &(RkThreadSample){
                RK_POOL_CODE, time, record->held_up, {rk_task_unsampled_stack(task), .cpu = -1}, RK_RAN_USER});
    bool is_overhead = record->is_in_agent || ends_in_agent(stack);
    if (is_overhead)
        sample.observed.stack = rk_modules_overhead_stack(watch->modules);
    if (record->was_preempted)
        rk_ledger_add_preemption(task->ledger, &sample.observed);
    bool is_in_step = record->is_in_step && (is_overhead || keeps_step(task, true, sample.observed.stack));
    if (is_in_step && !record->is_hires && !is_overhead) {
        add_unsampled(task, sample, &record->usage, false);
        return;
    }
    task->loop.code_cpu = is_in_step ? task->loop.code_cpu + sample.weight : code_cpu(&record->usage);
    rk_ledger_add_sample(task->ledger, &sample);
}

static const char *frame_symbol(void *data, size_t depth)
{
    const RkAgentStack *stack = data;
    size_t top = 0;
    while (top < stack->walk.depth && (rk_module_is_agent(module_at(stack, top)) || depth-- > 0))
        top++;
    if (top == stack->walk.depth)
        return NULL;
    RkModule *module = module_at(stack, top);
    uint64_t address = rk_frame_address(stack->walk.frames[stack->walk.depth - 1 - top]);
    return (module ? rk_module_symbol(module, address) : NULL) ?: "";
}

static RkObservation observe_call(const RkTask *task, const RkCallRecord *record, const RkAgentStack *stack)
{
    RkObservation observed = {innermost(stack),
                              record->kind == RK_WAIT_QUEUED ? RK_STATE_WAIT_CPU : RK_STATE_USER_LOCK,
                              record->kind == RK_WAIT_CONTENDED,
                              record->syscall,
                              record->cpu,
                              record->usage.time,
                              .activity = record->activity};
    RkSyscallState state = {.number = record->syscall, .pid = task->process->pid};
    memcpy(state.arguments, record->arguments, sizeof record->arguments);
    if (record->kind == RK_WAIT_BY_SYSCALL)
        rk_classify_block(&state, frame_symbol, (void *)stack, &observed);
    rk_process_note_vm_lock(task->process, record->arguments[0], &observed);
    return observed;
}

static void add_timed_wait(RkTask *task, const RkCallRecord *record, RkObservation observed)
{
    const RkUsage *end = &record->usage;
    RkUsage start = {record->start, record->cpu_at_start, .system = -1, .wait = -1, .blocks = -1, .spent = end->spent};
    start.spent.call_cpu -= end->cpu - record->cpu_at_start;
    if (record->retake_start && !observed.contended) {
        RkUsage signalled = start;
        signalled.time = record->retake_start;
        rk_ledger_add_wait(task->ledger, &start, &signalled, &observed, RK_WAIT_WOKEN);
        start = signalled;
        observed.contended = true;
    }
    rk_ledger_add_wait(task->ledger, &start, end, &observed, RK_WAIT_RETURNED);
}

void rk_task_read_call(RkTask *task, const RkCallRecord *record, const RkAgentStack *stack)
{
    const RkUsage *end = &record->usage;
    RkObservation observed = observe_call(task, record, stack);
    note_record(task, end);
    if (keeps_step(task, task->slot->keeps_step, observed.stack))
        add_unsampled(task,
                      (RkThreadSample){.time = record->start ?: end->time,
                                       .observed = {.cpu = record->cpu, .activity = record->activity}},
                      end, false);
    if (record->start)
        add_timed_wait(task, record, observed);
    else
        rk_ledger_add_checkpoint(task->ledger, end);
    // A lock or a condition may spin in libc before it calls the kernel.
    RkRanIn ran_in = record->kind == RK_WAIT_BY_SYSCALL ? RK_RAN_KERNEL : RK_RAN_EITHER;
    rk_ledger_add_sample(task->ledger,
                         &(RkThreadSample){RK_POOL_CALL_CPU, end->time, record->cpu_weight, observed, ran_in});
    rk_ledger_add_sample(task->ledger,
                         &(RkThreadSample){RK_POOL_BRIEF_WAITS, end->time, record->wait_weight, observed, ran_in});
}
