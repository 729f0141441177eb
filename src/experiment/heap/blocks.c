#include "experiment/heap/blocks.h"

#include <glib.h>
#include <sys/mman.h>

enum { FIRST_CAPACITY = 64, HUGE_PAGE = 2 << 20, CACHE_LINE = 64 };

void rk_blocks_clear(RkBlocks *blocks)
{
    g_aligned_free(blocks->slots);
    *blocks = (RkBlocks){0};
}

static inline size_t home_of(const RkBlocks *blocks, uint64_t address)
{
    return (address >> 3) * UINT64_C(0x9e3779b97f4a7c15) >> (__builtin_clzll(blocks->capacity) + 1);
}

// The slot that has the address, or else the empty one where it belongs.
static inline RkBlock *probe(const RkBlocks *blocks, uint64_t address)
{
    size_t i = home_of(blocks, address);
    while (blocks->slots[i].address && blocks->slots[i].address != address)
        i = (i + 1) & (blocks->capacity - 1);
    return &blocks->slots[i];
}

RkBlock *rk_blocks_find(const RkBlocks *blocks, uint64_t address)
{
    RkBlock *slot = blocks->count ? probe(blocks, address) : NULL;
    return slot && slot->address ? slot : NULL;
}

void rk_blocks_prefetch(const RkBlocks *blocks, uint64_t address)
{
    if (blocks->count == 0)
        return;
    const char *slot = (const char *)&blocks->slots[home_of(blocks, address)];
    __builtin_prefetch(slot);
    __builtin_prefetch(slot + CACHE_LINE);
    __builtin_prefetch(slot + 2L * CACHE_LINE);
}

// Look-ups land anywhere, so in small pages nearly each would miss the TLB.
static RkBlock *new_slots(size_t capacity)
{
    size_t size = capacity * sizeof(RkBlock);
    RkBlock *slots = g_aligned_alloc(1, size, size < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE);
    if (size >= HUGE_PAGE)
        madvise(slots, size, MADV_HUGEPAGE);
    return memset(slots, 0, size);
}

static void grow(RkBlocks *blocks)
{
    RkBlocks old = *blocks;
    blocks->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
    blocks->slots = new_slots(blocks->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].address)
            *probe(blocks, old.slots[i].address) = old.slots[i];
    g_aligned_free(old.slots);
}

void rk_blocks_add(RkBlocks *blocks, const RkBlock *block)
{
    if (++blocks->count * 8 > blocks->capacity * 5)
        grow(blocks);
    *probe(blocks, block->address) = *block;
}

// Later blocks of the same run move up, unless that would put them before their home.
void rk_blocks_remove(RkBlocks *blocks, RkBlock *block)
{
    size_t mask = blocks->capacity - 1, hole = block - blocks->slots;
    for (size_t i = (hole + 1) & mask; blocks->slots[i].address; i = (i + 1) & mask) {
        if (((i - home_of(blocks, blocks->slots[i].address)) & mask) >= ((i - hole) & mask)) {
            blocks->slots[hole] = blocks->slots[i];
            hole = i;
        }
    }
    blocks->slots[hole].address = 0;
    blocks->count--;
}
