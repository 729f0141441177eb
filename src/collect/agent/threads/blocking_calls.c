// Thin wrappers on the functions of libc in which a thread may give up the CPU: by blocking, or by waking a thread that
// takes its place. Each parameter fits one word, so one form of wrapper serves them all.
//
// They are exported weakly. Where the tracing agent has a wrapper of its own, RK_NEXT leads from that to the one here.
#include "collect/agent/threads/call_timer.h"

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

static inline void keep_arguments(RkTimedCall *call, long a, long b, long c, long d)
{
    call->arguments[0] = a;
    call->arguments[1] = b;
    call->arguments[2] = c;
    call->arguments[3] = d;
}

static inline long time_call(Function *real, RkCallType type, long a, long b, long c, long d, long e, long f)
{
    RkTimedCall call;
    keep_arguments(&call, a, b, c, d);
    rk_begin_call(&call, real, __builtin_frame_address(0));
    long result = real(a, b, c, d, e, f);
    rk_end_call(&call, type);
    return result;
}

// `may_switch` is an expression of the first argument, `object`. It spares the usual, quick case the clock. Should it
// be wrong, the wait is still found by polling.
#define WRAP(function, number, kind, may_switch)                                                     \
    static RkNext real_##function = {#function, NULL};                                               \
    long rk_timed_##function(long a, long b, long c, long d, long e, long f);                        \
    long rk_timed_##function(long a, long b, long c, long d, long e, long f)                         \
    {                                                                                                \
        Function *real = (Function *)(real_##function.address ?: rk_resolve_next(&real_##function)); \
        const void *object __attribute__((unused)) = (const void *)a;                                \
        if (!(may_switch) || !rk_times_calls())                                                      \
            return real(a, b, c, d, e, f);                                                           \
        return time_call(real, (RkCallType){number, kind}, a, b, c, d, e, f);                        \
    }                                                                                                \
    RK_EXPORT __typeof__(rk_timed_##function) rk_exported_##function __asm__(#function)              \
        __attribute__((weak, alias("rk_timed_" #function)));

#define CALL(function, syscall) WRAP(function, SYS_##syscall, RK_WAIT_BY_SYSCALL, true)
#define SAME(function) CALL(function, function)
#define LOCK(function, may_switch) WRAP(function, SYS_futex, RK_WAIT_CONTENDED, may_switch)
#define WAIT(function, may_switch) WRAP(function, SYS_futex, RK_WAIT_IDLE, may_switch)
#define WAKE(function, may_switch) WRAP(function, SYS_futex, RK_WAIT_QUEUED, may_switch)

#define PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

static inline bool is_held(const pthread_mutex_t *mutex)
{
    return PEEK(mutex->__data.__lock) && PEEK(mutex->__data.__owner) != rk_own.tid;
}

static inline bool is_wanted(const pthread_mutex_t *mutex)
{
    int word = PEEK(mutex->__data.__lock);
    return word == 2 || word < 0; // FUTEX_WAITERS, in a robust or priority-inheriting one
}

// glibc keeps the count of readers above the bits WRPHASE, WRLOCKED and RWAITING.
static inline bool has_writer(const pthread_rwlock_t *lock)
{
    return PEEK(lock->__data.__readers) & 2;
}

static inline bool has_holder(const pthread_rwlock_t *lock)
{
    return PEEK(lock->__data.__readers) > 1;
}

static inline bool has_sleepers(const pthread_cond_t *condition)
{
    return PEEK(condition->__data.__wrefs) >> 3;
}

// A semaphore starts with its value, and then the number of its waiters.
static inline uint32_t semaphore_word(const void *semaphore, int index)
{
    return PEEK(((const uint32_t *)semaphore)[index]);
}

// clang-format off
CALL(nanosleep, clock_nanosleep) CALL(usleep, clock_nanosleep) CALL(sleep, clock_nanosleep) SAME(clock_nanosleep)
CALL(thrd_sleep, clock_nanosleep) SAME(pause) CALL(sigsuspend, rt_sigsuspend) CALL(sigwait, rt_sigtimedwait)
CALL(sigwaitinfo, rt_sigtimedwait) CALL(sigtimedwait, rt_sigtimedwait)
CALL(wait, wait4) CALL(waitpid, wait4) CALL(wait3, wait4) SAME(wait4) SAME(waitid)

SAME(poll) CALL(__poll_chk, poll) SAME(ppoll) CALL(__ppoll_chk, ppoll) CALL(select, pselect6) CALL(pselect, pselect6)
SAME(epoll_wait) SAME(epoll_pwait) WRAP(epoll_pwait2, SYSCALL_EPOLL_PWAIT2, RK_WAIT_BY_SYSCALL, true)

SAME(read) CALL(__read_chk, read) CALL(pread, pread64) SAME(pread64) CALL(__pread_chk, pread64)
CALL(__pread64_chk, pread64) SAME(readv) SAME(preadv) CALL(preadv64, preadv) SAME(preadv2) CALL(preadv64v2, preadv2)
SAME(write) CALL(pwrite, pwrite64) SAME(pwrite64) SAME(writev) SAME(pwritev) CALL(pwritev64, pwritev) SAME(pwritev2)
CALL(pwritev64v2, pwritev2) CALL(eventfd_read, read) CALL(eventfd_write, write)
SAME(sendfile) CALL(sendfile64, sendfile) SAME(splice) SAME(tee) SAME(vmsplice) SAME(copy_file_range)

CALL(recv, recvfrom) CALL(__recv_chk, recvfrom) SAME(recvfrom) CALL(__recvfrom_chk, recvfrom) SAME(recvmsg)
SAME(recvmmsg) CALL(send, sendto) SAME(sendto) SAME(sendmsg) SAME(sendmmsg) SAME(accept) SAME(accept4) SAME(connect)

CALL(open, openat) CALL(open64, openat) SAME(openat) CALL(openat64, openat) SAME(close) SAME(rename) SAME(unlink)
SAME(fsync) SAME(fdatasync) SAME(sync) SAME(syncfs) SAME(sync_file_range) SAME(msync) SAME(ftruncate)
CALL(ftruncate64, ftruncate) SAME(fallocate) CALL(fallocate64, fallocate) CALL(posix_fallocate, fallocate)
CALL(posix_fallocate64, fallocate) SAME(ioctl) SAME(flock) SAME(fcntl) CALL(fcntl64, fcntl)

SAME(msgrcv) SAME(msgsnd) CALL(semop, semtimedop) SAME(semtimedop) CALL(mq_receive, mq_timedreceive)
SAME(mq_timedreceive) CALL(mq_send, mq_timedsend) SAME(mq_timedsend)

LOCK(pthread_mutex_lock, is_held(object)) LOCK(pthread_mutex_timedlock, is_held(object))
LOCK(pthread_mutex_clocklock, is_held(object)) LOCK(mtx_lock, is_held(object)) LOCK(mtx_timedlock, is_held(object))
LOCK(pthread_rwlock_rdlock, has_writer(object)) LOCK(pthread_rwlock_wrlock, has_holder(object))
LOCK(pthread_rwlock_timedrdlock, has_writer(object)) LOCK(pthread_rwlock_timedwrlock, has_holder(object))
LOCK(pthread_rwlock_clockrdlock, has_writer(object)) LOCK(pthread_rwlock_clockwrlock, has_holder(object))

WAIT(pthread_cond_wait, true) WAIT(pthread_cond_timedwait, true) WAIT(pthread_cond_clockwait, true)
WAIT(cnd_wait, true) WAIT(cnd_timedwait, true) WAIT(pthread_barrier_wait, true)
WAIT(sem_wait, !semaphore_word(object, 0)) WAIT(sem_timedwait, !semaphore_word(object, 0))
WAIT(sem_clockwait, !semaphore_word(object, 0))
WAIT(pthread_join, true) WAIT(pthread_timedjoin_np, true) WAIT(pthread_clockjoin_np, true) WAIT(thrd_join, true)

WAKE(pthread_mutex_unlock, is_wanted(object)) WAKE(mtx_unlock, is_wanted(object))
WAKE(pthread_cond_signal, has_sleepers(object)) WAKE(pthread_cond_broadcast, has_sleepers(object))
WAKE(cnd_signal, has_sleepers(object)) WAKE(cnd_broadcast, has_sleepers(object))
WAKE(sem_post, semaphore_word(object, 1))
WRAP(sched_yield, SYS_sched_yield, RK_WAIT_QUEUED, true) WRAP(thrd_yield, SYS_sched_yield, RK_WAIT_QUEUED, true)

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

__attribute__((noinline)) static long time_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    int operation = (int)b & FUTEX_CMD_MASK;
    bool wakes = number == SYS_futex && (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET);
    RkTimedCall call;
    keep_arguments(&call, a, b, c, d);
    rk_begin_call(&call, real_syscall.address, __builtin_frame_address(0));
    long result = ((Function *)real_syscall.address)(number, a, b, c, d, e, f);
    rk_end_call(
        &call, (RkCallType){(int32_t)number, wakes || number == SYS_sched_yield ? RK_WAIT_QUEUED : RK_WAIT_BY_SYSCALL});
    return result;
}

long rk_timed_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    Function *real = (Function *)(real_syscall.address ?: rk_resolve_next(&real_syscall));
    return is_timed(number) && rk_times_calls() ? time_syscall(number, a, b, c, d, e, f)
                                                : real(number, a, b, c, d, e, f);
}
