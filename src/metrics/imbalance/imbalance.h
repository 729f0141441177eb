// How each function's values vary over the ranks or the threads of a run: the owners of its packets.
#pragma once

#include "metrics/imbalance/ranks_or_threads.h"

// Over the owners for which the value is defined; NAN if there are none. One that never ran the function counts with
// the value of no packets: 0 for a sum, and undefined for a mean.
typedef struct {
    double minimum, mean, maximum;
    const RkRankOrThread *highest; // the first that has the maximum; NULL if it never ran the function
} RkVariation;

// Row N is function N of the catalog; there is also RK_ROW_TOTAL.
typedef struct RkImbalance RkImbalance;

// `owners` is from `rk_ranks_or_threads_list`, for the query's filter and this kind. Borrows it.
RkImbalance *rk_query_imbalance(const RkMetrics *metrics, const RkQuery *query, RkImbalanceOver kind,
                                const GArray *owners, GError **error);
void rk_imbalance_free(RkImbalance *imbalance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkImbalance, rk_imbalance_free)

// Without the total.
size_t rk_imbalance_row_count(const RkImbalance *imbalance);

// How many owners have a packet with the function on its stack.
size_t rk_imbalance_presence(const RkImbalance *imbalance, size_t row);

RkVariation rk_imbalance_get(const RkImbalance *imbalance, size_t row, size_t metric, RkFlavor flavor);

// As `rk_values_warnings`.
const char *const *rk_imbalance_warnings(const RkImbalance *imbalance);
