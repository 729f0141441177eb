// Wake-ups through locks, conditions, semaphores, futexes and signals, and by the starts and ends of threads and
// processes.
#include "collect/agent/wakeups/wakeups.h"

#include "collect/agent/threads/lock_words.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/wait.h>
#include <threads.h>

void rk_send_signal(RkWakeType type, RkKeyScope scope, uint64_t key, uint64_t other, int64_t amount)
{
    RkWakeupRecord record = {
        {.kind = RK_RECORD_WAKEUP}, RK_WAKEUP_SIGNAL, type, scope, .key = key, other, .amount = amount};
    rk_trace(&record.header, sizeof record, NULL, 0, rk_is_paused() ? RK_WITHOUT_STACK : RK_WITH_STACK);
}

// In a pause the record has no stack, and only keeps the counts right.
void rk_send_outcome(RkWakeupRecord *record, const RkCallOutcome *outcome, const void *rest, size_t rest_size)
{
    record->header = (RkRecord){.kind = RK_RECORD_WAKEUP};
    record->start = outcome->call->entered;
    record->pid = record->pid ?: outcome->call->child;
    record->has_blocked = outcome->has_blocked;
    record->error = (uint8_t)outcome->error;
    record->signal = record->signal ?: (uint8_t)outcome->call->signal;
    rk_trace(&record->header, sizeof *record, rest, rest_size, rk_is_paused() ? RK_WITHOUT_STACK : RK_WITH_STACK);
}

typedef struct {
    RkWakeType type;
    RkKeyScope scope;
} Kind;

static RkKeyScope scope_if(bool is_shared)
{
    return is_shared ? RK_KEY_SHARED : RK_KEY_PRIVATE;
}

static RkKeyScope mutex_scope(const pthread_mutex_t *mutex)
{
    return scope_if(mutex->__data.__kind & RK_MUTEX_SHARED);
}

// A waiter may find its object destroyed, so it is read before the call.
static Kind kind_of(const RkTimedCall *call, RkCallRole role)
{
    const void *object = (const void *)call->arguments[0];
    switch (role) {
    case RK_ROLE_LOCK:
    case RK_ROLE_UNLOCK:
        return (Kind){RK_WAKE_MUTEX, mutex_scope(object)};
    case RK_ROLE_RWLOCK:
    case RK_ROLE_RWUNLOCK:
        return (Kind){RK_WAKE_RWLOCK, scope_if(((const pthread_rwlock_t *)object)->__data.__shared)};
    case RK_ROLE_CONDITION:
    case RK_ROLE_NOTIFY:
    case RK_ROLE_BROADCAST:
        return (Kind){RK_WAKE_CONDITION, scope_if(((const pthread_cond_t *)object)->__data.__wrefs & 1)};
    case RK_ROLE_TAKE:
    case RK_ROLE_POST:
        return (Kind){RK_WAKE_SEMAPHORE, scope_if(rk_word_of(object, RK_SEMAPHORE_IS_SHARED))};
    case RK_ROLE_COUNT:
        return (Kind){RK_WAKE_SEMAPHORE, scope_if((int)call->arguments[1])};
    case RK_ROLE_BARRIER:
        return (Kind){RK_WAKE_BARRIER, scope_if(rk_word_of(object, RK_BARRIER_IS_SHARED))};
    case RK_ROLE_FUTEX_WAIT:
    case RK_ROLE_FUTEX_WAKE:
        return (Kind){RK_WAKE_FUTEX, scope_if(!(call->arguments[1] & FUTEX_PRIVATE_FLAG))};
    case RK_ROLE_JOIN:
        return (Kind){RK_WAKE_JOIN, RK_KEY_PRIVATE};
    default:
        return (Kind){RK_WAKE_NONE, RK_KEY_GLOBAL};
    }
}

void rk_wakeups_before_signal(int32_t pid, int number)
{
    if (number)
        rk_send_signal(RK_WAKE_SIGNAL, RK_KEY_GLOBAL, rk_signal_key(pid), number, 1);
}

void rk_wakeups_before_call(RkTimedCall *call)
{
    RkCallRole role = call->type.role;
    Kind kind = kind_of(call, role);
    const uint64_t *arguments = call->arguments;
    call->wake_type = kind.type;
    call->scope = kind.scope;
    switch (role) {
    case RK_ROLE_CONDITION: // it lets go of its mutex
        call->other_scope = mutex_scope((const pthread_mutex_t *)arguments[1]);
        if (rk_mutex_has_waiters((const pthread_mutex_t *)arguments[1]))
            rk_send_signal(RK_WAKE_MUTEX, call->other_scope, arguments[1], 0, 1);
        break;
    case RK_ROLE_UNLOCK:
    case RK_ROLE_RWUNLOCK:
    case RK_ROLE_NOTIFY:
    case RK_ROLE_BROADCAST:
        rk_send_signal(kind.type, kind.scope, arguments[0], 0, role == RK_ROLE_BROADCAST ? RK_WAKEUP_ALL : 1);
        break;
    case RK_ROLE_POST:
    case RK_ROLE_BARRIER:
        rk_send_signal(kind.type, kind.scope, arguments[0],
                       rk_word_of((void *)arguments[0], role == RK_ROLE_POST ? RK_SEMAPHORE_VALUE : RK_BARRIER_COUNT),
                       1);
        break;
    case RK_ROLE_FUTEX_WAKE:
        rk_send_signal(kind.type, kind.scope, arguments[0], 0, (int)arguments[2]);
        break;
    case RK_ROLE_CANCEL:
        rk_send_signal(RK_WAKE_SIGNAL, RK_KEY_PRIVATE, arguments[0], 0, 1);
        break;
    case RK_ROLE_KILL:
    case RK_ROLE_KILL_GROUP:
        rk_wakeups_before_signal(role == RK_ROLE_KILL ? (int32_t)arguments[0] : 0, (int)arguments[1]);
        break;
    default:
        rk_before_transfer(call, role);
    }
}

// POSIX's threads return an error number, C11's a code of their own, and all else sets errno.
static int error_of(RkCallType type, long result)
{
    bool returns_error = type.syscall == SYS_futex && type.role != RK_ROLE_TAKE && type.role != RK_ROLE_COUNT &&
                         type.role != RK_ROLE_FUTEX_WAIT;
    if (returns_error && type.is_c11)
        return (int)result == thrd_success ? 0 : (int)result == thrd_timedout ? ETIMEDOUT : EINVAL;
    if (returns_error || type.syscall == SYS_clock_nanosleep)
        return (int)result == -1 ? (type.role == RK_ROLE_BARRIER ? 0 : errno) : (int)result;
    return (int)result == -1 ? errno : 0;
}

static int32_t ended_child(const RkCallOutcome *outcome, RkCallRole role)
{
    const siginfo_t *info = (const siginfo_t *)outcome->call->arguments[2];
    return outcome->error ? 0 : role == RK_ROLE_CHILD ? (int32_t)outcome->result : info ? info->si_pid : 0;
}

void rk_wakeups_after_call(const RkTimedCall *call, long result)
{
    RkCallType type = call->type;
    // A function that returns an int leaves the upper half of the register undefined. No transfer is longer than one.
    RkCallOutcome outcome = {call, (int)result, .error = error_of(type, result)};
    outcome.has_blocked = rk_has_blocked(call, outcome.error);
    RkWakeupRecord record = {.action = RK_WAKEUP_WAIT, call->wake_type, call->scope, .key = call->arguments[0]};
    record.amount = !outcome.error;
    switch (type.role) {
    case RK_ROLE_CONDITION:
        record.other = call->arguments[1];
        record.other_scope = call->other_scope;
        break;
    case RK_ROLE_LOCK:
    case RK_ROLE_RWLOCK:
    case RK_ROLE_BARRIER:
    case RK_ROLE_TAKE:
    case RK_ROLE_JOIN:
    case RK_ROLE_FUTEX_WAIT:
        if (outcome.error == EAGAIN || outcome.error == EBUSY)
            return;
        break;
    case RK_ROLE_COUNT:
        record.action = RK_WAKEUP_COUNT;
        record.amount = (unsigned)call->arguments[2];
        break;
    case RK_ROLE_CHILD:
    case RK_ROLE_CHILD_INFO:
        record.type = RK_WAKE_CHILD;
        record.key = ended_child(&outcome, type.role);
        if (!record.key && outcome.error != EINTR)
            return;
        break;
    case RK_ROLE_AWAIT_SIGNAL:
        // sigwait returns 0 or an error number, and the others the signal.
        record.signal = outcome.result == 0 ? *(const int *)call->arguments[1] : outcome.error ? 0 : outcome.result;
        outcome.error = outcome.error == EAGAIN ? ETIMEDOUT : EINTR;
        break;
    case RK_ROLE_NONE: // any wait may be interrupted
        if (outcome.error != EINTR)
            return;
        break;
    default:
        rk_after_transfer(&outcome, type.role);
        return;
    }
    rk_send_outcome(&record, &outcome, NULL, 0);
}

void rk_wakeups_after_cancellation(const RkTimedCall *call)
{
    RkWakeupRecord record = {.action = RK_WAKEUP_WAIT, RK_WAKE_SIGNAL, RK_KEY_PRIVATE, .key = (uint64_t)pthread_self()};
    RkCallOutcome outcome = {&(RkTimedCall){.entered = call->entered}, .has_blocked = rk_has_blocked(call, EINTR)};
    rk_send_outcome(&record, &outcome, NULL, 0);
}

void rk_wakeups_before_thread(const RkAgentThread *thread)
{
    rk_send_signal(RK_WAKE_THREAD_START, RK_KEY_PRIVATE, (uint64_t)thread, 0, 1);
}

static void after_thread_start(void)
{
    RkWakeupRecord record = {
        .action = RK_WAKEUP_WAIT, RK_WAKE_THREAD_START, RK_KEY_PRIVATE, .key = (uint64_t)rk_own.thread};
    if (rk_traces(RK_TRACE_WAKEUP))
        rk_send_outcome(&record, &(RkCallOutcome){.call = &(RkTimedCall){.entered = rk_own.thread->birth}}, NULL, 0);
}
RK_AT_THREAD_START(after_thread_start);

void rk_wakeups_before_thread_end(void)
{
    rk_send_signal(RK_WAKE_JOIN, RK_KEY_PRIVATE, (uint64_t)pthread_self(), 0, 1);
}

void rk_wakeups_before_child(void)
{
    rk_send_signal(RK_WAKE_FORK, RK_KEY_GLOBAL, 0, 0, 1);
}

void rk_wakeups_after_shell(int64_t start)
{
    rk_send_outcome(&(RkWakeupRecord){.action = RK_WAKEUP_SHELL, RK_WAKE_CHILD},
                    &(RkCallOutcome){.call = &(RkTimedCall){.entered = start}}, NULL, 0);
}

static void before_end(RkEnding how)
{
    if (!rk_traces(RK_TRACE_WAKEUP))
        return;
    rk_wakeups_before_closing_all(how == RK_ENDS_BY_EXEC);
    if (how != RK_ENDS_BY_EXEC)
        rk_wakeups_before_signal((int32_t)RK_SYSCALL(getppid), SIGCHLD);
    rk_send_signal(how == RK_ENDS_BY_EXEC ? RK_WAKE_EXEC : RK_WAKE_CHILD, RK_KEY_GLOBAL, 0, 0, 1);
}
RK_AT_END(before_end);

RK_DECLARE_NEXT(tgkill);

RK_EXPORT int tgkill(pid_t pid, pid_t tid, int number)
{
    if (rk_traces(RK_TRACE_WAKEUP))
        rk_wakeups_before_signal(pid, number);
    return RK_NEXT(tgkill)(pid, tid, number);
}

// Its versions differ on a thread that has ended, so it is not in blocking_calls.c, where one wrapper serves them all.
#define WRAP_THREAD_KILL(function, next)                       \
    RK_EXPORT int function(pthread_t thread, int number);      \
    RK_EXPORT int function(pthread_t thread, int number)       \
    {                                                          \
        if (rk_traces(RK_TRACE_WAKEUP))                        \
            rk_wakeups_before_signal(rk_process->pid, number); \
        return (next)(thread, number);                         \
    }
RK_DECLARE_NEXT(pthread_kill);
WRAP_THREAD_KILL(rk_new_thread_kill, RK_NEXT(pthread_kill))
__asm__(".symver rk_new_thread_kill, pthread_kill@GLIBC_2.34");
#ifdef __x86_64__
static __typeof__(&pthread_kill) old_thread_kill(void)
{
    static void *found;
    return found = found ?: rk_find_next("pthread_kill", "GLIBC_2.2.5");
}
WRAP_THREAD_KILL(rk_old_thread_kill, old_thread_kill())
__asm__(".symver rk_old_thread_kill, pthread_kill@GLIBC_2.2.5");
#endif
