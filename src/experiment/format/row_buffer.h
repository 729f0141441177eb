// The rows of a chunk that is being filled, kept as columns.
#pragma once

#include "experiment/format/chunk.h"

// The extra cache line keeps a row's cells from competing for one set of the cache.
enum { RK_ROW_BUFFER_SPACING = RK_CHUNK_ROWS + 8 };

typedef struct {
    int64_t *cells; // for the owner to free
    size_t width;
    size_t count;
    // A column's cells after the first are written only once they differ, which keeps many out of the cache.
    bool varies[RK_CHUNK_COLUMN_LIMIT];
} RkRowBuffer;

static inline RkRowBuffer rk_row_buffer_new(size_t width)
{
    return (RkRowBuffer){.cells = g_new(int64_t, RK_ROW_BUFFER_SPACING * width), .width = width};
}

static inline void rk_row_buffer_empty(RkRowBuffer *rows)
{
    *rows = (RkRowBuffer){.cells = rows->cells, .width = rows->width};
}

__attribute__((cold)) static inline void rk_row_buffer_start_varying(RkRowBuffer *rows, size_t index)
{
    int64_t *column = rows->cells + index * RK_ROW_BUFFER_SPACING;
    for (size_t row = 1; row < rows->count; row++)
        column[row] = column[0];
    rows->varies[index] = rows->count > 0;
}

// Returns whether there is room for another. `width` is that of `rows`, and is faster as a constant.
static inline bool rk_row_buffer_add(RkRowBuffer *rows, const int64_t *values, size_t width)
{
    size_t row = rows->count;
    int64_t *cells = rows->cells;
#pragma GCC unroll 16
    for (size_t i = 0; i < width; i++) {
        if (!rows->varies[i]) {
            if (row > 0 && values[i] == cells[i * RK_ROW_BUFFER_SPACING])
                continue;
            rk_row_buffer_start_varying(rows, i);
        }
        cells[i * RK_ROW_BUFFER_SPACING + row] = values[i];
    }
    return ++rows->count < RK_CHUNK_ROWS;
}
