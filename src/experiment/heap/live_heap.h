// Follows one process's heap through its packets, and settles each block's fate. `collect` keeps one as it writes,
// and `analyze` for a recording that has no fates yet, so both come to the same figures.
#pragma once

#include "experiment/heap/blocks.h"
#include "experiment/heap/mappings.h"

typedef struct {
    RkFates *fates; // borrowed
    RkBlocks blocks;
    RkMappings *mappings;
    uint64_t usage; // the weighted bytes of the blocks
    uint64_t peak;
    uint64_t rows_at_peak;
    GArray *freed_since_peak; // blocks that were live at `peak`; settled once it is passed or final
} RkLiveHeap;

RkLiveHeap *rk_live_heap_new(RkFates *fates);

// Settles all that is open, and frees `live`.
void rk_live_heap_end(RkLiveHeap *live, int64_t time);

// `cells` has the packet's early columns, but for usage. `released` is the live block that it ends, or NULL; no other
// may have the address that it allocates. Returns the bytes that it releases.
int64_t rk_live_heap_enter(RkLiveHeap *live, uint64_t row, const int64_t *cells, RkBlock *released);

// The same for a packet from a file, whose blocks are yet to be looked up.
void rk_live_heap_replay(RkLiveHeap *live, uint64_t row, const int64_t *cells);
