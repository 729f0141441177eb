// Holds a cursor's shortcuts to the reading of whole chunks.
#pragma once

#include "experiment/dataset/cursor_shortcuts.h"
#include "support/support.h"

static inline void assert_slice(const RkProperty *property, RkValueRange range, const int64_t *whole,
                                const int64_t *slice, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        if (slice[row] != whole[row] || slice[row] < range.minimum || slice[row] > range.maximum)
            ck_abort_msg("%s is %jd in a slice, and %jd in its chunk, whose range is %jd to %jd", property->name,
                         slice[row], whole[row], range.minimum, range.maximum);
}

// Each chunk is read with other properties left out.
static inline void assert_shortcuts_agree(const RkDataset *dataset, RkPacketType type,
                                          const RkProperty *const *properties, size_t count)
{
    g_autoptr(RkCursor) plain = rk_cursor_new(dataset, type, properties, count, false);
    g_autoptr(RkCursor) quick = rk_cursor_new(dataset, type, properties, count, false);
    rk_cursor_use_slices(quick);
    g_autofree const int64_t **whole = g_new0(const int64_t *, count), **slice = g_new0(const int64_t *, count);
    g_autofree RkValueRange *ranges = g_new0(RkValueRange, count);
    for (size_t chunk = 0; chunk < rk_dataset_chunk_count(dataset, type); chunk++) {
        size_t total = 0, rows = 0, first = 0;
        for (size_t i = 0; i < count; i++)
            rk_cursor_leave_out(quick, i, i % (chunk % 4 + 1) != 0);
        ck_assert(rk_cursor_read(plain, chunk, whole, &total, NULL) &&
                  rk_cursor_read_ranges(quick, chunk, ranges, NULL) &&
                  rk_cursor_read(quick, chunk, slice, &rows, NULL));
        for (size_t i = 0; i < count; i++)
            ck_assert(ranges[i].is_missing == !whole[i]);
        for (; rows > 0; first += rows, rows = rk_cursor_next_slice(quick, slice))
            for (size_t i = 0; i < count; i += chunk % 4 + 1)
                if (whole[i])
                    assert_slice(properties[i], ranges[i], whole[i] + first, slice[i], rows);
        ck_assert_uint_eq(first, total);
    }
}
