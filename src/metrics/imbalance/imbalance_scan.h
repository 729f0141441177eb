// Works out each owner's value of each function, and reduces them. An owner lies within one recording, so a recording
// is done at a time: memory does not grow with their number, and the time for one follows its own stacks, not the
// catalog's. Private to src/metrics.
#pragma once

#include "experiment/cluster/sharing.h"
#include "metrics/imbalance/ranks_or_threads.h"
#include "metrics/imbalance/reduction.h"
#include "metrics/query/scan_result.h"

// The outputs are each metric's flavors. The rows are the functions, and then the total. Damage to ranks becomes the
// dataset's warnings.
RkReduction *rk_imbalance_run(RkScanResult *scanned, RkImbalanceOver kind, GError **error);

// A follower's part of that.
void rk_imbalance_answer(const RkCluster *team, const RkDataset *dataset, RkMessage *request);
