// A cursor that cuts the spans of clock packets into pieces at given times.
//
//            cut         cut
//     |-------|-----------|------|     one packet; its TSTAMP is at the right end
//      earlier   earlier    last
//
// A piece has its packet's properties, but for those that follow from the time: an earlier piece has the TSTAMP,
// ETSTAMP, ATSTAMP and interval between snapshots of its own last nanosecond.
#pragma once

#include "experiment/dataset/cursor_shortcuts.h"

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

// As `rk_cursor_use_slices`. A row is then one of its slice, whose earlier pieces come before the next slice.
void rk_cutter_use_slices(RkCutter *cutter);

typedef struct {
    const RkValueRange *columns;
    RkValueRange microseconds;
} RkPieceRanges;

// Moves to a chunk, and gives the ranges of all its pieces, valid until the next call. Fails on a damaged header.
bool rk_cutter_read_ranges(RkCutter *cutter, size_t chunk, RkPieceRanges *ranges, GError **error);

// Gives the last piece of each packet in that chunk, valid until the next call. The column of a property that
// `is_unused` may be NULL. Fails on damaged data.
bool rk_cutter_read(RkCutter *cutter, const bool *is_unused, RkPieces *pieces, GError **error);

// Gives some more of that chunk's pieces, or false if none is left.
bool rk_cutter_next(RkCutter *cutter, RkPieces *pieces);
