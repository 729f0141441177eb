#pragma once

#include "support/measure.h"

#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

// The compiler may not leave out a block that is stored here.
static void *volatile last;

static inline void expect_heap(const char *function, double blocks, double bytes, double leaked_bytes)
{
    expect_within(function, "i.heapalloccnt", blocks, 0);
    expect_within(function, "i.heapallocbytes", bytes, 0);
    expect_within(function, "i.heapleakbytes", leaked_bytes, 0);
}
