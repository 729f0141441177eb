// What is kept of the owners' values: for each output and row, the extremes and an exact sum. The order in which
// owners are added does not show. Private to src/metrics.
#pragma once

#include "metrics/scan/accumulator_messages.h"

typedef struct {
    uint64_t count; // of defined values; the rest means nothing while it is 0
    double minimum, maximum;
    uint64_t highest; // the lowest id among the owners that have the maximum
} RkExtremes;

typedef struct {
    size_t row_count, output_count;
    uint64_t *presence;   // by row
    RkExtremes *extremes; // by output, then row
    RkSums sums;          // likewise
} RkReduction;

RkReduction *rk_reduction_new(size_t row_count, size_t output_count);
void rk_reduction_free(RkReduction *reduction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkReduction, rk_reduction_free)

// A value that is not finite is passed over.
void rk_reduction_add(RkReduction *reduction, size_t output, size_t row, uint64_t owner, double value);

void rk_reduction_merge(RkReduction *into, const RkReduction *from);
void rk_reduction_put(const RkReduction *reduction, RkMessage *message);
void rk_reduction_merge_message(RkReduction *into, RkMessage *message);

// The sums, in the order of `extremes`. The caller frees them.
double *rk_reduction_sums(const RkReduction *reduction);
