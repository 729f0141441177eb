// Prints what calls give at their edges, which must be the same under `collect`.
#include "blocking.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <threads.h>

#define SHOW(call)                                   \
    do {                                             \
        errno = EDOM;                                \
        int result = (call);                         \
        printf("%s: %d %d\n", #call, result, errno); \
    } while (0)

__asm__(".symver old_init, pthread_cond_init@GLIBC_2.2.5");
__asm__(".symver old_wait, pthread_cond_wait@GLIBC_2.2.5");
__asm__(".symver old_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
__asm__(".symver old_signal, pthread_cond_signal@GLIBC_2.2.5");
int old_init(pthread_cond_t *condition, const pthread_condattr_t *attributes);
int old_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
int old_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *time);
int old_signal(pthread_cond_t *condition);

static const struct timespec past = {1, 0}, bad = {1, -1};
static pthread_mutex_t mutex;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER, old_condition;
static sem_t semaphore;
static atomic_int waiter;

static void *die_holding(void *unused)
{
    pthread_mutex_lock(&mutex);
    return unused;
}

static void mutexes(void)
{
    for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++) {
        make_mutex(&mutex, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, protocol);
        SHOW(pthread_mutex_unlock(&mutex));
        SHOW(pthread_cond_wait(&condition, &mutex));
        SHOW(pthread_mutex_clocklock(&mutex, CLOCK_THREAD_CPUTIME_ID, &past));
        SHOW(pthread_mutex_timedlock(&mutex, &bad));
        SHOW(pthread_mutex_lock(&mutex));
        SHOW(pthread_mutex_trylock(&mutex));
        SHOW(pthread_cond_timedwait(&condition, &mutex, &bad));
        SHOW(pthread_cond_timedwait(&condition, &mutex, &past));
        SHOW(pthread_mutex_unlock(&mutex));

        make_mutex(&mutex, PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, protocol);
        pthread_join(start(die_holding, NULL), NULL);
        SHOW(pthread_mutex_lock(&mutex));
        SHOW(pthread_mutex_unlock(&mutex));
        SHOW(pthread_mutex_lock(&mutex));
        SHOW(pthread_mutex_timedlock(&mutex, &past));
    }
    mtx_t plain;
    mtx_init(&plain, mtx_timed);
    SHOW(mtx_lock(&plain));
    SHOW(mtx_trylock(&plain));
    SHOW(mtx_timedlock(&plain, &past));
}

static void others(void)
{
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &bad));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, &past));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    sem_init(&semaphore, 0, 1);
    SHOW(sem_timedwait(&semaphore, &bad));
    SHOW(sem_clockwait(&semaphore, CLOCK_THREAD_CPUTIME_ID, &past));
    SHOW(sem_timedwait(&semaphore, &past));
    SHOW(sem_timedwait(&semaphore, &past));
    SHOW(pthread_join(pthread_self(), NULL));
    SHOW(thrd_join(thrd_current(), NULL));
}

static void *take_though_cancelled(void *form)
{
    pthread_cancel(pthread_self());
    if (*(int *)form == 0)
        sem_wait(&semaphore);
    else if (*(int *)form == 1)
        sem_timedwait(&semaphore, &past);
    else
        sem_clockwait(&semaphore, CLOCK_MONOTONIC, &past);
    return NULL;
}

static void unlock(void *lock)
{
    SHOW(pthread_mutex_unlock(lock));
}

static void *wait_for_ever(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_cleanup_push(unlock, &mutex);
    waiter = gettid();
    while (pthread_cond_wait(&condition, &mutex) == 0) {
    }
    pthread_cleanup_pop(true);
    return unused;
}

static bool was_cancelled(pthread_t thread)
{
    void *value;
    return pthread_join(thread, &value) == 0 && value == PTHREAD_CANCELED;
}

static void cancellation(void)
{
    for (int form = 0; form < 3; form++) {
        sem_init(&semaphore, 0, 1);
        printf("cancelled: %d\n", was_cancelled(start(take_though_cancelled, &form)));
        SHOW(sem_trywait(&semaphore));
    }
    make_mutex(&mutex, PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE);
    pthread_t thread = start(wait_for_ever, NULL);
    AWAIT(waiter);
    await_blocked(waiter);
    pthread_cancel(thread);
    printf("cancelled: %d\n", was_cancelled(thread));
}

static void *signal_the_old_way(void *unused)
{
    pthread_mutex_lock(&mutex);
    old_signal(&old_condition);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static void old_conditions(void)
{
    old_init(&old_condition, NULL);
    pthread_mutex_lock(&mutex);
    SHOW(old_timedwait(&old_condition, &mutex, &past));
    pthread_t thread = start(signal_the_old_way, NULL);
    SHOW(old_wait(&old_condition, &mutex));
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

int main(void)
{
    mutexes();
    others();
    cancellation();
    old_conditions();
}
