// Thin wrappers on the functions of libc in which a thread may give up the CPU: by blocking, or by waking a thread that
// takes its place. Each parameter fits one word, so one form of wrapper serves them all.
//
// They are exported weakly. Where the tracing agent has a wrapper of its own, RK_NEXT leads from that to the one here.
#include "collect/agent/threads/call_timer.h"
#include "collect/agent/threads/lock_words.h"

#include <errno.h>
#include <linux/futex.h>

// What libc makes of these on machines that have only the newer system calls.
#ifndef SYS_poll
#define SYS_poll SYS_ppoll
#define SYS_pause SYS_ppoll
#define SYS_epoll_wait SYS_epoll_pwait
#define SYS_rename SYS_renameat
#define SYS_unlink SYS_unlinkat
#endif

// Numbers that older headers lack. They are the same on every machine.
enum { SYSCALL_IO_URING_ENTER = 426, SYSCALL_EPOLL_PWAIT2 = 441, SYSCALL_FUTEX_WAITV = 449 };

typedef long Function(long, ...);

// libc may have repeated the system call itself, but never that of a sleep. `close` and `connect` take effect in spite
// of EINTR.
__attribute__((cold)) static bool must_repeat(RkTimedCall *call, int result)
{
    int syscall = call->type.syscall, earlier_errno = call->errno_at_sample - 1;
    bool has_failed = syscall == SYS_clock_nanosleep || (result == -1 && errno == EINTR);
    call->errno_at_sample = 0;
    if (!has_failed || call->signal || syscall == SYS_close || syscall == SYS_connect)
        return false;
    errno = earlier_errno;
    return true;
}

#define UNINTERRUPTED(call, expression)                                      \
    ({                                                                       \
        long result;                                                         \
        do                                                                   \
            result = (expression);                                           \
        while ((call).errno_at_sample && must_repeat(&(call), (int)result)); \
        result;                                                              \
    })

// Inlined, since a second frame would take more of a stack that may be tiny.
static inline __attribute__((always_inline)) long time_call(Function *real, RkCallType type, long a, long b, long c,
                                                            long d, long e, long f)
{
    RkTimedCall call = {.function = real, .arguments = {a, b, c, d, e, f}, type};
    RK_BEGIN_CALL(&call);
    return rk_end_call(&call, UNINTERRUPTED(call, real(a, b, c, d, e, f)));
}

// `may_switch` is an expression of the first argument, `object`. It spares the usual, quick case the clock. Should it
// be wrong, the wait is still found by polling. The rest is a function of its own, so that the quick case saves no
// registers.
#define WRAP(function, may_switch, ...)                                                                   \
    static RkNext real_##function = {#function, NULL};                                                    \
    __attribute__((noinline)) static long slow_##function(long a, long b, long c, long d, long e, long f) \
    {                                                                                                     \
        Function *real = (Function *)(real_##function.address ?: rk_resolve_next(&real_##function));      \
        return rk_times_calls() ? time_call(real, (RkCallType){.syscall = __VA_ARGS__}, a, b, c, d, e, f) \
                                : real(a, b, c, d, e, f);                                                 \
    }                                                                                                     \
    long rk_timed_##function(long a, long b, long c, long d, long e, long f);                             \
    long rk_timed_##function(long a, long b, long c, long d, long e, long f)                              \
    {                                                                                                     \
        Function *real = (Function *)real_##function.address;                                             \
        const void *object __attribute__((unused)) = (const void *)a;                                     \
        return !(may_switch) && real ? real(a, b, c, d, e, f) : slow_##function(a, b, c, d, e, f);        \
    }                                                                                                     \
    RK_EXPORT __typeof__(rk_timed_##function) rk_exported_##function __asm__(#function)                   \
        __attribute__((weak, alias("rk_timed_" #function)));

#define AS(role, function, syscall) WRAP(function, true, SYS_##syscall, RK_WAIT_BY_SYSCALL, RK_ROLE_##role)
#define CALL(function, syscall) AS(NONE, function, syscall)
#define SAME(function) CALL(function, function)
#define ON_FUTEX(kind, role, function, may_switch, is_c11) \
    WRAP(function, may_switch, SYS_futex, RK_WAIT_##kind, RK_ROLE_##role, is_c11)
#define LOCK(role, function, may_switch) ON_FUTEX(CONTENDED, role, function, may_switch, false)
#define WAIT(role, function, may_switch) ON_FUTEX(IDLE, role, function, may_switch, false)
#define WAKE(role, function, may_switch) ON_FUTEX(QUEUED, role, function, may_switch, false)
#define C11(kind, role, function, may_switch) ON_FUTEX(kind, role, function, may_switch, true)
#define NEVER_BLOCKS(role, function, syscall, may_switch) \
    WRAP(function, may_switch, SYS_##syscall, RK_WAIT_QUEUED, RK_ROLE_##role)

// A call that did not wait in this run may do so in a replay.
#define FOR_WAKEUPS rk_traces(RK_TRACE_WAKEUP)
#define IS_EMPTY (!rk_word_of(object, RK_SEMAPHORE_VALUE) || FOR_WAKEUPS)

// A virtual machine may build its locks on conditions and semaphores, and `-locks` wants their holders. Only the
// tracing agent has this function.
__attribute__((weak, visibility("hidden"))) void rk_sync_wake(void *futex);

static inline bool hands_over(const void *object, bool has_waiters)
{
    if (has_waiters && rk_traces(RK_TRACE_SYNC) && rk_current_thread() && rk_own.thread->vms)
        rk_sync_wake((void *)object);
    return has_waiters;
}

// clang-format off
CALL(nanosleep, clock_nanosleep) CALL(usleep, clock_nanosleep) CALL(sleep, clock_nanosleep) SAME(clock_nanosleep)
CALL(thrd_sleep, clock_nanosleep) SAME(pause) CALL(sigsuspend, rt_sigsuspend)
AS(AWAIT_SIGNAL, sigwait, rt_sigtimedwait) AS(AWAIT_SIGNAL, sigwaitinfo, rt_sigtimedwait)
AS(AWAIT_SIGNAL, sigtimedwait, rt_sigtimedwait)
NEVER_BLOCKS(KILL, kill, kill, true) NEVER_BLOCKS(KILL, sigqueue, rt_sigqueueinfo, true)
NEVER_BLOCKS(KILL_GROUP, killpg, kill, true) NEVER_BLOCKS(CANCEL, pthread_cancel, tgkill, FOR_WAKEUPS)
AS(CHILD, wait, wait4) AS(CHILD, waitpid, wait4) AS(CHILD, wait3, wait4) AS(CHILD, wait4, wait4)
AS(CHILD_INFO, waitid, waitid)

AS(POLL, poll, poll) AS(POLL, __poll_chk, poll) AS(POLL, ppoll, ppoll) AS(POLL, __ppoll_chk, ppoll)
AS(SELECT, select, pselect6) AS(SELECT, pselect, pselect6)
AS(EPOLL, epoll_wait, epoll_wait) AS(EPOLL, epoll_pwait, epoll_pwait)
WRAP(epoll_pwait2, true, SYSCALL_EPOLL_PWAIT2, RK_WAIT_BY_SYSCALL, RK_ROLE_EPOLL)
NEVER_BLOCKS(WATCH, epoll_ctl, epoll_ctl, FOR_WAKEUPS)

AS(READ, read, read) AS(READ, __read_chk, read) AS(READ_VECTOR, readv, readv) AS(READ_VECTOR, eventfd_read, read)
CALL(pread, pread64) SAME(pread64) CALL(__pread_chk, pread64) CALL(__pread64_chk, pread64) SAME(preadv)
CALL(preadv64, preadv) AS(READ_VECTOR, preadv2, preadv2) AS(READ_VECTOR, preadv64v2, preadv2)
AS(WRITE, write, write) AS(WRITE_VECTOR, writev, writev) AS(WRITE_VECTOR, eventfd_write, write)
CALL(pwrite, pwrite64) SAME(pwrite64) SAME(pwritev) CALL(pwritev64, pwritev)
AS(WRITE_VECTOR, pwritev2, pwritev2) AS(WRITE_VECTOR, pwritev64v2, pwritev2)
AS(WRITE_VECTOR, sendfile, sendfile) AS(WRITE_VECTOR, sendfile64, sendfile) AS(WRITE_VECTOR, vmsplice, vmsplice)
AS(SPLICE, splice, splice) SAME(tee) SAME(copy_file_range)

AS(RECEIVE, recv, recvfrom) AS(READ, __recv_chk, recvfrom) AS(RECEIVE, recvfrom, recvfrom)
AS(READ, __recvfrom_chk, recvfrom) AS(RECEIVE_MESSAGE, recvmsg, recvmsg) AS(READ_VECTOR, recvmmsg, recvmmsg)
AS(WRITE, send, sendto) AS(SEND_TO, sendto, sendto) AS(WRITE_VECTOR, sendmsg, sendmsg)
AS(WRITE_VECTOR, sendmmsg, sendmmsg) AS(ACCEPT, accept, accept) AS(ACCEPT, accept4, accept4)
AS(CONNECT, connect, connect) NEVER_BLOCKS(SHUTDOWN, shutdown, shutdown, true)

CALL(open, openat) CALL(open64, openat) SAME(openat) CALL(openat64, openat) SAME(openat2)
SAME(close) SAME(rename) SAME(unlink)
SAME(fsync) SAME(fdatasync) SAME(sync) SAME(syncfs) SAME(sync_file_range) SAME(msync) SAME(ftruncate)
CALL(ftruncate64, ftruncate) SAME(fallocate) CALL(fallocate64, fallocate) CALL(posix_fallocate, fallocate)
CALL(posix_fallocate64, fallocate) SAME(ioctl) SAME(flock) SAME(fcntl) CALL(fcntl64, fcntl)

SAME(msgrcv) SAME(msgsnd) CALL(semop, semtimedop) SAME(semtimedop) CALL(mq_receive, mq_timedreceive)
SAME(mq_timedreceive) CALL(mq_send, mq_timedsend) SAME(mq_timedsend)

LOCK(LOCK, pthread_mutex_lock, rk_mutex_is_held(object)) LOCK(LOCK, pthread_mutex_timedlock, rk_mutex_is_held(object))
LOCK(LOCK, pthread_mutex_clocklock, rk_mutex_is_held(object))
WAKE(UNLOCK, pthread_mutex_unlock, rk_mutex_has_waiters(object))
C11(CONTENDED, LOCK, mtx_lock, rk_mutex_is_held(object)) C11(CONTENDED, LOCK, mtx_timedlock, rk_mutex_is_held(object))
C11(QUEUED, UNLOCK, mtx_unlock, rk_mutex_has_waiters(object))

LOCK(RWLOCK, pthread_rwlock_rdlock, rk_rwlock_has_writer(object))
LOCK(RWLOCK, pthread_rwlock_timedrdlock, rk_rwlock_has_writer(object))
LOCK(RWLOCK, pthread_rwlock_clockrdlock, rk_rwlock_has_writer(object))
LOCK(RWLOCK, pthread_rwlock_wrlock, rk_rwlock_is_held(object))
LOCK(RWLOCK, pthread_rwlock_timedwrlock, rk_rwlock_is_held(object))
LOCK(RWLOCK, pthread_rwlock_clockwrlock, rk_rwlock_is_held(object))
WAKE(RWUNLOCK, pthread_rwlock_unlock, rk_rwlock_has_sleepers(object))

WAIT(CONDITION, pthread_cond_wait, true) WAIT(CONDITION, pthread_cond_timedwait, true)
WAIT(CONDITION, pthread_cond_clockwait, true)
WAKE(NOTIFY, pthread_cond_signal, hands_over(object, rk_condition_has_sleepers(object)))
WAKE(BROADCAST, pthread_cond_broadcast, rk_condition_has_sleepers(object))
C11(IDLE, CONDITION, cnd_wait, true) C11(IDLE, CONDITION, cnd_timedwait, true)
C11(QUEUED, NOTIFY, cnd_signal, rk_condition_has_sleepers(object))
C11(QUEUED, BROADCAST, cnd_broadcast, rk_condition_has_sleepers(object))

WAIT(TAKE, sem_wait, IS_EMPTY) WAIT(TAKE, sem_timedwait, IS_EMPTY) WAIT(TAKE, sem_clockwait, IS_EMPTY)
WAKE(TAKE, sem_trywait, FOR_WAKEUPS) WAKE(COUNT, sem_init, FOR_WAKEUPS)
WAKE(POST, sem_post, hands_over(object, rk_word_of(object, RK_SEMAPHORE_WAITERS)) || FOR_WAKEUPS)

WAIT(BARRIER, pthread_barrier_wait, true)
CALL(pthread_create, clone) CALL(thrd_create, clone)
WAIT(JOIN, pthread_join, true) WAIT(JOIN, pthread_timedjoin_np, true) WAIT(JOIN, pthread_clockjoin_np, true)
WAKE(JOIN, pthread_tryjoin_np, FOR_WAKEUPS) C11(IDLE, JOIN, thrd_join, true)
NEVER_BLOCKS(NONE, sched_yield, sched_yield, true) NEVER_BLOCKS(NONE, thrd_yield, sched_yield, true)

static RkNext real_syscall = {"syscall", NULL};
// clang-format on

// Any other leaves by a jump, since some, such as clone, do not return as a function does.
static bool is_timed(long number)
{
    switch (number) {
    case SYS_futex:
    case SYSCALL_FUTEX_WAITV:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_sched_yield:
    case SYS_read:
    case SYS_write:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_ppoll:
    case SYS_epoll_pwait:
    case SYSCALL_EPOLL_PWAIT2:
    case SYS_io_getevents:
    case SYSCALL_IO_URING_ENTER:
        return true;
    default:
        return number == SYS_poll || number == SYS_epoll_wait;
    }
}

static RkCallRole role_of(long number, int operation)
{
    int command = operation & FUTEX_CMD_MASK;
    if (number == SYS_futex)
        return command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET   ? RK_ROLE_FUTEX_WAKE
               : command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ? RK_ROLE_FUTEX_WAIT
                                                                       : RK_ROLE_NONE;
    if (number == SYS_epoll_wait || number == SYS_epoll_pwait || number == SYSCALL_EPOLL_PWAIT2)
        return RK_ROLE_EPOLL;
    if (number == SYS_poll || number == SYS_ppoll)
        return RK_ROLE_POLL;
    return number == SYS_read ? RK_ROLE_READ : number == SYS_write ? RK_ROLE_WRITE : RK_ROLE_NONE;
}

__attribute__((noinline)) static long time_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    RkCallRole role = role_of(number, (int)b);
    RkWaitKind kind = role == RK_ROLE_FUTEX_WAKE || number == SYS_sched_yield ? RK_WAIT_QUEUED : RK_WAIT_BY_SYSCALL;
    RkTimedCall call = {
        .function = real_syscall.address, .arguments = {a, b, c, d, e, f}, {(int16_t)number, kind, .role = role}};
    RK_BEGIN_CALL(&call);
    return rk_end_call(&call, UNINTERRUPTED(call, ((Function *)real_syscall.address)(number, a, b, c, d, e, f)));
}

long rk_timed_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    Function *real = (Function *)(real_syscall.address ?: rk_resolve_next(&real_syscall));
    return is_timed(number) && rk_times_calls() ? time_syscall(number, a, b, c, d, e, f)
                                                : real(number, a, b, c, d, e, f);
}
