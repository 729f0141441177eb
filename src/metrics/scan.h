// Runs a plan over a dataset's chunks, on several threads. Private to src/metrics.
#pragma once

#include "metrics/group_tally.h"

typedef struct {
    const RkDataset *dataset;
    const RkPlan *plan;
    const bool *columns;           // for each property of the schema, whether the plan reads it
    const uint32_t *const *tables; // by number; at least those that the plan gathers
    size_t stack_count;
    unsigned threads;       // 0 to choose
    const RkScanKeys *keys; // NULL to tally by stack; otherwise the tallies grow from `stack_count` as groups appear
} RkScan;

// Returns an RkTally for each of the plan's aggregates. Sets `seen[stack]` if a packet with that stack was kept.
GPtrArray *rk_scan_run(const RkScan *scan, bool *seen, GError **error);
