#include "experiment/heap/blocks.h"

#include <glib.h>
#include <sys/mman.h>

// A group is a word. Its low seven bytes are its slots' tags: 0 if empty, else 0x80 and seven bits of the hash. The top
// byte counts the blocks that found the group full and went on to the next; at 255 it stays.
enum { GROUP_SLOTS = 7, MOST_IN_GROUP = 5, FIRST_GROUPS = 8, PASSED_SHIFT = 56, HUGE_PAGE = 2 << 20, CACHE_LINE = 64 };
#define LOW_BITS UINT64_C(0x0001010101010101)
#define HIGH_BITS (LOW_BITS << 7)
#define ONE_PASSED (UINT64_C(1) << PASSED_SHIFT)

typedef struct {
    size_t group;
    uint64_t tag;
} Home;

void rk_blocks_clear(RkBlocks *blocks)
{
    g_free(blocks->groups);
    g_aligned_free(blocks->slots);
    *blocks = (RkBlocks){0};
}

static inline Home home_of(const RkBlocks *blocks, uint64_t address)
{
    uint64_t hash = (address >> 3) * UINT64_C(0x9e3779b97f4a7c15) >> blocks->hash_shift;
    return (Home){hash >> 7, (hash & 0x7f) | 0x80};
}

static inline size_t following(const RkBlocks *blocks, size_t group)
{
    return (group + 1) & (blocks->group_count - 1);
}

// The high bit of each byte that equals `tag`.
static inline uint64_t matches(uint64_t group, uint64_t tag)
{
    uint64_t difference = group ^ tag * LOW_BITS, low_seven = HIGH_BITS - LOW_BITS;
    return ~(((difference & low_seven) + low_seven) | difference) & HIGH_BITS;
}

static inline RkBlock *first_slot(const RkBlocks *blocks, size_t group, uint64_t high_bits)
{
    return &blocks->slots[group * GROUP_SLOTS + __builtin_ctzll(high_bits) / 8];
}

RkBlock *rk_blocks_find(const RkBlocks *blocks, uint64_t address)
{
    if (blocks->count == 0)
        return NULL;
    Home home = home_of(blocks, address);
    size_t group = home.group;
    do {
        for (uint64_t bits = matches(blocks->groups[group], home.tag); bits; bits &= bits - 1)
            if (first_slot(blocks, group, bits)->address == address)
                return first_slot(blocks, group, bits);
    } while (blocks->groups[group] >= ONE_PASSED && (group = following(blocks, group)) != home.group);
    return NULL;
}

// Misses of the TLB overlap only if they stand close together. Slots are loaded, since so many prefetches get dropped.
void rk_blocks_prefetch(const RkBlocks *blocks, const uint64_t *addresses, size_t count)
{
    const RkBlock *slots[RK_BLOCKS_AT_ONCE];
    count = blocks->count > 0 ? count : 0;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&blocks->groups[home_of(blocks, addresses[i]).group]);
    for (size_t i = 0; i < count; i++) {
        Home home = home_of(blocks, addresses[i]);
        uint64_t group = blocks->groups[home.group], found = matches(group, home.tag);
        slots[i] = first_slot(blocks, home.group, found | (~group & HIGH_BITS & -(uint64_t)!found) | ONE_PASSED >> 1);
    }
    for (size_t i = 0; i < count; i++) {
        (void)*(const volatile uint64_t *)&slots[i]->address;
        (void)*(const volatile uint32_t *)&slots[i]->thread;
    }
}

// Look-ups land anywhere, so in small pages nearly each would miss the TLB.
static RkBlock *new_slots(size_t count)
{
    size_t size = count * sizeof(RkBlock);
    RkBlock *slots = g_aligned_alloc(1, size, size < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE);
    if (size >= HUGE_PAGE)
        madvise(slots, size, MADV_HUGEPAGE);
    return slots;
}

static inline void place(RkBlocks *blocks, const RkBlock *block)
{
    Home home = home_of(blocks, block->address);
    size_t group = home.group;
    for (; !(~blocks->groups[group] & HIGH_BITS); group = following(blocks, group))
        blocks->groups[group] += blocks->groups[group] >> PASSED_SHIFT < UINT8_MAX ? ONE_PASSED : 0;
    uint64_t empty = ~blocks->groups[group] & HIGH_BITS;
    blocks->groups[group] |= home.tag << (__builtin_ctzll(empty) - 7);
    *first_slot(blocks, group, empty) = *block;
}

static void grow(RkBlocks *blocks)
{
    RkBlocks old = *blocks;
    blocks->group_count = MAX(2 * old.group_count, FIRST_GROUPS);
    blocks->hash_shift = __builtin_clzll(blocks->group_count) - 6;
    blocks->groups = g_new0(uint64_t, blocks->group_count);
    blocks->slots = new_slots(blocks->group_count * GROUP_SLOTS);
    for (const RkBlock *block = NULL; (block = rk_blocks_next(&old, block));)
        place(blocks, block);
    rk_blocks_clear(&old);
}

void rk_blocks_add(RkBlocks *blocks, const RkBlock *block)
{
    if (++blocks->count > blocks->group_count * MOST_IN_GROUP)
        grow(blocks);
    place(blocks, block);
}

void rk_blocks_remove(RkBlocks *blocks, RkBlock *block)
{
    size_t slot = block - blocks->slots, own = slot / GROUP_SLOTS;
    for (size_t group = home_of(blocks, block->address).group; group != own; group = following(blocks, group))
        blocks->groups[group] -= blocks->groups[group] >> PASSED_SHIFT < UINT8_MAX ? ONE_PASSED : 0;
    blocks->groups[own] &= ~(UINT64_C(0xff) << slot % GROUP_SLOTS * 8);
    blocks->count--;
}

const RkBlock *rk_blocks_next(const RkBlocks *blocks, const RkBlock *block)
{
    for (size_t slot = block ? block - blocks->slots + 1 : 0; slot < blocks->group_count * GROUP_SLOTS; slot++)
        if (blocks->groups[slot / GROUP_SLOTS] >> slot % GROUP_SLOTS * 8 & 0x80)
            return &blocks->slots[slot];
    return NULL;
}
