// A query's first step: what its packets add up to on each stack. Private to src/metrics.
#pragma once

#include "metrics/calltree.h"
#include "metrics/query.h"
#include "metrics/scan.h"

typedef struct {
    RkMetrics *metrics;
    const RkQuery *query;
    GPtrArray *aggregates; // that the query's metrics read
    GPtrArray *tallies;    // by aggregate's number; NULL where there is none, which is undefined
    size_t stack_count;
    bool *seen; // for each stack, whether a packet with it was kept
    GPtrArray *warnings;

    GPtrArray *tables; // their entries, by number; NULL until needed
    GArray *table_sizes;
} RkTallied;

// Has tallied nothing yet. Borrows both.
RkTallied *rk_tallied_new(RkMetrics *metrics, const RkQuery *query);
void rk_tallied_free(RkTallied *tallied);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTallied, rk_tallied_free)

// Tallies the packets of every type by their stacks.
RkTallied *rk_tallied_by_stack(RkMetrics *metrics, const RkQuery *query, GError **error);

// Fills the tables that the plan gathers, and marks the columns that it reads, `rk_piece_column` included.
bool rk_tallied_prepare_inputs(RkTallied *tallied, const RkPlan *plan, bool *columns, GError **error);

// `keys` is NULL to tally by stack.
bool rk_tallied_scan(RkTallied *tallied, RkPacketType type, const RkScanKeys *keys, GError **error);

// Puts the number of the type's aggregates and, unless that is 0, their numbers and the scan that would tally them.
bool rk_tallied_put_scan(RkTallied *tallied, RkPacketType type, const RkScanKeys *keys, RkMessage *message,
                         GError **error);

// Makes the places those of so many groups, all of which have packets.
void rk_tallied_fit_groups(RkTallied *tallied, size_t group_count);

// For each position and for the end, how many stacks before it were seen. The caller frees it.
uint32_t *rk_tallied_count_seen(const RkTallied *tallied, const uint32_t *position);

// Whether the inclusive formula of any of the query's metrics reads an exclusive value.
bool rk_tallied_mixes_flavors(const RkTallied *tallied);

// The node of the formulas that gives the metric.
RkRef rk_metric_output(RkMetrics *metrics, const RkMetric *metric, RkFlavor flavor);
