// The live blocks of a process, by address. Every heap packet looks one up, so the table is laid out for the cache: a
// byte of each address's hash tells, mostly without a branch, which one block to look at.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t address; // never 0
    uint64_t row;     // of the packet that allocated it, from 0
    int64_t time;
    int64_t size;
    uint32_t weight;
    uint32_t thread;
} RkBlock;

// Starts as all zeros.
typedef struct {
    uint64_t *groups;
    RkBlock *slots;
    size_t group_count; // a power of two
    size_t count;
    unsigned hash_shift; // leaves the bits of a group and a tag
} RkBlocks;

void rk_blocks_clear(RkBlocks *blocks);

// NULL if there is none. Valid until the table changes.
RkBlock *rk_blocks_find(const RkBlocks *blocks, uint64_t address);

// Hints that the addresses, RK_BLOCKS_AT_ONCE at most, will soon be looked up.
enum { RK_BLOCKS_AT_ONCE = 64 };
void rk_blocks_prefetch(const RkBlocks *blocks, const uint64_t *addresses, size_t count);

// Its address must not be in the table.
void rk_blocks_add(RkBlocks *blocks, const RkBlock *block);
void rk_blocks_remove(RkBlocks *blocks, RkBlock *block);

// The block that follows `block`, in no useful order. NULL stands before the first and after the last.
const RkBlock *rk_blocks_next(const RkBlocks *blocks, const RkBlock *block);
