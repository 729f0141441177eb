// The wrappers of conditions, semaphores, barriers and joins.
#include "collect/agent/sync/sync_call.h"

#include <semaphore.h>

#define WAIT_ON_CONDITION(error_of, blocking)                                                                       \
    (rk_traces(RK_TRACE_LOCKING) ? RK_SYNC_WAIT(error_of, blocking, .object = condition, .type = RK_SYNC_CONDITION, \
                                                .mutex = (pthread_mutex_t *)mutex)                                  \
                                 : (blocking))

// On x86-64 glibc has two layouts of a condition, and a version of these functions for each. So has the agent.
#ifdef __x86_64__
#define OLD_VERSION "GLIBC_2.2.5"
#define NEW_VERSION "GLIBC_2.3.2"
#else
#define OLD_VERSION "GLIBC_2.17"
#define NEW_VERSION OLD_VERSION
#endif

typedef struct {
    const char *name;
    void *old;
    void *new;
} Versions;

long rk_timed_pthread_cond_wait(long, long, long, long, long, long);
long rk_timed_pthread_cond_timedwait(long, long, long, long, long, long);
static Versions waits = {"pthread_cond_wait", .new = rk_timed_pthread_cond_wait};
static Versions timed_waits = {"pthread_cond_timedwait", .new = rk_timed_pthread_cond_timedwait};

static const Versions *find(Versions *versions)
{
    if (!versions->old)
        versions->old = rk_find_next(versions->name, OLD_VERSION);
    return versions;
}

static void find_versions(bool is_forked __attribute__((unused)))
{
    find(&waits);
    find(&timed_waits);
}
RK_AT_START(find_versions);

#define VERSION_OF_WAITS(age, version)                                                                       \
    __asm__(".symver rk_" #age "_wait, pthread_cond_wait" version);                                          \
    RK_EXPORT int rk_##age##_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);                        \
    int rk_##age##_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)                                   \
    {                                                                                                        \
        __typeof__(&pthread_cond_wait) next = find(&waits)->age;                                             \
        return WAIT_ON_CONDITION(rk_posix_error, next(condition, mutex));                                    \
    }                                                                                                        \
    __asm__(".symver rk_" #age "_timedwait, pthread_cond_timedwait" version);                                \
    RK_EXPORT int rk_##age##_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,                    \
                                       const struct timespec *time);                                         \
    int rk_##age##_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *time) \
    {                                                                                                        \
        __typeof__(&pthread_cond_timedwait) next = find(&timed_waits)->age;                                  \
        return WAIT_ON_CONDITION(rk_posix_error, next(condition, mutex, time));                              \
    }

// clang-format off
#ifdef __x86_64__
VERSION_OF_WAITS(old, "@" OLD_VERSION)
#endif
VERSION_OF_WAITS(new, "@@" NEW_VERSION)

RK_DECLARE_NEXT(pthread_cond_clockwait);
// clang-format on
RK_DECLARE_NEXT(cnd_wait);
RK_DECLARE_NEXT(cnd_timedwait);
RK_DECLARE_NEXT(sem_wait);
RK_DECLARE_NEXT(sem_timedwait);
RK_DECLARE_NEXT(sem_clockwait);
RK_DECLARE_NEXT(pthread_barrier_wait);
RK_DECLARE_NEXT(pthread_join);
RK_DECLARE_NEXT(pthread_timedjoin_np);
RK_DECLARE_NEXT(pthread_clockjoin_np);
RK_DECLARE_NEXT(thrd_join);

RK_EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                     const struct timespec *time)
{
    return WAIT_ON_CONDITION(rk_posix_error, RK_NEXT(pthread_cond_clockwait)(condition, mutex, clock, time));
}

RK_EXPORT int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return WAIT_ON_CONDITION(rk_c11_error, RK_NEXT(cnd_wait)(condition, mutex));
}

RK_EXPORT int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *time)
{
    return WAIT_ON_CONDITION(rk_c11_error, RK_NEXT(cnd_timedwait)(condition, mutex, time));
}

// What `try_semaphore` gives if it would have to wait. libc gives only 0 and -1.
enum { SEMAPHORE_BUSY = 1 };

static int try_semaphore(sem_t *semaphore)
{
    int saved = errno, result = sem_trywait(semaphore);
    errno = saved;
    return result == 0 ? 0 : SEMAPHORE_BUSY;
}

static int semaphore_error(int result)
{
    return result == 0 ? 0 : result == SEMAPHORE_BUSY ? EBUSY : errno;
}

#define WAIT_ON_SEMAPHORE(blocking) \
    RK_SYNC_TRY_FIRST(semaphore_error, try_semaphore(semaphore), blocking, semaphore, RK_SYNC_SEMAPHORE, 0)

// This and the next are cancellation points even when they need not wait; sem_clockwait is not.
RK_EXPORT int sem_wait(sem_t *semaphore)
{
    if (!rk_traces(RK_TRACE_SYNC))
        return RK_NEXT(sem_wait)(semaphore);
    pthread_testcancel();
    return WAIT_ON_SEMAPHORE(RK_NEXT(sem_wait)(semaphore));
}

RK_EXPORT int sem_timedwait(sem_t *semaphore, const struct timespec *time)
{
    if (!rk_traces(RK_TRACE_SYNC) || !rk_is_deadline(CLOCK_REALTIME, time))
        return RK_NEXT(sem_timedwait)(semaphore, time);
    pthread_testcancel();
    return WAIT_ON_SEMAPHORE(RK_NEXT(sem_timedwait)(semaphore, time));
}

RK_EXPORT int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
    if (!rk_traces(RK_TRACE_SYNC) || !rk_is_deadline(clock, time))
        return RK_NEXT(sem_clockwait)(semaphore, clock, time);
    return WAIT_ON_SEMAPHORE(RK_NEXT(sem_clockwait)(semaphore, clock, time));
}

// glibc singles out the thread that comes last, and so has not waited: its result is no 0.
RK_EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    __auto_type next = RK_NEXT(pthread_barrier_wait);
    if (!rk_traces(RK_TRACE_SYNC))
        return next(barrier);
    return RK_SYNC_WAIT(rk_posix_error, next(barrier), .object = barrier, .type = RK_SYNC_BARRIER);
}

#define JOIN(is_valid, blocking, flags)                                                                   \
    (rk_traces(RK_TRACE_LOCKING) && thread && (is_valid)                                                  \
         ? RK_SYNC_TRY_FIRST(rk_posix_error, pthread_tryjoin_np(thread, value), blocking, (void *)thread, \
                             RK_SYNC_JOIN, flags)                                                         \
         : (blocking))

RK_EXPORT int pthread_join(pthread_t thread, void **value)
{
    return JOIN(true, RK_NEXT(pthread_join)(thread, value), 0);
}

RK_EXPORT int pthread_timedjoin_np(pthread_t thread, void **value, const struct timespec *time)
{
    return JOIN(true, RK_NEXT(pthread_timedjoin_np)(thread, value, time), time ? RK_SYNC_GIVES_UP : 0);
}

RK_EXPORT int pthread_clockjoin_np(pthread_t thread, void **value, clockid_t clock, const struct timespec *time)
{
    return JOIN(clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC,
                RK_NEXT(pthread_clockjoin_np)(thread, value, clock, time), time ? RK_SYNC_GIVES_UP : 0);
}

static int try_c11_join(thrd_t thread, int *status)
{
    void *value;
    int error = pthread_tryjoin_np(thread, &value);
    if (error == 0 && status)
        *status = (int)(uintptr_t)value;
    return error == 0 ? thrd_success : thrd_busy;
}

RK_EXPORT int thrd_join(thrd_t thread, int *status)
{
    __auto_type next = RK_NEXT(thrd_join);
    if (!rk_traces(RK_TRACE_LOCKING) || !thread)
        return next(thread, status);
    return RK_SYNC_TRY_FIRST(rk_c11_error, try_c11_join(thread, status), next(thread, status), (void *)thread,
                             RK_SYNC_JOIN, 0);
}
