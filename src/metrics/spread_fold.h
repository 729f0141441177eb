// What is kept of the workers' values: for each output and row, the extremes and an exact sum. The order in which
// workers are added does not show. Private to src/metrics.
#pragma once

#include "metrics/sums.h"

typedef struct {
    uint64_t count; // of defined values; the rest means nothing while it is 0
    double minimum, maximum;
    uint64_t highest; // the lowest id among the workers that have the maximum
} RkExtremes;

typedef struct {
    size_t row_count, output_count;
    uint64_t *presence;   // by row
    RkExtremes *extremes; // by output, then row
    RkSums sums;          // likewise
} RkFold;

RkFold *rk_fold_new(size_t row_count, size_t output_count);
void rk_fold_free(RkFold *fold);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkFold, rk_fold_free)

// A value that is not finite is passed over.
void rk_fold_add(RkFold *fold, size_t output, size_t row, uint64_t worker, double value);

void rk_fold_merge(RkFold *into, const RkFold *from);
void rk_fold_put(const RkFold *fold, RkMessage *message);
void rk_fold_merge_message(RkFold *into, RkMessage *message);

// The sums, in the order of `extremes`. The caller frees them.
double *rk_fold_sums(const RkFold *fold);
