// Each `hold_*` keeps a lock of its own while another thread waits, and the compiler turns most of their unlocks into
// jumps.
#include "blocking.h"

#include <threads.h>

// Unlike FRAME, this leaves tail calls to the compiler.
#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

static pthread_mutex_t plain, nested, outer, wrapped, paired, tried, recursive;
static pthread_rwlock_t shared;
static mtx_t c11;
static _Atomic pid_t waiter_id;
static pthread_t waiter;
static volatile int entries;

static void *wait_for(void *lock)
{
    waiter_id = gettid();
    if (lock == &shared)
        require(pthread_rwlock_wrlock(lock) == 0 && pthread_rwlock_unlock(lock) == 0);
    else
        require(pthread_mutex_lock(lock) == 0 && pthread_mutex_unlock(lock) == 0);
    return NULL;
}

KEEP static void keep_waiting(void *lock)
{
    waiter_id = 0;
    waiter = start(wait_for, lock);
    while (!waiter_id)
        sched_yield();
    await_blocked(waiter_id);
}

KEEP static void enter(pthread_mutex_t *mutex)
{
    require(pthread_mutex_lock(mutex) == 0);
}

KEEP static void leave_checked(pthread_mutex_t *mutex)
{
    require(pthread_mutex_unlock(mutex) == 0);
}

KEEP static void leave(pthread_mutex_t *mutex)
{
    entries--;
    pthread_mutex_unlock(mutex);
}

KEEP static void hold_plain(void)
{
    pthread_mutex_lock(&plain);
    keep_waiting(&plain);
    pthread_mutex_unlock(&plain);
}

KEEP static void hold_nested(void)
{
    pthread_mutex_lock(&outer);
    pthread_mutex_lock(&nested);
    pthread_mutex_unlock(&outer);
    keep_waiting(&nested);
    pthread_mutex_unlock(&nested);
}

KEEP static void hold_wrapped(void)
{
    enter(&wrapped);
    keep_waiting(&wrapped);
    leave_checked(&wrapped);
}

// `enter` took the lock and has gone from the stack, but by returning.
KEEP static void hold_paired(void)
{
    enter(&paired);
    keep_waiting(&paired);
    leave(&paired);
    entries++;
}

KEEP static void hold_tried(void)
{
    require(pthread_mutex_trylock(&tried) == 0);
    keep_waiting(&tried);
    pthread_mutex_unlock(&tried);
}

KEEP static void take_again(void)
{
    pthread_mutex_lock(&recursive);
    pthread_mutex_unlock(&recursive);
}

KEEP static void hold_recursive(void)
{
    pthread_mutex_lock(&recursive);
    keep_waiting(&recursive);
    take_again();
    pthread_mutex_unlock(&recursive);
}

KEEP static void hold_shared(void)
{
    pthread_rwlock_rdlock(&shared);
    keep_waiting(&shared);
    pthread_rwlock_unlock(&shared);
}

KEEP static void hold_c11(void)
{
    mtx_lock(&c11);
    keep_waiting(&c11);
    mtx_unlock(&c11);
}

int main(void)
{
    static void (*const volatile holders[])(void) = {hold_plain, hold_nested,    hold_wrapped, hold_paired,
                                                     hold_tried, hold_recursive, hold_shared,  hold_c11};
    make_mutex(&recursive, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    mtx_init(&c11, mtx_plain);
    for (size_t i = 0; i < sizeof holders / sizeof *holders; i++) {
        holders[i]();
        pthread_join(waiter, NULL);
    }
}
