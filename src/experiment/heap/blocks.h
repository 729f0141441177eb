// The live blocks of a process, by address. Every heap packet looks one up, so the blocks lie in the table itself.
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

// Starts as all zeros. A slot whose address is 0 is empty.
typedef struct {
    RkBlock *slots;
    size_t capacity; // a power of two
    size_t count;
} RkBlocks;

void rk_blocks_clear(RkBlocks *blocks);

// NULL if there is none. Valid until the table changes.
RkBlock *rk_blocks_find(const RkBlocks *blocks, uint64_t address);

// Hints that the address will soon be looked up.
void rk_blocks_prefetch(const RkBlocks *blocks, uint64_t address);

// Its address must not be in the table.
void rk_blocks_add(RkBlocks *blocks, const RkBlock *block);
void rk_blocks_remove(RkBlocks *blocks, RkBlock *block);
