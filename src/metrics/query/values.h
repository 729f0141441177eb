// From accumulators to the values of rows, each of which is a set of stacks. Private to src/metrics.
#pragma once

#include "metrics/query/scan_result.h"
#include "metrics/stacks/keys.h"

struct RkValues {
    size_t row_count; // the last is the total
    size_t flavor_count;
    double *cells; // by metric, then flavor, then row
    bool *has_packets;
    GPtrArray *warnings;
    RkKeySet *groups; // NULL unless the rows are groups
    size_t key_count;
};

typedef struct {
    const uint32_t *position;   // as in RkRowRanges; borrowed
    GArray *ranges[RK_FLAVORS]; // of RkStackRange; grown ahead of need, since appending costs more than a range does
    size_t range_counts[RK_FLAVORS];
    size_t row_count;       // without the total
    bool is_inclusive_only; // exclusive ranges serve only formulas that name that flavor

    // Where `size` and `address` come from, if from anywhere.
    bool are_functions;
    const uint32_t *functions; // by row, or RK_NO_ROW; borrowed
} RkRowSets;

RkRowSets *rk_row_sets_new(const uint32_t *position);
void rk_row_sets_free(RkRowSets *sets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRowSets, rk_row_sets_free)

// The range may be empty. It must not overlap another of that row and flavor.
void rk_row_sets_add(RkRowSets *sets, RkFlavor flavor, size_t row, size_t start, size_t end);

// Evaluates some of the metrics that were accumulated. Adds the total's row to `sets`, which then serves no further.
RkValues *rk_values_new(const RkScanResult *scanned, RkRowSets *sets, const RkMetric *const *metrics, size_t count);

// The values of real nodes of the formulas in the total's row, for the caller to free.
double *rk_values_totals(const RkScanResult *scanned, const RkRef *outputs, size_t count);
