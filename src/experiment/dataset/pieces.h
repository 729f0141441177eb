// A cursor that cuts the spans of clock packets into pieces at given times.
//
//            cut         cut
//     |-------|-----------|------|     one packet; its TSTAMP is at the right end
//      earlier   earlier    last
//
// A piece has its packet's properties, but for those that follow from the time: an earlier piece has the TSTAMP,
// ETSTAMP, ATSTAMP and interval between snapshots of its own last nanosecond.
#pragma once

#include "experiment/dataset/dataset.h"

typedef struct {
    const RkProperty *clock; // one for which `rk_property_is_instant` holds
    int64_t at;
    int64_t period; // 0, or the cut is repeated so often, before and after
} RkCut;

// Whether it is TSTAMP, ETSTAMP or ATSTAMP.
bool rk_property_is_instant(const RkProperty *property);

typedef struct {
    size_t count;
    const int64_t *const *columns; // as in `rk_cursor_read`
    const int64_t *microseconds;   // each piece's part of NTICK_USEC; NULL if the packets have none
    const uint32_t *packets;       // for earlier pieces, each one's row in the chunk; NULL for last pieces
} RkPieces;

typedef struct RkCutter RkCutter;

// Borrows `cuts`, of RkCut. Spans are also cut at snapshots if a property tells the intervals between those apart.
// Packets of other types than `clock` stay whole, and so do all if `cuts` is NULL.
RkCutter *rk_cutter_new(const RkDataset *dataset, RkPacketType type, const RkProperty *const *properties,
                        size_t property_count, const GArray *cuts, bool unspliced_stacks);
void rk_cutter_free(RkCutter *cutter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCutter, rk_cutter_free)

// Gives the last piece of each packet in a chunk, valid until the next call. Fails on damaged data.
bool rk_cutter_read(RkCutter *cutter, size_t chunk, RkPieces *pieces, GError **error);

// Gives some more of that chunk's earlier pieces, or false if none is left.
bool rk_cutter_next(RkCutter *cutter, RkPieces *pieces);
