// The packets that pass a query's filter, one chunk at a time, for those who need each of them.
// A clock packet whose span the filter cuts comes as its pieces, each a packet of its own.
#pragma once

#include "metrics/query/query.h"

typedef struct {
    size_t chunk;
    const int64_t *const *columns; // by property; NULL for one that this chunk's experiment lacks
    const uint32_t *rows;          // those that passed
    size_t row_count;
    const uint32_t *origins; // by row: its packet's in the chunk; NULL if they are the same
} RkKeptPackets;

typedef struct {
    RkPacketType type;
    const RkProperty *const *properties;
    size_t property_count;
    bool (*visit)(const RkKeptPackets *packets, void *data, GError **error); // on the caller's thread, by chunks
    void *data;
} RkPacketWalk;

// The query's metrics do not matter. Stops at the first visit that fails.
bool rk_query_packets(const RkMetrics *metrics, const RkQuery *query, const RkPacketWalk *walk, GError **error);

static inline int64_t rk_kept_value(const RkKeptPackets *packets, size_t property, size_t packet, int64_t if_missing)
{
    return packets->columns[property] ? packets->columns[property][packets->rows[packet]] : if_missing;
}
