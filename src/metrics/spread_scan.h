// Works out each worker's value of each function, and folds them. A worker lies within one recording, so a recording
// is done at a time: memory does not grow with their number, and the time for one follows its own stacks, not the
// catalog's. Private to src/metrics.
#pragma once

#include "experiment/team/sharing.h"
#include "metrics/spread_fold.h"
#include "metrics/tallied.h"
#include "metrics/workers.h"

// The outputs are each metric's flavors. The rows are the functions, and then the total. Damage to ranks becomes the
// dataset's warnings.
RkFold *rk_spread_run(RkTallied *tallied, RkWorkerKind kind, GError **error);

// A follower's part of that.
void rk_spread_answer(const RkTeam *team, const RkDataset *dataset, RkMessage *request);
