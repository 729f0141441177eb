// Lets a test program act once something has really happened, however busy the machine is.
#pragma once

#include "support/measure.h"

#include <sys/syscall.h>

enum { AWAIT_SECONDS = 60 };

// Polls until the condition holds, and aborts at the deadline.
#define AWAIT(condition)                                                               \
    for (double deadline = read_clock(CLOCK_MONOTONIC) + AWAIT_SECONDS; !(condition);) \
    usleep(500), require(read_clock(CLOCK_MONOTONIC) < deadline)

// The system call in which a thread of this process is blocked, or -1.
static inline long blocking_call(pid_t tid)
{
    char path[64], text[32] = "", *end;
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    int fd = open(path, O_RDONLY);
    require(read(fd, text, sizeof text - 1) > 0);
    close(fd);
    long number = strtol(text, &end, 10);
    return end == text ? -1 : number;
}

static inline bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}
