// Blocks once in each kind of call, and times it.
#include "blocking.h"

#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <threads.h>

enum { HOLD_MICROSECONDS = 20000, LONG = 600 };

static struct {
    char before[40];
    pthread_mutex_t mutex;
} table;
static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t semaphore;
static mtx_t c11_mutex;
static cnd_t c11_condition;
static pthread_t helper;
static atomic_bool is_ready;
static sigjmp_buf escape;
static double lock_waits;

static void keep_main_waiting(void)
{
    is_ready = true;
    await_blocked(getpid());
    usleep(HOLD_MICROSECONDS);
}

#define HELPER(name, before, then)        \
    FRAME static void *name(void *unused) \
    {                                     \
        before;                           \
        keep_main_waiting();              \
        then;                             \
        return unused;                    \
    }

static void leave_handler(int number)
{
    siglongjmp(escape, number);
}

static pthread_t main_thread;

// clang-format off
HELPER(hold_mutex, pthread_mutex_lock(&table.mutex), pthread_mutex_unlock(&table.mutex))
HELPER(hold_c11_mutex, mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex))
HELPER(hold_to_write, pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock))
HELPER(hold_to_read, pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock))
HELPER(signal_condition, , pthread_cond_signal(&condition))
HELPER(signal_c11_condition, , cnd_signal(&c11_condition))
HELPER(post, , sem_post(&semaphore))
HELPER(come_last, , pthread_barrier_wait(&barrier))
HELPER(interrupt, , pthread_kill(main_thread, SIGUSR1))
HELPER(just_end, , )

// Each case: its name, what the other thread does, the call, and what follows it.
#define LOCK_CASES(X) \
    X(mutex_lock, hold_mutex, pthread_mutex_lock(&table.mutex), pthread_mutex_unlock(&table.mutex)) \
    X(mutex_timed, hold_mutex, pthread_mutex_timedlock(&table.mutex, after(CLOCK_REALTIME, LONG)), pthread_mutex_unlock(&table.mutex)) \
    X(mutex_clock, hold_mutex, pthread_mutex_clocklock(&table.mutex, CLOCK_MONOTONIC, after(CLOCK_MONOTONIC, LONG)), pthread_mutex_unlock(&table.mutex)) \
    X(c11_lock, hold_c11_mutex, mtx_lock(&c11_mutex), mtx_unlock(&c11_mutex)) \
    X(c11_timed, hold_c11_mutex, mtx_timedlock(&c11_mutex, after(CLOCK_REALTIME, LONG)), mtx_unlock(&c11_mutex)) \
    X(read_lock, hold_to_write, pthread_rwlock_rdlock(&rwlock), pthread_rwlock_unlock(&rwlock)) \
    X(read_timed, hold_to_write, pthread_rwlock_timedrdlock(&rwlock, after(CLOCK_REALTIME, LONG)), pthread_rwlock_unlock(&rwlock)) \
    X(read_clock_lock, hold_to_write, pthread_rwlock_clockrdlock(&rwlock, CLOCK_MONOTONIC, after(CLOCK_MONOTONIC, LONG)), pthread_rwlock_unlock(&rwlock)) \
    X(write_lock, hold_to_read, pthread_rwlock_wrlock(&rwlock), pthread_rwlock_unlock(&rwlock)) \
    X(write_timed, hold_to_read, pthread_rwlock_timedwrlock(&rwlock, after(CLOCK_REALTIME, LONG)), pthread_rwlock_unlock(&rwlock)) \
    X(write_clock, hold_to_read, pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, after(CLOCK_MONOTONIC, LONG)), pthread_rwlock_unlock(&rwlock))
#define MUTEX_KINDS(X) \
    X(recursive, hold_mutex, pthread_mutex_lock(&table.mutex), pthread_mutex_unlock(&table.mutex)) \
    X(checking, hold_mutex, pthread_mutex_lock(&table.mutex), pthread_mutex_unlock(&table.mutex)) \
    X(robust, hold_mutex, pthread_mutex_lock(&table.mutex), pthread_mutex_unlock(&table.mutex)) \
    X(inheriting, hold_mutex, pthread_mutex_lock(&table.mutex), pthread_mutex_unlock(&table.mutex))
#define IDLE_CASES(X) \
    X(condition_wait, signal_condition, pthread_cond_wait(&condition, &own), ) \
    X(condition_timed, signal_condition, pthread_cond_timedwait(&condition, &own, after(CLOCK_REALTIME, LONG)), ) \
    X(condition_clock, signal_condition, pthread_cond_clockwait(&condition, &own, CLOCK_MONOTONIC, after(CLOCK_MONOTONIC, LONG)), ) \
    X(c11_wait, signal_c11_condition, cnd_wait(&c11_condition, &c11_mutex), ) \
    X(c11_timed_wait, signal_c11_condition, cnd_timedwait(&c11_condition, &c11_mutex, after(CLOCK_REALTIME, LONG)), ) \
    X(semaphore_wait, post, sem_wait(&semaphore), ) \
    X(semaphore_timed, post, sem_timedwait(&semaphore, after(CLOCK_REALTIME, LONG)), ) \
    X(semaphore_clock, post, sem_clockwait(&semaphore, CLOCK_MONOTONIC, after(CLOCK_MONOTONIC, LONG)), ) \
    X(left_by_longjmp, interrupt, if (!sigsetjmp(escape, true)) sem_wait(&semaphore), ) \
    X(barrier_wait, come_last, pthread_barrier_wait(&barrier), ) \
    X(join, just_end, pthread_join(helper, NULL), helper = 0) \
    X(join_timed, just_end, pthread_timedjoin_np(helper, NULL, after(CLOCK_REALTIME, LONG)), helper = 0) \
    X(join_clock, just_end, pthread_clockjoin_np(helper, NULL, CLOCK_MONOTONIC, after(CLOCK_MONOTONIC, LONG)), helper = 0) \
    X(c11_join, just_end, thrd_join(helper, NULL), helper = 0)
// clang-format on

#define DEFINE(name, other, call, then)                      \
    FRAME static double name(void)                           \
    {                                                        \
        double begin = read_clock(CLOCK_MONOTONIC);          \
        call;                                                \
        double waited = read_clock(CLOCK_MONOTONIC) - begin; \
        then;                                                \
        return waited;                                       \
    }
LOCK_CASES(DEFINE)
MUTEX_KINDS(DEFINE)
IDLE_CASES(DEFINE)

static double run(const char *name, double (*work)(void), void *(*other)(void *))
{
    is_ready = false;
    helper = start(other, NULL);
    AWAIT(is_ready);
    double waited = work();
    if (helper)
        pthread_join(helper, NULL);
    expect_within(name, "e.syncn", 1, 0);
    // No longer than the call, and no shorter than the other thread made it.
    double least = HOLD_MICROSECONDS / 1e6;
    expect_within(name, "e.sync", (waited + least) / 2, (waited - least) / 2);
    return waited;
}

FRAME static void uncontended(void)
{
    for (int i = 0; i < 1000; i++) {
        pthread_mutex_lock(&table.mutex);
        pthread_mutex_unlock(&table.mutex);
        pthread_rwlock_rdlock(&rwlock);
        pthread_rwlock_unlock(&rwlock);
        sem_post(&semaphore);
        sem_wait(&semaphore);
    }
}

#define RUN_LOCK(name, other, call, then) lock_waits += run(#name, name, other);
#define RUN_IDLE(name, other, call, then) run(#name, name, other);

static void run_with_mutex(const char *name, double (*work)(void), int type, int robustness, int protocol)
{
    make_mutex(&table.mutex, type, robustness, protocol);
    lock_waits += run(name, work, hold_mutex);
}

// With an argument, every call is expected to count.
int main(int count, char **arguments __attribute__((unused)))
{
    main_thread = pthread_self();
    signal(SIGUSR1, leave_handler);
    sem_init(&semaphore, 0, 0);
    pthread_barrier_init(&barrier, NULL, 2);
    mtx_init(&c11_mutex, mtx_timed);
    cnd_init(&c11_condition);

    LOCK_CASES(RUN_LOCK)
    run_with_mutex("recursive", recursive, PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    run_with_mutex("checking", checking, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    run_with_mutex("robust", robust, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
    run_with_mutex("inheriting", inheriting, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
    pthread_mutex_lock(&own);
    mtx_lock(&c11_mutex);
    IDLE_CASES(RUN_IDLE)
    uncontended();

    expect_within("uncontended", "e.syncn", count > 1 ? 3000 : 0, 0);
    expect_within("hold_mutex", "e.syncn", count > 1 ? 7 : 0, 0);
    expect_within("come_last", "e.syncn", count > 1, 0);
    expect_timed("<Total>", "e.syncheld", lock_waits);
}
