// What goes into accumulators, and the rows that they are rolled up into. Private to src/metrics.
#pragma once

#include "expr/program.h"

enum { RK_MAX_ACCUMULATORS_AT_ONCE = 62 };

// Bit N of `masks[i]` says whether `accumulators[N]` takes `values[i]`. The accumulators are of one kind. The values
// are integers for an integer sum, and any bits for a count of distinct ones; otherwise real, and finite where they are
// taken.
typedef struct {
    const RkInteger *stacks;
    const RkInteger *masks;
    const void *values;
    size_t count; // at most RK_BATCH_ROWS
} RkAccumulatorBatch;

// Stacks that belong to a row: those from position `start` up to, but without, `end`.
typedef struct {
    uint32_t row;
    uint32_t start, end;
} RkStackRange;

// Rows as sets of stacks. The ranges of one row do not overlap.
typedef struct {
    const uint32_t *position; // of each stack; all differ, and are lower than the number of stacks
    const RkStackRange *ranges;
    size_t range_count;
    size_t row_count;
} RkRowRanges;
