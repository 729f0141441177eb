// Metrics taken apart, for a reader that forms rows of its own: accumulators that rows can be made of, and arithmetic
// on them.
#pragma once

#include "metrics/define/metrics.h"

// A row's value is the sum of those of its parts, or their maximum. Query it as any other metric.
typedef struct {
    const RkMetric *metric;
    bool is_maximum;
} RkExportedAccumulator;

// "const" is `number`. "exclusive", "inclusive" and "overall" read the accumulator whose index is `number`. The other
// mnemonics are those of expr/opcodes.h, and their operands are earlier steps. Truths are 0 and 1.
typedef struct {
    const char *mnemonic;
    double number;
    int operand_count;
    uint32_t operands[3];
} RkExportedStep;

#define RK_NO_STEP UINT32_MAX

// Valid as long as the RkMetrics.
typedef struct {
    GArray *accumulators;
    GArray *steps;

    // For each metric, the steps that give its exclusive and its inclusive value. RK_NO_STEP for one that cannot be
    // made of parts, such as a percentile, or that needs more than real arithmetic.
    GArray *results;
} RkExportedFormulas;

// `list` is of RkMetric.
RkExportedFormulas *rk_exported_formulas_new(RkMetrics *metrics, const GPtrArray *list);
void rk_exported_formulas_free(RkExportedFormulas *exported);
