// `elapsed`: the wall time in which any thread was recorded, among the threads and times that a row and the filter
// cover. It is the length of a union of clock packets' spans, added up over experiments. Private to src/metrics.
#pragma once

#include "metrics/query/scan_result.h"
#include "metrics/stacks/keys.h"

// Makes the accumulators of the query's uses of `elapsed`, and warns of a metric that divides by `duration` if that is
// another time. `grouping` and `groups`, which must not be sorted yet, are NULL unless the rows are groups.
bool rk_elapsed_add(RkScanResult *scanned, const RkGrouping *grouping, const RkKeySet *groups, GError **error);

// A node of the formulas with the total's `elapsed` as a constant.
RkRef rk_elapsed_fold(const RkScanResult *scanned, RkRef formula);
