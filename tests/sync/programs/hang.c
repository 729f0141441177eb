// Hangs in the way that its argument names. A watching thread then kills it, unless there is a second argument.
#include "blocking.h"

#include <signal.h>
#include <stdatomic.h>
#include <string.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static const char *way;
static atomic_int other;

static bool is(const char *name)
{
    return strcmp(way, name) == 0;
}

FRAME static void take_second_then_first(bool hangs)
{
    is("reader") ? pthread_rwlock_rdlock(&shared) : pthread_mutex_lock(&second);
    if (hangs && is("condition")) {
        static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
        pthread_mutex_lock(&first);
        other = gettid();
        pthread_cond_wait(&never, &first);
    }
    if (hangs)
        other = gettid();
    is("timed") ? pthread_mutex_timedlock(&first, after(CLOCK_REALTIME, 600)) : pthread_mutex_lock(&first);
    pthread_mutex_unlock(&first);
    is("reader") ? pthread_rwlock_unlock(&shared) : pthread_mutex_unlock(&second);
}

static atomic_int round_of_other, round_of_main;

// A first round that goes well puts the cycle in the graph of lock order as well.
static void *other_thread(void *unused)
{
    for (int round = 1; round <= 2; round++) {
        AWAIT(round_of_main >= round);
        take_second_then_first(round == 2);
        round_of_other = round;
    }
    return unused;
}

static void *watch(void *unused)
{
    AWAIT(other);
    await_blocked(other);
    await_blocked(getpid());
    kill(getpid(), SIGKILL);
    return unused;
}

FRAME static void take_first_then_second(pthread_t thread, bool hangs)
{
    if (!is("condition"))
        pthread_mutex_lock(&first);
    if (hangs) {
        round_of_main = 2;
        AWAIT(other);
    }
    if (is("condition"))
        pthread_mutex_lock(&first);
    if (hangs && is("join"))
        pthread_join(thread, NULL);
    if (hangs && is("self"))
        pthread_mutex_lock(&first);
    if (!is("join") && !is("self")) {
        is("reader") ? pthread_rwlock_wrlock(&shared) : pthread_mutex_lock(&second);
        is("reader") ? pthread_rwlock_unlock(&shared) : pthread_mutex_unlock(&second);
    }
    pthread_mutex_unlock(&first);
}

int main(int count, char **arguments)
{
    way = arguments[1];
    if (count == 2)
        start(watch, NULL);
    pthread_t thread = start(other_thread, NULL);
    for (volatile int round = 1; round <= 2; round++) {
        take_first_then_second(thread, round == 2);
        round_of_main = 1;
        AWAIT(round_of_other >= 1);
    }
}
