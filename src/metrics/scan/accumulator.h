// What an aggregate has seen of each stack. Accumulators are exact, so neither the order of packets nor the way they
// were shared among threads shows in a result. Private to src/metrics.
#pragma once

#include "metrics/scan/distinct.h"
#include "metrics/scan/histogram.h"
#include "metrics/scan/sums.h"

// The language's other aggregates are formulas of these.
typedef enum {
    RK_ACCUMULATOR_INTEGER_SUM,
    RK_ACCUMULATOR_REAL_SUM,
    RK_ACCUMULATOR_MAXIMUM,
    RK_ACCUMULATOR_HISTOGRAM,
    RK_ACCUMULATOR_DISTINCT,
    RK_ACCUMULATOR_ELAPSED, // takes no packets: query/elapsed.h fills it in
} RkAccumulatorKind;

typedef struct {
    RkAccumulatorKind kind;
    size_t stack_count;
    RkSums sums;
    uint64_t *maxima; // sort keys; 0 for none
    RkHistogram *histogram;
    RkDistinct *distinct;
    double *elapsed; // for the total, and then for each group if `stack_count` is more than 1
} RkAccumulator;

RkAccumulator *rk_accumulator_new(RkAccumulatorKind kind, size_t stack_count);
void rk_accumulator_free(RkAccumulator *accumulator);

// Only stacks that have taken nothing may be cut off.
void rk_accumulator_resize(RkAccumulator *accumulator, size_t stack_count);

// Keeps `count` stacks, which have all that it took. `numbers` gives their new numbers, in the same order; or 0.
void rk_accumulator_compact(RkAccumulator *accumulator, const uint32_t *numbers, size_t count);

void rk_accumulators_add(RkAccumulator *const *accumulators, size_t accumulator_count, RkAccumulatorBatch batch);

void rk_accumulator_merge(RkAccumulator *into, const RkAccumulator *from);

// Fills in a value for each row. NAN stands for undefined. `percent` says which percentile a histogram gives.
void rk_accumulator_roll_up(const RkAccumulator *accumulator, RkRowRanges rows, double percent, double *values);
