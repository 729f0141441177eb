// What glibc's locks, conditions and semaphores show of themselves. Any of it may be out of date at once.
#pragma once

#include "collect/agent/base/agent.h"

#define RK_PEEK(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

// Bits of a mutex's `__kind`. They are fixed, since a shared mutex may be older than the libc that uses it.
enum { RK_MUTEX_TYPE = 3, RK_MUTEX_ROBUST = 16, RK_MUTEX_INHERITS = 32, RK_MUTEX_SHARED = 128 };

static inline bool rk_mutex_is_held(const pthread_mutex_t *mutex)
{
    return RK_PEEK(mutex->__data.__lock) && RK_PEEK(mutex->__data.__owner) != rk_own.tid;
}

// The sign bit is FUTEX_WAITERS.
static inline bool rk_mutex_has_waiters(const pthread_mutex_t *mutex)
{
    int word = RK_PEEK(mutex->__data.__lock);
    return mutex->__data.__kind & (RK_MUTEX_ROBUST | RK_MUTEX_INHERITS) ? word < 0 : word & 2;
}

// The count of readers is above the bits WRPHASE, WRLOCKED and RWAITING.
static inline bool rk_rwlock_has_writer(const pthread_rwlock_t *lock)
{
    return RK_PEEK(lock->__data.__readers) & 2;
}

static inline bool rk_rwlock_is_held(const pthread_rwlock_t *lock)
{
    return RK_PEEK(lock->__data.__readers) > 1;
}

// A thread sets FUTEX_USED in a word, or RWAITING, before it sleeps there.
static inline bool rk_rwlock_has_sleepers(const pthread_rwlock_t *lock)
{
    return (RK_PEEK(lock->__data.__wrphase_futex) | RK_PEEK(lock->__data.__writers_futex)) & 2 ||
           RK_PEEK(lock->__data.__readers) & 4;
}

static inline bool rk_condition_has_sleepers(const pthread_cond_t *condition)
{
    return RK_PEEK(condition->__data.__wrefs) >> 3;
}

// The 32-bit words of a sem_t and of a pthread_barrier_t, whose headers name none.
enum { RK_SEMAPHORE_VALUE, RK_SEMAPHORE_WAITERS, RK_SEMAPHORE_IS_SHARED };
enum { RK_BARRIER_COUNT = 2, RK_BARRIER_IS_SHARED };

static inline uint32_t rk_word_of(const void *object, int index)
{
    return RK_PEEK(((const uint32_t *)object)[index]);
}
