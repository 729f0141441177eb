// A block's fate is what its allocation's packet cannot yet say: when it was freed, or that it leaked, and whether it
// was live at the peak. Fates become known in any order; this gives them back in the order of the packets. Its memory
// follows the blocks whose fate is open; settled ones wait in a nameless file.
#pragma once

#include "experiment/format/heap_columns.h"

typedef struct RkFates RkFates;

// The file is made when needed, in the borrowed folder, or in the temporary one if `folder_fd` is -1.
RkFates *rk_fates_new(int folder_fd);
void rk_fates_free(RkFates *fates);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkFates, rk_fates_free)

// Says that the packet in `row` has made a block or a mapping. Rows ascend.
void rk_fates_open(RkFates *fates, uint64_t row);

// Once for each opened row.
void rk_fates_settle(RkFates *fates, uint64_t row, unsigned fate, uint32_t life);

// Once for an opened row, if it made a mapping of which only a part is live.
void rk_fates_set_unmapped(RkFates *fates, uint64_t row, int64_t bytes);

// Fills the late columns, one after another, of the RK_FATE_ROWS rows of a chunk. Once all are settled, any threads may
// call this at once.
bool rk_fates_get_chunk(const RkFates *fates, size_t chunk, int64_t *cells, GError **error);
