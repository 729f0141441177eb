// What makes a query's rows groups of packets instead of functions. Private to src/metrics.
#pragma once

#include "metrics/packets.h"
#include "metrics/query.h"

// A grouping, for the packets of one type.
typedef struct {
    // A group's tuple: a bit for each key that is undefined, the first key's highest, and then each key's value.
    RkRef tuple[RK_MAX_KEYS + 1];
    size_t width;
    RkRef where;

    // If the packets are clock packets and `tuple[time_key]` is TSTAMP divided by `period`; otherwise 0.
    int64_t period;
    size_t time_key;
    RkRef time, length; // TSTAMP and NTICK_USEC
} RkGroupNodes;

bool rk_grouping_compile(const RkGrouping *grouping, RkPackets *packets, RkPacketType type, RkGroupNodes *nodes,
                         GError **error);
