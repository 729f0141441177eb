// A thread waits on each kind of lock and of idle wait, all at once. Prints each thread's name after `+` if that is
// contention, and after `-` if it is not.
#include "blocking.h"

#include <linux/futex.h>
#include <semaphore.h>
#include <stdint.h>
#include <threads.h>

#define FAR 60
#define HOLD_MICROSECONDS 300000

typedef struct Waiter Waiter;
struct Waiter {
    const char *name;
    void (*wait)(Waiter *);
    int type, robustness, protocol, sharing;
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    pthread_t thread;
    _Atomic pid_t tid;
};

static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER, being_read = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11;

// The words of Rust's Mutex, of its RwLock under a writer and under a reader, and of its Condvar and parked thread.
static _Atomic uint32_t rust_mutex = 2, rust_written[2] = {0x7fffffff}, rust_read[2] = {0x80000001, 7},
                        rust_condvar[2] = {0, 5}, rust_parked[2] = {0, UINT32_MAX};

static void lock(Waiter *waiter)
{
    require(pthread_mutex_lock(&waiter->mutex) == 0);
}

static void timed(Waiter *waiter)
{
    require(pthread_mutex_timedlock(&waiter->mutex, after(CLOCK_REALTIME, FAR)) == 0);
}

static void clocked(Waiter *waiter)
{
    require(pthread_mutex_clocklock(&waiter->mutex, CLOCK_MONOTONIC, after(CLOCK_MONOTONIC, FAR)) == 0);
}

static void on_condition(Waiter *waiter)
{
    pthread_mutex_lock(&waiter->mutex);
    pthread_cond_wait(&waiter->condition, &waiter->mutex);
}

static void retake(Waiter *waiter)
{
    on_condition(waiter);
}

#define WAIT(name, call)                   \
    FRAME static void name(Waiter *waiter) \
    {                                      \
        (void)waiter;                      \
        call;                              \
    }
#define ON_FUTEX(word) syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, *(word), NULL, NULL, FUTEX_BITSET_MATCH_ANY)

WAIT(reads, pthread_rwlock_rdlock(&written))
WAIT(writes, pthread_rwlock_timedwrlock(&being_read, after(CLOCK_REALTIME, FAR)))
WAIT(in_c11, mtx_timedlock(&c11, after(CLOCK_REALTIME, FAR)))
WAIT(meets, pthread_barrier_wait(&barrier))
WAIT(takes, sem_wait(&semaphore))
WAIT(ends_after, pthread_join(waiter[-1].thread, NULL))
WAIT(raw_1, ON_FUTEX(&rust_mutex))
WAIT(raw_2, ON_FUTEX(&rust_written[0]))
WAIT(raw_3, ON_FUTEX(&rust_read[1]))
WAIT(raw_4, ON_FUTEX(&rust_condvar[1]))
WAIT(raw_5, ON_FUTEX(&rust_parked[1]))

static Waiter waiters[] = {
    {"+normal", lock},
    {"+recursive", lock, PTHREAD_MUTEX_RECURSIVE},
    {"+checking", lock, PTHREAD_MUTEX_ERRORCHECK},
    {"+adaptive", lock, PTHREAD_MUTEX_ADAPTIVE_NP},
    {"+robust", lock, .robustness = PTHREAD_MUTEX_ROBUST},
    {"+inheriting", lock, .protocol = PTHREAD_PRIO_INHERIT},
    {"+shared", lock, .sharing = PTHREAD_PROCESS_SHARED},
    {"+timed", timed},
    {"+timed robust", timed, .robustness = PTHREAD_MUTEX_ROBUST},
    {"+timed inherit", timed, .protocol = PTHREAD_PRIO_INHERIT},
    {"+clock shared", clocked, .sharing = PTHREAD_PROCESS_SHARED},
    {"+clock robust", clocked, .robustness = PTHREAD_MUTEX_ROBUST},
    {"+retake", retake},
    {"+retake robust", retake, .robustness = PTHREAD_MUTEX_ROBUST},
    {"+reader", reads},
    {"+writer", writes},
    {"+c11", in_c11},
    {"+raw mutex", raw_1},
    {"+raw reader", raw_2},
    {"+raw writer", raw_3},
    {"-raw condition", raw_4},
    {"-raw parked", raw_5},
    {"-condition", on_condition},
    {"-barrier", meets},
    {"-semaphore", takes},
    {"-join", ends_after},
};

static void *run(void *argument)
{
    Waiter *waiter = argument;
    pthread_setname_np(pthread_self(), waiter->name);
    waiter->tid = gettid();
    waiter->wait(waiter);
    return NULL;
}

static void prepare(Waiter *waiter)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, waiter->type);
    pthread_mutexattr_setrobust(&attributes, waiter->robustness);
    pthread_mutexattr_setprotocol(&attributes, waiter->protocol);
    pthread_mutexattr_setpshared(&attributes, waiter->sharing);
    require(pthread_mutex_init(&waiter->mutex, &attributes) == 0);
    if (waiter->wait != retake && waiter->wait != on_condition)
        lock(waiter);
}

int main(void)
{
    pthread_rwlock_wrlock(&written);
    pthread_rwlock_rdlock(&being_read);
    pthread_barrier_init(&barrier, NULL, 2);
    sem_init(&semaphore, 0, 0);
    mtx_init(&c11, mtx_timed);
    mtx_lock(&c11);
    for (Waiter *waiter = waiters; waiter < waiters + sizeof waiters / sizeof *waiters; waiter++) {
        prepare(waiter);
        waiter->thread = start(run, waiter);
        while (!waiter->tid)
            sched_yield();
        await_blocked(waiter->tid);
        if (waiter->wait == retake) {
            lock(waiter);
            pthread_cond_signal(&waiter->condition);
        }
        dprintf(STDOUT_FILENO, "%s\n", waiter->name);
    }
    usleep(HOLD_MICROSECONDS);
}
