#include "metrics/spread.h"

#include "metrics/binding.h"
#include "metrics/spread_scan.h"

struct RkSpreads {
    const GArray *workers;
    RkFold *fold;
    double *sums;
    double *empty_values; // by metric, then row: that of a worker that never ran the function
    GPtrArray *warnings;
};

static double *find_empty_values(RkMetrics *metrics, const RkQuery *query, const RkFold *fold, size_t worker_count)
{
    const RkFunction *functions = rk_catalog_functions(rk_dataset_catalog(metrics->dataset), NULL);
    double *values = g_new(double, query->metric_count * fold->row_count), *next = values;
    for (size_t i = 0; i < query->metric_count; i++) {
        double anywhere = rk_metrics_empty_value(metrics, query->metrics[i]);
        for (size_t row = 0; row < fold->row_count; row++) {
            bool matters = row + 1 < fold->row_count && fold->presence[row] > 0 && fold->presence[row] < worker_count;
            *next++ = isnan(anywhere) && matters
                          ? rk_metrics_empty_value_in(metrics, query->metrics[i], &functions[row])
                          : anywhere;
        }
    }
    return values;
}

RkSpreads *rk_query_spreads(RkMetrics *metrics, const RkQuery *query, RkWorkerKind kind, const GArray *workers,
                            GError **error)
{
    g_autoptr(RkTallied) tallied = rk_tallied_new(metrics, query);
    RkFold *fold = rk_spread_run(tallied, kind, error);
    if (!fold)
        return NULL;
    g_ptr_array_add(tallied->warnings, NULL);
    RkSpreads *spreads = g_new(RkSpreads, 1);
    *spreads = (RkSpreads){workers, fold, rk_fold_sums(fold), find_empty_values(metrics, query, fold, workers->len),
                           g_ptr_array_ref(tallied->warnings)};
    return spreads;
}

void rk_spreads_free(RkSpreads *spreads)
{
    rk_fold_free(spreads->fold);
    g_free(spreads->sums);
    g_free(spreads->empty_values);
    g_ptr_array_unref(spreads->warnings);
    g_free(spreads);
}

size_t rk_spreads_row_count(const RkSpreads *spreads)
{
    return spreads->fold->row_count - 1;
}

size_t rk_spreads_presence(const RkSpreads *spreads, size_t row)
{
    return spreads->fold->presence[MIN(row, rk_spreads_row_count(spreads))];
}

RkVariation rk_spreads_get(const RkSpreads *spreads, size_t row, size_t metric, RkFlavor flavor)
{
    row = MIN(row, rk_spreads_row_count(spreads));
    size_t cell = (metric * RK_FLAVORS + flavor) * spreads->fold->row_count + row;
    const RkExtremes *extremes = &spreads->fold->extremes[cell];
    RkVariation result = {NAN, NAN, NAN, NULL};
    if (extremes->count > 0)
        result = (RkVariation){extremes->minimum, NAN, extremes->maximum,
                               rk_workers_find(spreads->workers, extremes->highest)};
    double sum = spreads->sums[cell], count = (double)extremes->count;
    double empty = spreads->empty_values[metric * spreads->fold->row_count + row];
    double absent = (double)spreads->workers->len - (double)rk_spreads_presence(spreads, row);
    if (absent > 0 && !isnan(empty)) {
        result = (RkVariation){fmin(result.minimum, empty), NAN, fmax(result.maximum, empty),
                               empty > result.maximum ? NULL : result.highest};
        sum += absent * empty;
        count += absent;
    }
    // Rounding must not put the mean of equal values beside them.
    if (count > 0)
        result.mean = CLAMP(sum / count, result.minimum, result.maximum);
    return result;
}

const char *const *rk_spreads_warnings(const RkSpreads *spreads)
{
    return (const char *const *)spreads->warnings->pdata;
}
