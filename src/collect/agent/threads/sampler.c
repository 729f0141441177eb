// Samples of a running thread. They come from a timer on the thread's CPU time, which fires only on the way back to
// user code and so interrupts no system call. That timer fires only at the kernel's tick. Where it may, `collect` adds
// a perf event that sends the same signal at any moment but sees only user code; the timer then covers the kernel.
#include "collect/agent/base/connection.h"
#include "collect/agent/signals/signals.h"
#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/threads/call_timer.h"
#include "collect/agent/threads/thread_life.h"
#include "collect/agent/threads/thread_pool.h"
#include "collect/agent/threads/tick_phase.h"
#include "collect/agent/threads/traced_call.h"
#include "unwind/machine.h"

#include <errno.h>
#include <sys/param.h>

enum {
    EARLY_SAMPLES = 4, // in a thread's first period, so that short threads are not judged by their start alone
    COST_RATIO = 20,   // a very deep stack is sampled so seldom that walking it takes a twentieth of the time
    LATE_PERIODS = 2,
    WATCHFUL_TICKS = 16,           // after a preemption
    REPORT_STACK_BYTES = 16 << 10, // the most that reporting a traced call takes
};

// The thread's CPUCLOCK_PROF, which counts the ticks that hit it. On the exact CLOCK_THREAD_CPUTIME_ID a tick would be
// chosen and weighed by the time since the last one hit, which in a periodic thread depends on where it hits.
#define TICK_CLOCK ((clockid_t)-4)

// The next tick; but not within the call that arms the timer, where the kernel counts without ticks.
#define SOON (20 * RK_MICROSECOND)

#define NOTABLE_PREEMPTION (200 * RK_MICROSECOND)

static RkSignalHandler *libc_handler;

static void arm(struct RkSampler *sampler, int64_t first, int64_t period)
{
    struct itimerspec times = {rk_timespec(period), rk_timespec(first)};
    RK_SYSCALL(timer_settime, sampler->timer, 0, &times, NULL);
}

void rk_sampler_start(RkAgentThread *thread)
{
    int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
    struct RkSampler *sampler = &thread->sampler;
    *sampler = (struct RkSampler){.timer = -1,
                                  .random = (uint64_t)cpu << 20,
                                  .first_cpu = cpu,
                                  .cpu_at_tick = cpu,
                                  .ticks = rk_clock(TICK_CLOCK)};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = RK_SAMPLE_SIGNAL};
    event._sigev_un._tid = thread->tid;
    if (rk_shared->period && RK_SYSCALL(timer_create, TICK_CLOCK, &event, &sampler->timer) == 0)
        arm(sampler, SOON, rk_shared->period / EARLY_SAMPLES);
}

void rk_sampler_stop(RkAgentThread *thread)
{
    if (thread->sampler.timer >= 0)
        RK_SYSCALL(timer_delete, thread->sampler.timer);
    thread->sampler.timer = -1;
}

static void write_sample(struct RkSampler *sampler, RkAgentThread *holder, const RkRegisters *registers,
                         RkSampleRecord *record)
{
    // A virtual machine's stack may be very deep, and then turn out to be torn.
    if (rk_push_stack(holder, registers, false, record->usage.time, 0) == RK_WALK_MAX_FRAMES ||
        (holder->vms && rk_trace_now() - record->usage.time > rk_shared->period / 2)) {
        int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
        sampler->resume_cpu = cpu + (cpu - record->usage.cpu) * COST_RATIO;
    }
    record->header = (RkRecord){.kind = RK_RECORD_SAMPLE, .time = record->usage.time};
    record->weight = sampler->weight;
    record->cpu = rk_current_cpu();
    sampler->weight = 0;
    rk_ring_push(holder, &record->header, sizeof *record, NULL, 0);
}

static void push_sample(RkAgentThread *thread, const ucontext_t *context, RkSampleRecord *record)
{
    RkRegisters registers;
    rk_machine_from_context(&registers, context);
    uint64_t sp = registers.value[RK_REGISTER_SP];
    record->is_near_call = rk_is_near_call(&thread->slot->call, sp) || thread->call_timer.is_sending;
    record->is_in_step = rk_run_keeps_step(thread, record->usage.cpu);
    record->is_in_agent = rk_own.busy && rk_own.busy - sp < REPORT_STACK_BYTES;
    if (record->usage.cpu < thread->sampler.resume_cpu)
        return;
    record->activity = rk_slot_activity(rk_shared, thread->slot);
    RkAgentThread *holder = rk_hold_ring();
    if (holder && rk_ring_has_room_for_sample(holder))
        write_sample(&thread->sampler, holder, &registers, record);
    else
        atomic_fetch_add(&rk_shared->lost_samples, 1);
    rk_release_ring(holder);

    int64_t cost = rk_cpu_since(record->usage.time, record->usage.cpu);
    thread->slot->spent.overhead_cpu += record->is_near_call ? 0 : cost + thread->call_timer.reading_cost;
}

// A tick that ends a thread's time slice has its signal delivered when the thread runs again, where it was preempted.
// Such a thread has had the CPU from the last reading of its clocks up to a tick, and not since.
static bool note_preemption(RkAgentThread *thread, const RkUsage *usage)
{
    struct RkSampler *sampler = &thread->sampler;
    const struct RkCallTimer *timer = &thread->call_timer;
    int64_t ran_until =
        usage->cpu + (timer->read_time > sampler->signal_time ? timer->read_time - timer->read_cpu
                                                              : sampler->signal_time - sampler->signal_cpu);
    bool was_preempted = usage->preemptions != sampler->preemptions && usage->time - ran_until > NOTABLE_PREEMPTION;
    sampler->signal_time = usage->time;
    sampler->signal_cpu = usage->cpu;
    sampler->preemptions = usage->preemptions;
    if (was_preempted && !rk_shared->timers_interrupt)
        sampler->watchful_cpu = usage->cpu + WATCHFUL_TICKS * rk_shared->kernel_tick;
    return was_preempted && rk_is_at_tick(thread, ran_until);
}

static void on_hires_signal(RkAgentThread *thread, void *context)
{
    struct RkSampler *sampler = &thread->sampler;
    RkSampleRecord record = {.ran_in = RK_RAN_USER, .is_hires = true};
    rk_read_usage(&record.usage, false);
    note_preemption(thread, &record.usage);
    sampler->weight += record.usage.cpu - sampler->cpu_at_hires_signal;
    sampler->cpu_at_hires_signal = record.usage.cpu;
    push_sample(thread, context, &record);
}

// A traced call that was interrupted is using the thread's address space, and is in the agent's own code anyway.
static RkRanIn ran_in(RkAgentThread *thread, const ucontext_t *context)
{
    if (rk_own.busy)
        return RK_RAN_EITHER;
    rk_begin_walk(thread);
    return rk_machine_ran_in(&thread->space, context);
}

// Returns whether this tick is a sample. The period is drawn afresh each time, so that no loop can keep step with it.
static bool plan_next_tick(struct RkSampler *sampler, int64_t ticks, int64_t cpu)
{
    int64_t period = rk_shared->period;
    if (period <= rk_shared->kernel_tick || cpu - sampler->first_cpu < period)
        return true;
    bool is_due = ticks >= sampler->due_ticks;
    if (is_due)
        sampler->due_ticks = ticks + period / 2 + (int64_t)(rk_split_mix(++sampler->random) % period);
    arm(sampler, cpu < sampler->watchful_cpu ? SOON : sampler->due_ticks - ticks, period);
    return is_due;
}

// The CPU time that the tick stands for. Sets `held_up`.
static int64_t weigh_tick(RkAgentThread *thread, int64_t ticks, RkSampleRecord *record)
{
    struct RkSampler *sampler = &thread->sampler;
    int64_t used = record->usage.cpu - sampler->cpu_at_tick, weight = ticks - sampler->ticks;
    int64_t system = MIN(record->usage.system - sampler->system_at_tick, used);
    sampler->ticks = ticks;
    sampler->cpu_at_tick = record->usage.cpu;
    sampler->system_at_tick = record->usage.system;
    // So much user time ends in a system call only if that call unblocked the signal.
    if (record->ran_in == RK_RAN_KERNEL &&
        used - system > LATE_PERIODS * (rk_shared->period + rk_shared->kernel_tick)) {
        record->held_up = used - system;
        return system;
    }
    if (thread->slot->has_hires_timer && record->ran_in != RK_RAN_KERNEL)
        return record->ran_in == RK_RAN_EITHER ? system : 0;
    return weight;
}

// Where the timer may fire as a system call begins, the call's wrapper repeats it, unless a signal of the program's is
// due as well.
static void note_interruption(RkAgentThread *thread, const ucontext_t *context)
{
    uint64_t pending = 0, blocked;
    if (rk_interrupted_result(context) != -EINTR || !rk_is_near_call(&thread->slot->call, rk_interrupted_sp(context)))
        return;
    RK_SYSCALL(rt_sigpending, &pending, sizeof pending);
    __builtin_memcpy(&blocked, &context->uc_sigmask, sizeof blocked);
    if (!(pending & ~blocked & ~(UINT64_C(1) << (RK_SAMPLE_SIGNAL - 1))))
        thread->call_timer.open->errno_at_sample = errno + 1;
}

static void on_tick(RkAgentThread *thread, void *context)
{
    struct RkSampler *sampler = &thread->sampler;
    if (rk_shared->timers_interrupt)
        note_interruption(thread, context);
    if (!rk_recorder_lives()) {
        rk_sampler_stop(thread);
        return;
    }
    RkSampleRecord record = {.ran_in = ran_in(thread, context)};
    rk_read_usage(&record.usage, false);
    if (record.ran_in == RK_RAN_USER && (record.usage.preemptions == sampler->preemptions || !sampler->tick_time))
        sampler->tick_time = record.usage.time;
    record.was_preempted = note_preemption(thread, &record.usage);
    int64_t ticks = rk_clock(TICK_CLOCK);
    int64_t weight = plan_next_tick(sampler, ticks, record.usage.cpu) ? weigh_tick(thread, ticks, &record) : 0;
    sampler->weight += weight;
    if (weight || record.held_up || record.was_preempted)
        push_sample(thread, context, &record);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    RkAgentThread *thread = rk_current_thread();
    if (info->si_code == SI_TKILL) {
        if (libc_handler)
            libc_handler(number, info, context);
    } else if (thread && rk_shared->period) {
        // Of signals that are pending together, ours is delivered last. The time was spent before any of them.
        for (ucontext_t *earlier; (earlier = rk_context_under_handler(context));)
            context = earlier;
        rk_call_on_work_stack(info->si_code == SI_TIMER ? on_tick : on_hires_signal, thread, context);
    }
}

// glibc installs its handler when the process makes its first thread. It ignores our signals.
void rk_claim_sample_signal(void)
{
    if (!rk_shared || libc_handler || rk_has_withdrawn)
        return;
    RkSignalHandler *found = rk_signal_handler(RK_SAMPLE_SIGNAL);
    if (found == on_signal)
        return;
    if ((uintptr_t)found != (uintptr_t)SIG_DFL && (uintptr_t)found != (uintptr_t)SIG_IGN)
        libc_handler = found;
    rk_set_signal_handler(RK_SAMPLE_SIGNAL, on_signal);
}
