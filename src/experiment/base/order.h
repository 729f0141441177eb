// Sorting and searching.
#pragma once

#include "base/idioms.h"
#include "unwind/binary_search.h"

#include <string.h>

// For sorting a GPtrArray of strings.
static inline int rk_compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// For sorting a GArray of int64_t.
static inline int rk_compare_int64(const void *a, const void *b)
{
    return RK_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}
