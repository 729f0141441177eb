// What an aggregate has seen of each stack. Tallies are exact, so neither the order of packets nor the way they were
// shared among threads shows in a result. Private to src/metrics.
#pragma once

#include "experiment/team/message.h"
#include "expr/opcodes.h"

#include <glib.h>
#include <stdbool.h>

// The language's other aggregates are formulas of these.
typedef enum { RK_TALLY_INTEGER_SUM, RK_TALLY_REAL_SUM, RK_TALLY_MAXIMUM, RK_TALLY_HISTOGRAM } RkTallyKind;

typedef struct RkTally RkTally;

RkTally *rk_tally_new(RkTallyKind kind, size_t stack_count);
void rk_tally_free(RkTally *tally);

// Only stacks that have taken nothing may be cut off.
void rk_tally_resize(RkTally *tally, size_t stack_count);

enum { RK_MAX_TALLIES_AT_ONCE = 62 };

// Bit N of `masks[i]` says whether `tallies[N]` takes `values[i]`. The tallies are of one kind. The values are
// integers for an integer sum; otherwise real, and finite where they are taken.
typedef struct {
    const RkInteger *stacks;
    const RkInteger *masks;
    const void *values;
    size_t count; // at most RK_BATCH_ROWS
} RkTallyBatch;

void rk_tallies_add(RkTally *const *tallies, size_t tally_count, RkTallyBatch batch);

void rk_tally_merge(RkTally *into, const RkTally *from);

// The same across processes. `places` is NULL, or gives the stack of `into` for each stack that has taken anything.
void rk_tally_put(const RkTally *tally, RkMessage *message);
void rk_tally_merge_message(RkTally *into, RkMessage *message, const uint32_t *places);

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
} RkRows;

// Fills in a value for each row. NAN stands for undefined. `percent` says which percentile a histogram gives.
void rk_tally_roll_up(const RkTally *tally, RkRows rows, double percent, double *values);
