// Runs a plan over a dataset's chunks, on several threads. Private to src/metrics.
#pragma once

#include "metrics/keys.h"
#include "metrics/plan.h"

typedef struct {
    const RkDataset *dataset;
    const RkPlan *plan;
    const bool *columns;           // for each property of the schema, whether the plan reads it
    const uint32_t *const *tables; // by number; at least those that the plan gathers
    size_t stack_count;
    unsigned threads; // 0 to choose

    // With groups, the plan's last `key_count` outputs are a packet's tuple. A scan either adds the tuples of the kept
    // packets to `groups`, or tallies each packet as if its stack were its tuple's number there plus 1.
    RkKeySet *groups;
    size_t key_count;
    bool finds_groups;
} RkScan;

// Returns an RkTally for each of the plan's aggregates. Sets `seen[stack]` if a packet with that stack was kept.
GPtrArray *rk_scan_run(const RkScan *scan, bool *seen, GError **error);
