// For programs that measure themselves. Each line that they print says what a profile of the same run must show:
// function, column, value, and a tolerance or the kind of error from which expectations.c works one out.
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

// Stays a frame of its own, under its own name.
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

// Seconds of the calling thread.
typedef struct {
    double total, user, system, wait, blocked;
} Account;

static inline void require(bool holds)
{
    if (!holds)
        abort();
}

static inline double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline double thread_cpu(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static inline Account read_account(void)
{
    char counters[128] = "", *at = counters;
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    require(read(fd, counters, sizeof counters - 1) > 0);
    close(fd);
    strtod(at, &at);
    double wait = strtod(at, NULL) / 1e9, cpu = thread_cpu(), total = read_clock(CLOCK_MONOTONIC);
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    double system = (double)usage.ru_stime.tv_sec + (double)usage.ru_stime.tv_usec / 1e6;
    return (Account){total, cpu - system, system, wait, total - cpu - wait};
}

static inline Account account_since(Account start)
{
    Account end = read_account();
    return (Account){end.total - start.total, end.user - start.user, end.system - start.system, end.wait - start.wait,
                     end.blocked - start.blocked};
}

#define ACCOUNT_OF(work)                 \
    ({                                   \
        Account before = read_account(); \
        work;                            \
        account_since(before);           \
    })

// Computes in the caller's own code, and returns the CPU time that it really took.
static inline __attribute__((always_inline)) double spin(double seconds)
{
    double start = thread_cpu();
    while (thread_cpu() - start < seconds)
        for (volatile int count = 0; count < 50000; count = count + 1) {
        }
    return thread_cpu() - start;
}

static inline void expect_within(const char *function, const char *column, double value, double tolerance)
{
    dprintf(STDOUT_FILENO, "%s %s %.9f %.9f\n", function, column, value, tolerance);
}

// For time that is sampled, and was spent in one stretch: only the samples at its ends can fall on the wrong side.
static inline void expect(const char *function, const char *column, double value)
{
    dprintf(STDOUT_FILENO, "%s %s %.9f sampled\n", function, column, value);
}

// For a wait of 1 ms or more in one of libc's calls.
static inline void expect_timed(const char *function, const char *column, double value)
{
    dprintf(STDOUT_FILENO, "%s %s %.9f timed\n", function, column, value);
}
