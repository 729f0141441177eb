// A view's rows, measured in each group of a comparison. Without one there is a single group.
#pragma once

#include "report/compare/comparison.h"
#include "report/compare/row_set.h"

// Queries `metrics` (of RkMetric) in `slice`, and adds the total and the rows, with a value for each of them. A
// comparison calls it for each part, with metrics of its own added, so keep neither. Numbers in the catalog hold for
// all slices.
typedef bool (*RkFill)(void *view, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                       GError **error);

// Rows are the functions that have packets, and the first part of their identity is the function's number.
bool rk_fill_functions(void *view, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                       GError **error);

typedef struct {
    RkComparison *comparison; // or NULL
    size_t group_count;
    RkRowSet *rows;
    size_t metric_count;
    double *empty_values; // by part and metric
    double *base_totals;  // by metric, if the values are differences from a baseline; or NULL
    GError *unrecorded;   // about the first metric that a run lacks, where it is then undefined; or NULL
} RkMeasures;

// `comparison` is the session's, or NULL to add all runs together. Adds captions to `report`.
RkMeasures *rk_measures_new(RkSession *session, RkComparison *comparison, const GPtrArray *metrics, RkFill fill,
                            void *view, RkReport *report, GError **error);
void rk_measures_free(RkMeasures *measures);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMeasures, rk_measures_free)

// Measures without rows, which are enough to lay out a report.
static inline RkMeasures rk_measures_shape(RkComparison *comparison)
{
    return (RkMeasures){comparison, .group_count = comparison ? comparison->groups->len : 1};
}

// One value of one row.
typedef struct {
    size_t row; // or RK_ROW_TOTAL
    size_t metric;
    RkFlavor flavor;
} RkMeasure;

// The mean of the group's runs in which it is defined.
double rk_measures_value(const RkMeasures *measures, size_t group, RkMeasure measure);

// What a percentage is of, given its whole. In a difference of runs, that is always the baseline's total.
double rk_measures_whole(const RkMeasures *measures, size_t group, RkMeasure whole);

// The 95% margin of the group's difference from the baseline.
double rk_measures_noise(const RkMeasures *measures, size_t group, RkMeasure measure);

bool rk_measures_has_row(const RkMeasures *measures, size_t group, size_t row);
