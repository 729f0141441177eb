// For each stack, the set of values that it has seen. Private to src/metrics.
#pragma once

#include "metrics/scan/accumulator_types.h"

// A stack keeps the lowest hashes of its values, and so many at most (a "k minimum values" sketch). Up to there a count
// is exact, and beyond it the standard error is 0.2%. What is kept does not depend on the order of the values.
enum { RK_DISTINCT_KEPT = 1 << 18 };

typedef struct RkDistinct RkDistinct;

RkDistinct *rk_distinct_new(void);
void rk_distinct_free(RkDistinct *distinct);
void rk_distinct_add(RkDistinct *distinct, size_t stack, int64_t value);

// The sets as plain bytes; borrowed. `stacks` is NULL, or renumbers the stacks.
const GArray *rk_distinct_cells(const RkDistinct *distinct);
void rk_distinct_add_cells(RkDistinct *into, const GArray *cells, const uint32_t *stacks);

// Gives the size of the union of each row's sets.
void rk_distinct_roll_up(const RkDistinct *distinct, size_t stack_count, RkRowRanges rows, double *values);
