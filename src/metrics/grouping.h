// What makes a query's rows groups of packets instead of functions. Private to src/metrics.
#pragma once

#include "metrics/packets.h"
#include "metrics/query.h"

// Appends to `keys` (of RkRef) the nodes of a group's tuple: a bit for each key that is undefined, the first key's
// highest, and then each key's value. `*where` is the grouping's condition.
bool rk_grouping_compile(const RkGrouping *grouping, RkPackets *packets, GArray *keys, RkRef *where, GError **error);
