// The wrappers of mutexes and read-write locks.
#include "collect/agent/sync/holds.h"
#include "collect/agent/sync/sync_call.h"

#include <limits.h>

// glibc's trylock leaves a robust mutex locked when it finds it beyond recovery. Such a mutex, or one that may become
// so, has one of the two highest numbers as its owner.
static inline int try_mutex(int (*trylock)(pthread_mutex_t *), pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) >= INT_MAX - 1 ? EBUSY : trylock(mutex);
}

// The result of `taking`. The hold is noted first, so that the lock is not held any longer for it.
#define NOTE_HOLD(error_of, taking)                                \
    ({                                                             \
        if (rk_traces(RK_TRACE_SYNC))                              \
            RK_PUSH_HOLD(lock);                                    \
        int taken = (taking);                                      \
        if (error_of(taken) != 0 && error_of(taken) != EOWNERDEAD) \
            rk_pop_hold(lock);                                     \
        taken;                                                     \
    })

#define TRY(function, Lock, type, error_of)                                      \
    RK_DECLARE_NEXT(function);                                                   \
    RK_EXPORT int function(__typeof__(Lock) *lock)                               \
    {                                                                            \
        int result = NOTE_HOLD(error_of, RK_NEXT(function)(lock));               \
        int error = error_of(result);                                            \
        if (rk_traces(RK_TRACE_DEADLOCK) && (error == 0 || error == EOWNERDEAD)) \
            rk_sync_pass(lock, type, RK_SYNC_GIVES_UP, 0, error);                \
        return result;                                                           \
    }

#define ACQUIRE(function, parameters, arguments, is_valid, attempt, type, flags, error_of)                       \
    RK_DECLARE_NEXT(function);                                                                                   \
    RK_EXPORT int function parameters                                                                            \
    {                                                                                                            \
        __auto_type next = RK_NEXT(function);                                                                    \
        if (!rk_traces(RK_TRACE_LOCKING))                                                                        \
            return next arguments;                                                                               \
        if (is_valid)                                                                                            \
            return NOTE_HOLD(error_of, RK_SYNC_TRY_FIRST(error_of, attempt, next arguments, lock, type, flags)); \
        int result = next arguments;                                                                             \
        if (rk_traces(RK_TRACE_DEADLOCK))                                                                        \
            rk_sync_pass(lock, type, flags, 0, error_of(result));                                                \
        return result;                                                                                           \
    }

#define LOCK(function, Lock, attempt, type, error_of) \
    ACQUIRE(function, (__typeof__(Lock) *lock), (lock), true, attempt, type, 0, error_of)

#define TIMED_LOCK(function, Lock, attempt, type, error_of)                                \
    ACQUIRE(function, (__typeof__(Lock) *lock, const struct timespec *time), (lock, time), \
            rk_is_deadline(CLOCK_REALTIME, time), attempt, type, RK_SYNC_GIVES_UP, error_of)

#define CLOCK_LOCK(function, Lock, attempt, type)                                                                  \
    ACQUIRE(function, (__typeof__(Lock) *lock, clockid_t clock, const struct timespec *time), (lock, clock, time), \
            rk_is_deadline(clock, time), attempt, type, RK_SYNC_GIVES_UP, rk_posix_error)

#define UNLOCK(function, Lock, type, has_waiters)                                                    \
    RK_DECLARE_NEXT(function);                                                                       \
    RK_EXPORT int function(__typeof__(Lock) *lock)                                                   \
    {                                                                                                \
        if (rk_traces(RK_TRACE_DEADLOCK) || (rk_traces(RK_TRACE_SYNC) && has_waiters((void *)lock))) \
            rk_sync_release(lock, type);                                                             \
        rk_pop_hold(lock);                                                                           \
        return RK_NEXT(function)(lock);                                                              \
    }

#define TRY_MUTEX try_mutex(RK_NEXT(pthread_mutex_trylock), lock)
#define TRY_READING RK_NEXT(pthread_rwlock_tryrdlock)(lock)
#define TRY_WRITING RK_NEXT(pthread_rwlock_trywrlock)(lock)

// clang-format off
TRY(pthread_mutex_trylock, pthread_mutex_t, RK_SYNC_MUTEX, rk_posix_error)
LOCK(pthread_mutex_lock, pthread_mutex_t, TRY_MUTEX, RK_SYNC_MUTEX, rk_posix_error)
TIMED_LOCK(pthread_mutex_timedlock, pthread_mutex_t, TRY_MUTEX, RK_SYNC_MUTEX, rk_posix_error)
CLOCK_LOCK(pthread_mutex_clocklock, pthread_mutex_t, TRY_MUTEX, RK_SYNC_MUTEX)
UNLOCK(pthread_mutex_unlock, pthread_mutex_t, RK_SYNC_MUTEX, rk_mutex_has_waiters)

TRY(mtx_trylock, mtx_t, RK_SYNC_MUTEX, rk_c11_error)
LOCK(mtx_lock, mtx_t, RK_NEXT(mtx_trylock)(lock), RK_SYNC_MUTEX, rk_c11_error)
TIMED_LOCK(mtx_timedlock, mtx_t, RK_NEXT(mtx_trylock)(lock), RK_SYNC_MUTEX, rk_c11_error)
UNLOCK(mtx_unlock, mtx_t, RK_SYNC_MUTEX, rk_mutex_has_waiters)

TRY(pthread_rwlock_tryrdlock, pthread_rwlock_t, RK_SYNC_READ_LOCK, rk_posix_error)
LOCK(pthread_rwlock_rdlock, pthread_rwlock_t, TRY_READING, RK_SYNC_READ_LOCK, rk_posix_error)
TIMED_LOCK(pthread_rwlock_timedrdlock, pthread_rwlock_t, TRY_READING, RK_SYNC_READ_LOCK, rk_posix_error)
CLOCK_LOCK(pthread_rwlock_clockrdlock, pthread_rwlock_t, TRY_READING, RK_SYNC_READ_LOCK)

TRY(pthread_rwlock_trywrlock, pthread_rwlock_t, RK_SYNC_WRITE_LOCK, rk_posix_error)
LOCK(pthread_rwlock_wrlock, pthread_rwlock_t, TRY_WRITING, RK_SYNC_WRITE_LOCK, rk_posix_error)
TIMED_LOCK(pthread_rwlock_timedwrlock, pthread_rwlock_t, TRY_WRITING, RK_SYNC_WRITE_LOCK, rk_posix_error)
CLOCK_LOCK(pthread_rwlock_clockwrlock, pthread_rwlock_t, TRY_WRITING, RK_SYNC_WRITE_LOCK)
UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t, RK_SYNC_WRITE_LOCK, rk_rwlock_has_sleepers)
// clang-format on

RK_DECLARE_NEXT(pthread_mutex_init);
RK_DECLARE_NEXT(pthread_mutex_destroy);
RK_DECLARE_NEXT(pthread_rwlock_destroy);
RK_DECLARE_NEXT(mtx_destroy);

static int after_ending(void *lock, int result)
{
    if (result == 0 && rk_traces(RK_TRACE_DEADLOCK))
        rk_sync_destroy(lock);
    return result;
}

RK_EXPORT int pthread_mutex_init(pthread_mutex_t *lock, const pthread_mutexattr_t *attributes)
{
    return after_ending(lock, RK_NEXT(pthread_mutex_init)(lock, attributes));
}

RK_EXPORT int pthread_mutex_destroy(pthread_mutex_t *lock)
{
    return after_ending(lock, RK_NEXT(pthread_mutex_destroy)(lock));
}

RK_EXPORT int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
    return after_ending(lock, RK_NEXT(pthread_rwlock_destroy)(lock));
}

RK_EXPORT void mtx_destroy(mtx_t *lock)
{
    RK_NEXT(mtx_destroy)(lock);
    after_ending(lock, 0);
}
