// An exact sum for each stack, of integers or of real numbers of any size. Private to src/metrics.
#pragma once

#include "metrics/scan/accumulator_types.h"

// A sum is a number in base 2^32 that spans the whole range of doubles. Each limb is a column of 64-bit cells, one
// for each stack, made on first use: integers need one column, and real numbers of like size two or three.
enum { RK_SUM_LIMB_BITS = 32, RK_SUM_UNITS_LIMB = 34, RK_SUM_LIMBS = 70 };

// Set `stack_count` and leave the rest zero.
typedef struct {
    size_t stack_count;
    int64_t *limbs[RK_SUM_LIMBS];
} RkSums;

void rk_sums_clear(RkSums *sums);
int64_t *rk_sums_limb(RkSums *sums, size_t limb);

void rk_sums_add(RkSums *sums, size_t limb, size_t stack, int64_t addend);

// Carries into a higher limb after `addend` has made a cell of `limb` overflow.
void rk_sums_carry(RkSums *sums, size_t limb, size_t stack, int64_t addend);

// Bit N of a row's mask says whether `sums[N]` takes its value.
void rk_sums_add_reals(RkSums *const *sums, RkAccumulatorBatch batch);

void rk_sums_merge(RkSums *into, const RkSums *from);
void rk_sums_roll_up(const RkSums *sums, RkRowRanges rows, double *values);
