// How heap packets are stored. docs/format.md says the same in words; every number here reaches the disk.
#pragma once

#include "experiment/format/chunk.h"

#define RK_FATES_FILE "heap.fates"

// Those that most reports need come first, next to the chunk's header.
typedef enum {
    RK_HEAP_CALL,
    RK_HEAP_STACK,
    RK_HEAP_SIZE,
    RK_HEAP_WEIGHT,
    RK_HEAP_THREAD,
    RK_HEAP_FREED,
    RK_HEAP_USAGE,
    RK_HEAP_TIME,
    RK_HEAP_ADDRESS,
    RK_HEAP_OLD_ADDRESS,

    // In RK_FATES_FILE.
    RK_HEAP_FATE,
    RK_HEAP_UNMAPPED,
    RK_HEAP_LIFE,
    RK_HEAP_COLUMNS,

    RK_HEAP_EARLY_COLUMNS = RK_HEAP_FATE,
    RK_HEAP_LATE_COLUMNS = RK_HEAP_COLUMNS - RK_HEAP_FATE,
} RkHeapColumn;

extern const RkColumnSpec rk_heap_columns[RK_HEAP_COLUMNS];

// The bits of RK_HEAP_CALL. The lowest three are its RkHeapType.
enum {
    RK_CALL_TYPE = 7,
    RK_CALL_ALLOCATES = 8,
    RK_CALL_RELEASES = 16,
    RK_CALL_TEMPORARY = 32, // of the block that it releases
    RK_CALL_RUNTIME = 64,   // of the block that it allocates
};

// The bits of RK_HEAP_FATE.
enum { RK_FATE_LIVE = 1, RK_FATE_PEAK = 2, RK_FATE_TEMPORARY = 4, RK_FATE_BITS = 3 };

enum {
    RK_FATE_ROWS = 1 << 14, // in every chunk of RK_FATES_FILE but the last
    RK_HEAP_TICK = 16,      // nanoseconds; finer times would be noise, and cost a byte a block
    RK_LIFE_FRACTION_BITS = 9,
    RK_LIFE_BITS = 15,
};

// RK_HEAP_LIFE is a count of ticks as a small floating-point number, rounded to the nearest.
static inline uint32_t rk_life_encode(int64_t birth, int64_t death)
{
    uint64_t ticks = death > birth ? ((uint64_t)death - birth) / RK_HEAP_TICK : 0;
    if (ticks < 2 << RK_LIFE_FRACTION_BITS)
        return ticks;
    unsigned shift = 63 - __builtin_clzll(ticks) - RK_LIFE_FRACTION_BITS;
    return (shift << RK_LIFE_FRACTION_BITS) + (((ticks >> (shift - 1)) + 1) >> 1);
}

static inline uint64_t rk_life_decode(uint64_t life)
{
    uint64_t shift = MAX(life >> RK_LIFE_FRACTION_BITS, 1) - 1;
    return ((life - (shift << RK_LIFE_FRACTION_BITS)) << (shift & 63)) * RK_HEAP_TICK;
}
