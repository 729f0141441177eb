#include "experiment/heap/live_heap.h"

#include "experiment/format/schema.h"

typedef struct {
    uint64_t row;
    uint32_t fate;
    uint32_t life;
} Waiting;

RkLiveHeap *rk_live_heap_new(RkFates *fates)
{
    RkLiveHeap *live = g_new0(RkLiveHeap, 1);
    live->fates = fates;
    live->mappings = rk_mappings_new(fates);
    live->freed_since_peak = g_array_new(false, false, sizeof(Waiting));
    return live;
}

static void settle_waiting(RkLiveHeap *live, unsigned peak)
{
    RK_EACH (const Waiting, waiting, live->freed_since_peak)
        rk_fates_settle(live->fates, waiting->row, waiting->fate | peak, waiting->life);
    g_array_set_size(live->freed_since_peak, 0);
}

void rk_live_heap_end(RkLiveHeap *live, int64_t time)
{
    settle_waiting(live, RK_FATE_PEAK);
    for (const RkBlock *block = NULL; (block = rk_blocks_next(&live->blocks, block));)
        rk_fates_settle(live->fates, block->row, RK_FATE_LIVE | (block->row < live->rows_at_peak ? RK_FATE_PEAK : 0),
                        rk_life_encode(block->time, time));
    rk_mappings_end(live->mappings, time);
    rk_blocks_clear(&live->blocks);
    g_array_unref(live->freed_since_peak);
    g_free(live);
}

static int64_t release(RkLiveHeap *live, RkBlock *block, int64_t time, unsigned fate)
{
    uint32_t life = rk_life_encode(block->time, time);
    if (block->row < live->rows_at_peak)
        g_array_append_vals(live->freed_since_peak, &(Waiting){block->row, fate, life}, 1);
    else
        rk_fates_settle(live->fates, block->row, fate, life);
    int64_t size = block->size;
    live->usage -= (uint64_t)size * block->weight;
    rk_blocks_remove(&live->blocks, block);
    return size;
}

static void allocate(RkLiveHeap *live, const RkBlock *block)
{
    rk_blocks_add(&live->blocks, block);
    rk_fates_open(live->fates, block->row);
    live->usage += (uint64_t)block->size * block->weight;
    if (live->usage > live->peak) {
        live->peak = live->usage;
        live->rows_at_peak = block->row + 1;
        if (live->freed_since_peak->len > 0)
            settle_waiting(live, 0);
    }
}

int64_t rk_live_heap_enter(RkLiveHeap *live, uint64_t row, const int64_t *cells, RkBlock *released)
{
    int64_t call = cells[RK_HEAP_CALL], time = cells[RK_HEAP_TIME], size = cells[RK_HEAP_SIZE], freed = 0;
    uint64_t address = cells[RK_HEAP_ADDRESS];
    RkHeapType type = call & RK_CALL_TYPE;
    if (released)
        freed = release(live, released, time, call & RK_CALL_TEMPORARY ? RK_FATE_TEMPORARY : 0);
    if (call & RK_CALL_ALLOCATES && address)
        allocate(live, &(RkBlock){address, row, time, size, cells[RK_HEAP_WEIGHT], cells[RK_HEAP_THREAD]});
    else if (type == RK_HTYPE_MMAP && address)
        rk_mappings_add(live->mappings, address, size, row, time);
    else if (type == RK_HTYPE_MUNMAP)
        freed = rk_mappings_remove(live->mappings, address, size, time);
    return freed;
}

void rk_live_heap_replay(RkLiveHeap *live, uint64_t row, const int64_t *cells)
{
    int64_t call = cells[RK_HEAP_CALL];
    uint64_t address = cells[RK_HEAP_ADDRESS];
    uint64_t old = (call & RK_CALL_TYPE) == RK_HTYPE_REALLOC ? (uint64_t)cells[RK_HEAP_OLD_ADDRESS] : address;
    bool releases = call & RK_CALL_RELEASES;
    // The packet that freed it may be missing.
    RkBlock *stale =
        call & RK_CALL_ALLOCATES && !(releases && old == address) ? rk_blocks_find(&live->blocks, address) : NULL;
    if (stale)
        release(live, stale, cells[RK_HEAP_TIME], 0);
    rk_live_heap_enter(live, row, cells, releases ? rk_blocks_find(&live->blocks, old) : NULL);
}
