// Works out formulas for rows that are sets of stacks. Private to src/metrics.
#pragma once

#include "expr/program.h"
#include "metrics/binding.h"
#include "metrics/tally.h"

// What the formulas' columns are made from.
typedef struct {
    size_t row_count;
    RkTally *const *tallies;  // by aggregate's number; NULL where there is none, which is undefined
    const double *percents;   // likewise
    RkRows rows[RK_READINGS]; // a reading with a single row has that value in every row

    // RK_COLUMN_SIZE or RK_COLUMN_ADDRESS of a row; NAN if it has none.
    double (*static_value)(const void *data, size_t row, size_t column);
    const void *data;
} RkRowInputs;

// Takes the values of one output for `count` rows from `first` on.
typedef void (*RkTakeValues)(void *data, size_t output, size_t first, size_t count, const RkReal *values);

typedef struct RkRowFormulas RkRowFormulas;

// Immutable, so threads may share it.
RkRowFormulas *rk_row_formulas_new(RkGraph *graph, const RkRef *outputs, size_t output_count, size_t aggregate_count);
void rk_row_formulas_free(RkRowFormulas *formulas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRowFormulas, rk_row_formulas_free)

void rk_row_formulas_run(const RkRowFormulas *formulas, const RkRowInputs *inputs, RkTakeValues take, void *data);

// RK_COLUMN_SIZE or RK_COLUMN_ADDRESS of a function, which may be NULL; NAN if it is unknown.
static inline double rk_static_value(const RkFunction *function, size_t column)
{
    uint64_t value = !function ? 0 : column == RK_COLUMN_SIZE ? function->size : function->address;
    return value ? (double)value : NAN;
}
