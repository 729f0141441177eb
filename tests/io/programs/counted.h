// Holds a function's traced bytes to what the kernel counted for the thread meanwhile.
#pragma once

#include "support/measure.h"

#include <string.h>

typedef struct {
    long read, written;
    long own; // what this reading itself adds to the next
} Moved;

static inline Moved moved_so_far(void)
{
    char text[512] = "";
    int fd = open("/proc/thread-self/io", O_RDONLY);
    long size = read(fd, text, sizeof text - 1);
    require(size > 0);
    close(fd);
    return (Moved){strtol(strstr(text, "rchar:") + 6, NULL, 10), strtol(strstr(text, "wchar:") + 6, NULL, 10), size};
}

static inline void expect_count(const char *function, const char *column, long value)
{
    expect_within(function, column, (double)value, 0);
}

static inline void expect_moved_since(const char *function, Moved before)
{
    Moved after = moved_so_far();
    require(after.written > before.written || after.read > before.read + before.own);
    expect_count(function, "i.ioreadbytes", after.read - before.read - before.own);
    expect_count(function, "i.iowritebytes", after.written - before.written);
}

#define AS_THE_KERNEL_COUNTS(function)         \
    do {                                       \
        Moved before = moved_so_far();         \
        function();                            \
        expect_moved_since(#function, before); \
    } while (0)
