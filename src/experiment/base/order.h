// Sorting and searching.
#pragma once

#include "unwind/binary_search.h"

#include <string.h>

// -1, 0 or 1. Several keys are joined by `?:`.
#define RK_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// For sorting a GPtrArray of strings.
static inline int rk_compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
