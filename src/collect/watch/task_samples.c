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
static bool keeps_step(RkTask *task, uint32_t stack)
{
    bool keeps = task->slot->keeps_step && task->hires_timer.fd < 0 && rk_process_is_recorded(task->process);
    uint32_t earlier = task->loop.stack ?: task->loop.last_stack;
    if (!keeps)
        task->loop.stack = 0;
    else if (earlier && stack != task->loop.last_stack)
        task->loop.stack = rk_modules_common_stack(task->process->watch->modules, earlier, stack);
    task->loop.last_stack = keeps ? stack : 0;
    return keeps;
}

// The CPU time outside wrapped calls since this was last asked.
static int64_t take_code_cpu(RkTask *task, const RkUsage *usage)
{
    int64_t earlier = task->loop.code_cpu;
    task->loop.code_cpu = usage->cpu - usage->spent.call_cpu - usage->spent.overhead_cpu;
    return earlier ? MAX(task->loop.code_cpu - earlier, 0) : 0;
}

// The tick may hit such a thread in every round or in none, so its calls also make these samples.
static void add_unsampled(RkTask *task, RkThreadSample sample, int64_t code_cpu)
{
    RkWatch *watch = task->process->watch;
    sample.pool = RK_POOL_CODE;
    sample.weight = code_cpu;
    sample.ran_in = RK_RAN_EITHER;
    sample.observed.stack = rk_modules_extend_named(watch->modules, task->loop.stack ?: task->origin, "<Unsampled>");
    watch->losses.in_step_cpu += watch->schedule.paused ? 0 : code_cpu;
    rk_ledger_add_sample(task->ledger, &sample);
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
    int64_t code_cpu = take_code_cpu(task, &record->usage);
    if (is_overhead)
        sample.observed.stack = rk_modules_overhead_stack(watch->modules);
    if (!is_overhead && !record->is_hires && record->is_in_step && keeps_step(task, sample.observed.stack))
        add_unsampled(task, sample, code_cpu);
    else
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

void rk_task_read_call(RkTask *task, const RkCallRecord *record, const RkAgentStack *stack)
{
    const RkUsage *end = &record->usage;
    RkObservation observed = observe_call(task, record, stack);
    note_record(task, end);
    if (keeps_step(task, observed.stack))
        add_unsampled(task,
                      (RkThreadSample){.time = record->start ?: end->time,
                                       .observed = {.cpu = record->cpu, .activity = record->activity}},
                      take_code_cpu(task, end));
    if (record->start) {
        RkUsage start = {record->start, record->cpu_at_start, .system = -1,
                         .wait = -1,    .blocks = -1,         .spent = end->spent};
        start.spent.call_cpu -= end->cpu - record->cpu_at_start;
        rk_ledger_add_wait(task->ledger, &start, end, &observed);
    } else {
        rk_ledger_add_checkpoint(task->ledger, end);
    }
    // A lock or a condition may spin in libc before it calls the kernel.
    RkRanIn ran_in = record->kind == RK_WAIT_BY_SYSCALL ? RK_RAN_KERNEL : RK_RAN_EITHER;
    rk_ledger_add_sample(task->ledger,
                         &(RkThreadSample){RK_POOL_CALL_CPU, end->time, record->cpu_weight, observed, ran_in});
    rk_ledger_add_sample(task->ledger,
                         &(RkThreadSample){RK_POOL_BRIEF_WAITS, end->time, record->wait_weight, observed, ran_in});
}
