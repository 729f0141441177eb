// A query's first step: what its packets add up to on each stack. Private to src/metrics.
#pragma once

#include "metrics/query/query.h"
#include "metrics/scan/scan.h"
#include "metrics/stacks/calltree.h"

typedef struct {
    const RkMetrics *metrics;
    const RkQuery *query;
    // Copies of those of `metrics`, since a query adds nodes for its filter, keys and outputs.
    RkPackets *packets;
    RkGraph *formulas;
    GPtrArray *aggregates;   // that the query's metrics read
    GPtrArray *elapsed;      // likewise, those of `elapsed`
    GHashTable *overall;     // the values of `overall()` inside them (overall_pass.h); NULL until needed
    GPtrArray *accumulators; // by aggregate's number; NULL where there is none, which is undefined
    size_t stack_count;
    bool *seen; // for each stack, whether a packet with it was kept
    GPtrArray *warnings;

    GPtrArray *tables; // their entries, by number; NULL until needed
    GArray *table_sizes;
} RkScanResult;

// Has scanned nothing yet. Borrows both.
RkScanResult *rk_scan_result_new(const RkMetrics *metrics, const RkQuery *query);

// The same for nodes of the metrics' formulas, in place of the query's metrics.
RkScanResult *rk_scan_result_new_for(const RkMetrics *metrics, const RkQuery *query, const RkRef *outputs,
                                     size_t count);

void rk_scan_result_free(RkScanResult *scanned);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkScanResult, rk_scan_result_free)

// Accumulates the packets of every type by their stacks.
RkScanResult *rk_scan_result_by_stack(const RkMetrics *metrics, const RkQuery *query, GError **error);
bool rk_scan_result_add_all(RkScanResult *scanned, GError **error);

// Plans the type's aggregates under the query's filter. `keys` is NULL to accumulate by stack.
RkPlan *rk_scan_result_plan(RkScanResult *scanned, RkPacketType type, const RkScanKeys *keys, GError **error);

// Fills the look-up tables that the plan gathers, and sets `scan`. Returns its columns, for the caller to free.
bool *rk_scan_result_prepare(RkScanResult *scanned, const RkPlan *plan, const RkScanKeys *keys, RkScan *scan,
                             GError **error);

// `keys` is NULL to accumulate by stack.
bool rk_scan_result_add_type(RkScanResult *scanned, RkPacketType type, const RkScanKeys *keys, GError **error);

// Resizes each accumulator to `group_count` + 1 indices, and marks all as seen but index 0, which no group has.
void rk_scan_result_fit_groups(RkScanResult *scanned, size_t group_count);

// Keeps only stack 0 and those that were seen, since most others are mere callers, and numbers them anew in their
// order. Returns the `seen` that it had, for the caller to free.
bool *rk_scan_result_compact(RkScanResult *scanned);

// For each position and for the end, how many stacks before it were seen. The caller frees it.
uint32_t *rk_scan_result_count_seen(const RkScanResult *scanned, const uint32_t *position);

// Whether the inclusive formula of any of the query's metrics reads an exclusive value.
bool rk_scan_result_mixes_flavors(const RkScanResult *scanned);

// The node of the formulas that gives the metric.
RkRef rk_metric_output(RkGraph *formulas, const RkMetric *metric, RkFlavor flavor);
