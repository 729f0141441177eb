// Calls by which a program would make the agent's work fatal to itself, or shake the agent off.
#include "collect/agent/base/connection.h"
#include "collect/agent/process/process_calls.h"
#include "collect/agent/process/sandbox.h"
#include "collect/agent/signals/signals.h"
#include "collect/agent/threads/call_timer.h"
#include "collect/agent/threads/thread_life.h"
#include "collect/agent/threads/thread_pool.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define LONGEST_WAIT RK_SECOND

RK_DECLARE_NEXT(prctl);
RK_DECLARE_NEXT(prlimit);
RK_DECLARE_NEXT(setrlimit);

static void end_hires_timers(void)
{
    uint32_t in_use = RK_HIRES_TIMERS_ON;
    if (!rk_recorder_lives())
        return;
    atomic_compare_exchange_strong(&rk_shared->hires_timers, &in_use, RK_HIRES_TIMERS_UNWANTED);
    struct timespec step = rk_timespec(RK_MILLISECOND);
    for (int64_t start = rk_now(); rk_shared->hires_timers != RK_HIRES_TIMERS_OFF && rk_now() - start < LONGEST_WAIT;)
        RK_SYSCALL(nanosleep, &step, NULL);
}

// From here on the agent makes no system call in this process or its children.
static void withdraw(void)
{
    end_hires_timers();
    uint64_t mask = rk_block_signals();
    RkAgentThread *thread = rk_current_thread(), *holder = rk_hold_ring();
    if (thread)
        rk_sampler_stop(thread);
    if (holder)
        rk_push_thread_record(holder, RK_RECORD_WITHDRAWN);
    rk_release_ring(holder);
    rk_give_back_handlers();
    rk_take_back_signal_stack();
    rk_has_withdrawn = true;
    rk_process->traces = 0;
    rk_process->image = 0;
    rk_restore_signals(mask);
}

// Libraries pass no filter to find out what the kernel supports.
static void before_sandbox(bool is_strict, const struct sock_fprog *filter)
{
    if (rk_shared && !rk_has_withdrawn && (is_strict || (filter && filter->filter && !rk_filter_spares_agent(filter))))
        withdraw();
}

static void before_limit(int resource, const struct rlimit *limit)
{
    if (resource == RLIMIT_SIGPENDING && limit && limit->rlim_cur < RK_LEAST_PENDING_SIGNALS)
        end_hires_timers();
}

RK_EXPORT int rk_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
RK_EXPORT int rk_prctl(int option, long a, long b, long c, long d)
{
    if (option == PR_SET_SECCOMP)
        before_sandbox(a == SECCOMP_MODE_STRICT, a == SECCOMP_MODE_FILTER ? (void *)b : NULL);
    return RK_NEXT(prctl)(option, a, b, c, d);
}

RK_EXPORT int setrlimit(__rlimit_resource_t resource, const struct rlimit *limit)
{
    before_limit(resource, limit);
    return RK_NEXT(setrlimit)(resource, limit);
}

RK_EXPORT int prlimit(pid_t pid, enum __rlimit_resource resource, const struct rlimit *limit, struct rlimit *old)
{
    before_limit(resource, limit);
    return RK_NEXT(prlimit)(pid, resource, limit, old);
}

RK_EXPORT int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *limit)
{
    return setrlimit(resource, (const struct rlimit *)limit);
}

RK_EXPORT int prlimit64(pid_t pid, enum __rlimit_resource resource, const struct rlimit64 *limit, struct rlimit64 *old)
{
    return prlimit(pid, resource, (const struct rlimit *)limit, (struct rlimit *)old);
}

// A thread that blocked the sample signal would go unsampled, so it is only told that it has. The kernel does the
// program's bidding first, and so finds any fault in the arguments.
__attribute__((noinline)) static long change_mask(int how, const uint64_t *mask, uint64_t *old)
{
    const uint64_t ours = UINT64_C(1) << (RK_SAMPLE_SIGNAL - 1);
    long result = rk_timed_syscall(SYS_rt_sigprocmask, how, (long)mask, (long)old, sizeof ours, 0, 0);
    if (result != 0)
        return result;
    uint64_t now = 0;
    RK_SYSCALL(rt_sigprocmask, SIG_UNBLOCK, &ours, &now, sizeof ours);
    bool keeps = !mask || how == SIG_BLOCK || (how == SIG_UNBLOCK && (mask == old || !(*mask & ours)));
    if (old && rk_own.masks_sample_signal)
        *old |= ours;
    rk_own.masks_sample_signal = now & ours || (keeps && rk_own.masks_sample_signal);
    return 0;
}

static bool is_plain_fork(long number, long flags, long stack)
{
#ifdef SYS_fork
    if (number == SYS_fork)
        return true;
#endif
    return number == SYS_clone && !(flags & (CLONE_VM | CLONE_SETTLS)) && !stack;
}

long rk_pass_call_on(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_execve)
        return rk_exec_path((const char *)a, (char **)b, (char **)c);
    if (is_plain_fork(number, a, b) && rk_begin_fork_wipe()) {
        long child = rk_timed_syscall(number, a, b, c, d, e, f);
        rk_end_fork_wipe(child == 0);
        return child;
    }
    if (number == SYS_sigaltstack)
        return rk_set_signal_stack((const stack_t *)a, (stack_t *)b);
    if (number == SYS_seccomp)
        before_sandbox(a == SECCOMP_SET_MODE_STRICT && !b, a == SECCOMP_SET_MODE_FILTER ? (void *)c : NULL);
    // Some launchers reset every signal by number. The next sample would then kill.
    if (number == SYS_rt_sigaction && (int)a == RK_SAMPLE_SIGNAL && rk_current_thread())
        b = 0;
    if (number == SYS_rt_sigprocmask && d == sizeof(uint64_t) && rk_current_thread())
        return change_mask((int)a, (const uint64_t *)b, (uint64_t *)c);
    return rk_timed_syscall(number, a, b, c, d, e, f);
}

// The tracing agent has one of its own.
RK_EXPORT __typeof__(rk_pass_call_on) rk_call_by_number __asm__("syscall")
    __attribute__((weak, alias("rk_pass_call_on")));
