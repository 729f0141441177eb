// A scan that the processes of a team run together. The leader compiles it; each process scans its own chunks, adds
// the accumulators of those below it, and passes the sum up. Private to src/metrics.
#pragma once

#include "experiment/cluster/sharing.h"
#include "metrics/scan/scan.h"

// `rk_scan_run` over the whole dataset, with or without a team. Damage to ranks goes to its `damage_warnings`.
GPtrArray *rk_scan_run_shared(const RkScan *scan, RkPartSet *seen, GError **error);

// A follower's part of that.
void rk_scan_answer(const RkCluster *team, const RkDataset *dataset, RkMessage *request);

void rk_graph_put(const RkGraph *graph, RkMessage *message);
RkGraph *rk_graph_take(RkMessage *message);

// A scan out of a message, which it borrows. Its keys, if it has any, have no set of groups yet.
typedef struct {
    RkScan scan;
    RkScanKeys keys;
    RkGraph *graph;
} RkTakenScan;

void rk_scan_put(const RkScan *scan, RkMessage *message);
RkTakenScan *rk_scan_take(RkMessage *message, const RkDataset *dataset);
void rk_taken_scan_free(RkTakenScan *taken);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkTakenScan, rk_taken_scan_free)

// Every answer starts with what went wrong. Taking appends to `damage`, keeps an `error` that is there, and returns
// whether there is none.
void rk_errors_put(const GArray *damage, const GError *error, RkMessage *answer);
bool rk_errors_take(GArray *damage, GError **error, RkMessage *answer);
