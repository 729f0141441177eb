// The rows of a chunk that is being filled, kept as columns.
#pragma once

#include "experiment/chunk.h"

// The extra cache line keeps a row's cells from competing for one set of the cache.
enum { RK_ROWS_SPACING = RK_CHUNK_ROWS + 8 };

typedef struct {
    int64_t *cells; // for the owner to free
    size_t width;
    size_t count;
    // A column's cells after the first are written only once they differ, which keeps many out of the cache.
    bool varies[RK_CHUNK_COLUMN_LIMIT];
} RkRows;

static inline RkRows rk_rows_new(size_t width)
{
    return (RkRows){.cells = g_new(int64_t, RK_ROWS_SPACING * width), .width = width};
}

static inline void rk_rows_empty(RkRows *rows)
{
    *rows = (RkRows){.cells = rows->cells, .width = rows->width};
}

// Returns whether there is room for another.
static inline bool rk_rows_add(RkRows *rows, const int64_t *values)
{
    int64_t *column = rows->cells;
    for (size_t i = 0, width = rows->width, row = rows->count; i < width; i++, column += RK_ROWS_SPACING) {
        if (!rows->varies[i] && row > 0) {
            if (values[i] == column[0])
                continue;
            for (size_t earlier = 1; earlier < row; earlier++)
                column[earlier] = column[0];
            rows->varies[i] = true;
        }
        column[row] = values[i];
    }
    return ++rows->count < RK_CHUNK_ROWS;
}
