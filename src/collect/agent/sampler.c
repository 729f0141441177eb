// Samples of a running thread. They come from a timer on the thread's CPU time, which fires only on the way back to
// user code and so interrupts no system call. The timer can fire once in a kernel tick at most; for shorter periods
// `collect` adds a perf event, which sends the same signal but sees only user code.
#include "collect/agent/agent.h"
#include "unwind/machine.h"

enum {
    EARLY_SAMPLES = 4, // in a thread's first period, so that short threads are not judged by their start alone
    COST_RATIO = 20,   // a very deep stack is sampled so seldom that walking it takes a twentieth of the time
    FINE_SIGNAL_MEMORY = 2,
};

static RkSignalHandler *libc_handler;

static void arm(int timer, int64_t first, int64_t interval)
{
    struct itimerspec times = {rk_timespec(interval), rk_timespec(first)};
    RK_SYSCALL(timer_settime, timer, 0, &times, NULL);
}

void rk_sampler_start(RkAgentThread *thread)
{
    int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
    struct RkSampler *sampler = &thread->sampler;
    *sampler = (struct RkSampler){
        .timer = -1, .first_cpu = cpu, .cpu_at_tick = cpu, .ticks_since_fine_signal = FINE_SIGNAL_MEMORY};
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = RK_SAMPLE_SIGNAL};
    event._sigev_un._tid = thread->tid;
    if (rk_shared->period && RK_SYSCALL(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &sampler->timer) == 0)
        // Soon, but not so soon that it fires within the call that arms it.
        arm(sampler->timer, 20 * RK_MICROSECOND, rk_shared->period / EARLY_SAMPLES);
}

void rk_sampler_stop(RkAgentThread *thread)
{
    if (thread->sampler.timer >= 0)
        RK_SYSCALL(timer_delete, thread->sampler.timer);
    thread->sampler.timer = -1;
}

static void write_sample(struct RkSampler *sampler, RkAgentThread *holder, const ucontext_t *context,
                         RkSampleRecord *record)
{
    RkRegisters registers;
    rk_machine_from_context(&registers, context);
    if (rk_push_stack(holder, &registers, false, record->usage.time, 0) == RK_WALK_MAX_FRAMES) {
        int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
        sampler->resume_cpu = cpu + (cpu - record->usage.cpu) * COST_RATIO;
    }
    record->header = (RkRecord){.kind = RK_RECORD_SAMPLE, .time = record->usage.time};
    record->weight = sampler->weight;
    record->cpu = sched_getcpu();
    sampler->weight = 0;
    rk_ring_push(holder, &record->header, sizeof *record, NULL, 0);
}

static void push_sample(RkAgentThread *thread, const ucontext_t *context, RkSampleRecord *record)
{
    if (record->usage.cpu < thread->sampler.resume_cpu)
        return;
    record->activity = rk_slot_activity(rk_shared, thread->slot);
    RkAgentThread *holder = rk_hold_ring();
    if (holder && rk_ring_has_room_for_sample(holder))
        write_sample(&thread->sampler, holder, context, record);
    else
        atomic_fetch_add(&rk_shared->lost_samples, 1);
    rk_release_ring(holder);
}

static void on_fine_signal(RkAgentThread *thread, void *context)
{
    RkSampleRecord record = {.ran_in = RK_RAN_USER};
    rk_read_usage(&record.usage, false);
    thread->sampler.ticks_since_fine_signal = 0;
    thread->sampler.weight += rk_shared->period;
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

static void on_tick(RkAgentThread *thread, void *context)
{
    struct RkSampler *sampler = &thread->sampler;
    if (!rk_recorder_lives()) {
        rk_sampler_stop(thread);
        return;
    }
    RkSampleRecord record = {.ran_in = ran_in(thread, context)};
    rk_read_usage(&record.usage, false);
    int64_t used = record.usage.cpu - sampler->cpu_at_tick;
    sampler->cpu_at_tick = record.usage.cpu;
    if (!sampler->settled && record.usage.cpu - sampler->first_cpu >= rk_shared->period) {
        sampler->settled = true;
        arm(sampler->timer, rk_shared->period, rk_shared->period);
    }
    // While fine signals come, they stand for the time in user code.
    bool fine = sampler->ticks_since_fine_signal < FINE_SIGNAL_MEMORY;
    sampler->ticks_since_fine_signal += fine && record.ran_in == RK_RAN_USER;
    if (fine && record.ran_in == RK_RAN_USER)
        return;
    sampler->weight += used;
    push_sample(thread, context, &record);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    RkAgentThread *thread = rk_current_thread();
    if (info->si_code == SI_TKILL) {
        if (libc_handler)
            libc_handler(number, info, context);
    } else if (thread && rk_shared->period) {
        rk_call_on_work_stack(info->si_code == SI_TIMER ? on_tick : on_fine_signal, thread, context);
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
