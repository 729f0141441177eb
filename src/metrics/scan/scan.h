// Runs a plan over a dataset's chunks, on several threads. Private to src/metrics.
#pragma once

#include "metrics/scan/group_indices.h"

#include <stdatomic.h>

typedef struct {
    const RkDataset *dataset;
    const RkPlan *plan;
    const bool *columns;           // for each property of the schema, whether the plan reads it
    const uint32_t *const *tables; // by number; at least those that the plan gathers
    const GArray *table_sizes;     // of size_t
    size_t stack_count;
    bool unspliced_stacks;
    GArray *damage_warnings; // RkQuery.damage
    unsigned threads;        // 0 to choose
    // NULL to accumulate by stack; otherwise the accumulators grow from `stack_count` as groups appear.
    const RkScanKeys *keys;
    const GArray *chunks;      // of size_t; NULL for all that this process owns
    const atomic_bool *cancel; // as in RkQuery
} RkScan;

// Returns an RkAccumulator for each of the plan's aggregates. Adds to `seen[stack]` the parts that kept a packet
// with that stack. Adds the chunks of ranks that cannot be read to `damage` (experiment/roster.h).
GPtrArray *rk_scan_run(const RkScan *scan, RkPartSet *seen, GArray *damage, GError **error);
