// `overall()` inside an aggregate: an earlier pass over the packets finds its value, which is then a constant.
// Private to src/metrics.
#pragma once

#include "metrics/query/scan_result.h"

bool rk_aggregate_needs_overall_pass(const RkPackets *packets, const RkAggregate *aggregate);

// Makes that pass for all the query's aggregates, unless it has been made or none needs it.
bool rk_overall_pass_run(RkScanResult *scanned, GError **error);

// Does so, and replaces `nodes`, of the type's graph, by ones with those values in the place of each RK_OP_LATE.
bool rk_overall_pass_apply(RkScanResult *scanned, RkPacketType type, RkRef *nodes, size_t count, GError **error);
