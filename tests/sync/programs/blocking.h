// What the programs that wait for locks share.
#pragma once

#include "support/await.h"

#include <pthread.h>

static inline void await_blocked(pid_t tid)
{
    AWAIT(blocking_call(tid) == SYS_futex);
}

static inline pthread_t start(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, routine, argument) == 0);
    return thread;
}

static inline void make_mutex(pthread_mutex_t *mutex, int type, int robustness, int protocol)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    require(pthread_mutex_init(mutex, &attributes) == 0);
}

// Valid until the thread's next call.
static inline const struct timespec *after(clockid_t clock, double seconds)
{
    static __thread struct timespec time;
    double then = read_clock(clock) + seconds;
    time = (struct timespec){(time_t)then, (long)((then - (double)(time_t)then) * 1e9)};
    return &time;
}
