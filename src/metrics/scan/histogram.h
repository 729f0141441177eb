// For each stack, how many values fell into each of a fixed set of buckets. Private to src/metrics.
#pragma once

#include "metrics/scan/accumulator_types.h"

// Only buckets in use take memory. A bucket stands for values within 0.4% of it; integers up to 256 are exact.
typedef struct RkHistogram RkHistogram;

RkHistogram *rk_histogram_new(void);
void rk_histogram_free(RkHistogram *histogram);
void rk_histogram_add(RkHistogram *histogram, size_t stack, double value);
void rk_histogram_merge(RkHistogram *into, const RkHistogram *from);

// The buckets in use as plain bytes, for the caller to free. `stacks` is NULL, or renumbers the stacks.
GArray *rk_histogram_counts(const RkHistogram *histogram);
void rk_histogram_add_counts(RkHistogram *into, const GArray *counts, const uint32_t *stacks);

// Gives the lowest bucket that has at least `percent` of a row's values in or under it.
void rk_histogram_roll_up(const RkHistogram *histogram, size_t stack_count, RkRowRanges rows, double percent,
                          double *values);

// Integers that sort as the finite doubles do. None is 0.
static inline uint64_t rk_sort_key(double value)
{
    int64_t bits = (RkScalar){.real = value}.integer;
    return bits < 0 ? ~(uint64_t)bits : (uint64_t)bits | UINT64_C(1) << 63;
}

static inline double rk_sort_key_value(uint64_t key)
{
    return (RkScalar){.integer = (int64_t)(key >> 63 ? key << 1 >> 1 : ~key)}.real;
}
