#include "metrics/imbalance/imbalance.h"

#include "metrics/define/binding.h"
#include "metrics/imbalance/imbalance_scan.h"

struct RkImbalance {
    const GArray *owners;
    RkReduction *reduction;
    double *sums;
    double *empty_values; // by metric, then row: that of an owner that never ran the function
    GPtrArray *warnings;
};

static double *find_empty_values(const RkMetrics *metrics, const RkQuery *query, const RkReduction *reduction,
                                 size_t owner_count)
{
    const RkFunction *functions = rk_catalog_functions(rk_dataset_catalog(metrics->dataset), NULL);
    double *values = g_new(double, query->metric_count * reduction->row_count), *next = values;
    for (size_t i = 0; i < query->metric_count; i++) {
        double anywhere = rk_metrics_empty_value(metrics, query->metrics[i]);
        for (size_t row = 0; row < reduction->row_count; row++) {
            bool matters = row + 1 < reduction->row_count && reduction->presence[row] > 0 &&
                           reduction->presence[row] < owner_count;
            *next++ = isnan(anywhere) && matters
                          ? rk_metrics_empty_value_in(metrics, query->metrics[i], &functions[row])
                          : anywhere;
        }
    }
    return values;
}

RkImbalance *rk_query_imbalance(const RkMetrics *metrics, const RkQuery *query, RkImbalanceOver kind,
                                const GArray *owners, GError **error)
{
    g_autoptr(RkScanResult) scanned = rk_scan_result_new(metrics, query);
    RkReduction *reduction = rk_imbalance_run(scanned, kind, error);
    if (!reduction)
        return NULL;
    g_ptr_array_add(scanned->warnings, NULL);
    return RK_NEW((RkImbalance){owners, reduction, rk_reduction_sums(reduction),
                                find_empty_values(metrics, query, reduction, owners->len),
                                g_ptr_array_ref(scanned->warnings)});
}

void rk_imbalance_free(RkImbalance *imbalance)
{
    rk_reduction_free(imbalance->reduction);
    g_free(imbalance->sums);
    g_free(imbalance->empty_values);
    g_ptr_array_unref(imbalance->warnings);
    g_free(imbalance);
}

size_t rk_imbalance_row_count(const RkImbalance *imbalance)
{
    return imbalance->reduction->row_count - 1;
}

size_t rk_imbalance_presence(const RkImbalance *imbalance, size_t row)
{
    return imbalance->reduction->presence[MIN(row, rk_imbalance_row_count(imbalance))];
}

RkVariation rk_imbalance_get(const RkImbalance *imbalance, size_t row, size_t metric, RkFlavor flavor)
{
    row = MIN(row, rk_imbalance_row_count(imbalance));
    size_t cell = (metric * RK_FLAVORS + flavor) * imbalance->reduction->row_count + row;
    const RkExtremes *extremes = &imbalance->reduction->extremes[cell];
    RkVariation result = {NAN, NAN, NAN, NULL};
    if (extremes->count > 0)
        result = (RkVariation){extremes->minimum, NAN, extremes->maximum,
                               rk_ranks_or_threads_find(imbalance->owners, extremes->highest)};
    double sum = imbalance->sums[cell], count = (double)extremes->count;
    double empty = imbalance->empty_values[metric * imbalance->reduction->row_count + row];
    double absent = (double)imbalance->owners->len - (double)rk_imbalance_presence(imbalance, row);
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

const char *const *rk_imbalance_warnings(const RkImbalance *imbalance)
{
    return (const char *const *)imbalance->warnings->pdata;
}
