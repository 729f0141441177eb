// How a scan spares a cursor work. The headers of a chunk give the range of each property, by which some columns, or
// the whole chunk, may be left undecoded; and the rest is decoded a slice at a time.
#pragma once

#include "experiment/dataset/dataset.h"

// No packet's value lies outside it, though none need lie at its ends.
typedef struct {
    int64_t minimum, maximum;
    bool is_missing; // the chunk's experiment lacks the property
} RkValueRange;

#define RK_ANY_VALUE ((RkValueRange){INT64_MIN, INT64_MAX, false})

static inline RkValueRange rk_value_range_of(int64_t value)
{
    return (RkValueRange){value, value, false};
}

static inline RkValueRange rk_value_range_join(RkValueRange a, RkValueRange b)
{
    return (RkValueRange){MIN(a.minimum, b.minimum), MAX(a.maximum, b.maximum), false};
}

// That of `a + factor * b`, which may wrap.
static inline RkValueRange rk_value_range_add(RkValueRange a, int64_t factor, RkValueRange b)
{
    __int128 minimum = a.minimum + (__int128)factor * (factor < 0 ? b.maximum : b.minimum);
    __int128 maximum = a.maximum + (__int128)factor * (factor < 0 ? b.minimum : b.maximum);
    return minimum < INT64_MIN || maximum > INT64_MAX ? RK_ANY_VALUE
                                                      : (RkValueRange){(int64_t)minimum, (int64_t)maximum, false};
}

// Sets `ranges[i]` for the cursor's i-th property. Fails on a damaged header.
bool rk_cursor_read_ranges(RkCursor *cursor, size_t chunk, RkValueRange *ranges, GError **error);

// While a property is left out, `rk_cursor_read` gives NULL for it, and decodes nothing for its sake.
void rk_cursor_leave_out(RkCursor *cursor, size_t property, bool is_left_out);

// Makes `rk_cursor_read` give only a slice of a chunk, its first few rows, so that they stay in the processor's cache.
// Call it before any reading.
void rk_cursor_use_slices(RkCursor *cursor);

// Gives the next slice likewise, and returns its rows: 0 at the chunk's end.
size_t rk_cursor_next_slice(RkCursor *cursor, const int64_t **columns);
