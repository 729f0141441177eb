// Works out formulas for rows that are sets of stacks. Private to src/metrics.
#pragma once

#include "expr/program.h"
#include "metrics/define/binding.h"
#include "metrics/scan/accumulator.h"

// What the formulas' columns are made from.
typedef struct {
    size_t row_count;
    RkAccumulator *const *accumulators; // by aggregate's number; NULL where there is none, which is undefined
    const double *percents;             // likewise
    RkRowRanges rows[RK_READINGS];      // a reading with a single row has that value in every row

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
