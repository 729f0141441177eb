// A thread keeps the mutex after it has signalled a condition, for less than a poll's period and for more.
#include "support/measure.h"

#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static bool is_waiting, is_done;
static double signalled;

FRAME static void *consume(void *unused)
{
    double idle = 0, contended = 0;
    pthread_mutex_lock(&mutex);
    Account start = read_account();
    while (!is_done) {
        double began = read_clock(CLOCK_MONOTONIC);
        for (is_waiting = true; is_waiting;)
            pthread_cond_wait(&condition, &mutex);
        idle += signalled - began;
        contended += read_clock(CLOCK_MONOTONIC) - signalled;
    }
    // Either part may have been queued.
    Account all = account_since(start);
    double tolerance = all.total / 50 + all.total - all.blocked;
    expect_within("consume", "i.condwait", idle, tolerance);
    expect_within("consume", "i.mutexwait", contended, tolerance);
    pthread_mutex_unlock(&mutex);
    return unused;
}

int main(void)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, consume, NULL) == 0);
    for (int round = 0; !is_done;) {
        usleep(round % 8 ? 1000 : 10000);
        pthread_mutex_lock(&mutex);
        if (is_waiting) {
            is_waiting = false;
            is_done = ++round == 100;
            signalled = read_clock(CLOCK_MONOTONIC);
            pthread_cond_signal(&condition);
            usleep(round % 8 ? 2000 : 12000);
        }
        pthread_mutex_unlock(&mutex);
    }
    return pthread_join(thread, NULL);
}
