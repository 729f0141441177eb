// What makes a query's rows groups of packets instead of functions. Private to src/metrics.
#pragma once

#include "metrics/packets/group_keys.h"
#include "metrics/packets/packets.h"

// A grouping, for the packets of one type.
typedef struct {
    // A group's tuple: a bit for each key that is undefined, the first key's highest, and then each key's value.
    RkRef tuple[RK_MAX_KEYS + 1];
    size_t width;
    RkRef where;
} RkGroupNodes;

bool rk_grouping_compile(const RkGrouping *grouping, RkPackets *packets, RkPacketType type, RkGroupNodes *nodes,
                         GError **error);
