// How each function's values vary over the ranks or the threads of a run.
#pragma once

#include "metrics/workers.h"

// Over the workers for which the value is defined; NAN if there are none. One that never ran the function counts with
// the value of no packets: 0 for a sum, and undefined for a mean.
typedef struct {
    double minimum, mean, maximum;
    const RkWorker *highest; // the first that has the maximum; NULL if it never ran the function
} RkVariation;

// Row N is function N of the catalog; there is also RK_ROW_TOTAL.
typedef struct RkSpreads RkSpreads;

// `workers` is from `rk_workers_list`, for the query's filter and this kind. Borrows it.
RkSpreads *rk_query_spreads(RkMetrics *metrics, const RkQuery *query, RkWorkerKind kind, const GArray *workers,
                            GError **error);
void rk_spreads_free(RkSpreads *spreads);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkSpreads, rk_spreads_free)

// Without the total.
size_t rk_spreads_row_count(const RkSpreads *spreads);

// How many workers have a packet with the function on its stack.
size_t rk_spreads_presence(const RkSpreads *spreads, size_t row);

RkVariation rk_spreads_get(const RkSpreads *spreads, size_t row, size_t metric, RkFlavor flavor);

// As `rk_values_warnings`.
const char *const *rk_spreads_warnings(const RkSpreads *spreads);
