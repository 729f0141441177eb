// What the scan of one part has found for the later ones, until their queries come. Private to src/metrics.
#pragma once

#include "metrics/query/scan_result.h"

// A scan of one packet type, for one or more parts.
typedef struct {
    GPtrArray *aggregates;   // as in RkPlan
    GPtrArray *accumulators; // one for each of them; NULL once it is taken
    RkPartSet *seen;         // by stack
} RkPartsScan;

// The filters that the query's scan of that type should serve, its own first. Returns how many.
size_t rk_parts_choose(const RkScanResult *scanned, RkPacketType type, const RkFilter *filters[RK_MAX_PARTS]);

// Takes over a scan for those filters: the first part's share goes to `scanned`, and the others' wait.
void rk_parts_share_out(RkScanResult *scanned, RkPacketType type, RkPartsScan scan, size_t part_count);

// Gives `scanned` its share of an earlier scan, if one is waiting.
bool rk_parts_take(RkScanResult *scanned, RkPacketType type);
