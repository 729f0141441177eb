// What an aggregate has seen of each stack. Accumulators are exact, so neither the order of packets nor the way they
// were shared among threads shows in a result. Private to src/metrics.
#pragma once

#include "experiment/team/message.h"
#include "expr/opcodes.h"

#include <glib.h>
#include <stdbool.h>

// The language's other aggregates are formulas of these.
typedef enum {
    RK_ACCUMULATOR_INTEGER_SUM,
    RK_ACCUMULATOR_REAL_SUM,
    RK_ACCUMULATOR_MAXIMUM,
    RK_ACCUMULATOR_HISTOGRAM
} RkAccumulatorKind;

typedef struct RkAccumulator RkAccumulator;

RkAccumulator *rk_accumulator_new(RkAccumulatorKind kind, size_t stack_count);
void rk_accumulator_free(RkAccumulator *accumulator);

// Only stacks that have taken nothing may be cut off.
void rk_accumulator_resize(RkAccumulator *accumulator, size_t stack_count);

enum { RK_MAX_ACCUMULATORS_AT_ONCE = 62 };

// Bit N of `masks[i]` says whether `accumulators[N]` takes `values[i]`. The accumulators are of one kind. The values
// are integers for an integer sum; otherwise real, and finite where they are taken.
typedef struct {
    const RkInteger *stacks;
    const RkInteger *masks;
    const void *values;
    size_t count; // at most RK_BATCH_ROWS
} RkAccumulatorBatch;

void rk_accumulators_add(RkAccumulator *const *accumulators, size_t accumulator_count, RkAccumulatorBatch batch);

void rk_accumulator_merge(RkAccumulator *into, const RkAccumulator *from);

// The same across processes. `indices` is NULL, or gives the stack of `into` for each stack that has taken anything.
void rk_accumulator_put(const RkAccumulator *accumulator, RkMessage *message);
void rk_accumulator_merge_message(RkAccumulator *into, RkMessage *message, const uint32_t *indices);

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

// Fills in a value for each row. NAN stands for undefined. `percent` says which percentile a histogram gives.
void rk_accumulator_roll_up(const RkAccumulator *accumulator, RkRowRanges rows, double percent, double *values);
