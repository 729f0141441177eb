// A query's first step: what its packets add up to on each stack. Private to src/metrics.
#pragma once

#include "metrics/query/query.h"
#include "metrics/scan/scan.h"
#include "metrics/stacks/calltree.h"

typedef struct {
    RkMetrics *metrics;
    const RkQuery *query;
    GPtrArray *aggregates;   // that the query's metrics read
    GPtrArray *accumulators; // by aggregate's number; NULL where there is none, which is undefined
    size_t stack_count;
    bool *seen; // for each stack, whether a packet with it was kept
    GPtrArray *warnings;

    GPtrArray *tables; // their entries, by number; NULL until needed
    GArray *table_sizes;
} RkScanResult;

// Has scanned nothing yet. Borrows both.
RkScanResult *rk_scan_result_new(RkMetrics *metrics, const RkQuery *query);
void rk_scan_result_free(RkScanResult *scanned);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkScanResult, rk_scan_result_free)

// Accumulates the packets of every type by their stacks.
RkScanResult *rk_scan_result_by_stack(RkMetrics *metrics, const RkQuery *query, GError **error);

// Fills the tables that the plan gathers, and marks the columns that it reads, `rk_piece_column` included.
bool rk_scan_result_prepare_inputs(RkScanResult *scanned, const RkPlan *plan, bool *columns, GError **error);

// `keys` is NULL to accumulate by stack.
bool rk_scan_result_add_type(RkScanResult *scanned, RkPacketType type, const RkScanKeys *keys, GError **error);

// Puts the number of the type's aggregates and, unless that is 0, their numbers and the scan that would accumulate
// them.
bool rk_scan_result_put_scan(RkScanResult *scanned, RkPacketType type, const RkScanKeys *keys, RkMessage *message,
                             GError **error);

// Makes the places those of so many groups, all of which have packets.
void rk_scan_result_fit_groups(RkScanResult *scanned, size_t group_count);

// For each position and for the end, how many stacks before it were seen. The caller frees it.
uint32_t *rk_scan_result_count_seen(const RkScanResult *scanned, const uint32_t *position);

// Whether the inclusive formula of any of the query's metrics reads an exclusive value.
bool rk_scan_result_mixes_flavors(const RkScanResult *scanned);

// The node of the formulas that gives the metric.
RkRef rk_metric_output(RkMetrics *metrics, const RkMetric *metric, RkFlavor flavor);
