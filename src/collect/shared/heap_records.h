// What the agent says of the heap.
#pragma once

#include "collect/shared/protocol.h"

typedef enum {
    RK_HEAP_ALLOCATE, // after the call; `address` is 0 if it failed
    RK_HEAP_FREE,     // before the call
    // realloc and mremap give up the old block during the call, when another thread may get its address. So they
    // announce it first, and the same thread's next REALLOCATE or REMAP tells how it went.
    RK_HEAP_MOVING,
    RK_HEAP_REALLOCATE, // `address` is 0 if it failed, or, with a `size` of 0, if it only freed
    RK_HEAP_MAP,        // anonymous memory only; `address` is 0 if it failed
    RK_HEAP_UNMAP,      // before the call, for any range, and after one in which MAP_FIXED has replaced it
    RK_HEAP_MOVING_MAP, // `address` and `size` are the old range, which may be a file's
    RK_HEAP_REMAP,      // `address` is 0 if it failed
    RK_HEAP_OWN_MALLOC, // the executable has a malloc of its own, which the agent cannot see
    RK_HEAP_FORKING,    // `address` is a number for the fork, unique in the recording
    RK_HEAP_FORKED,     // from the child, with that number
    RK_HEAP_DESERTING,  // the process is about to end, and has waited for no child since its last fork
} RkHeapAction;

// Whose a new block is, where its stack does not tell.
typedef enum { RK_OWNER_BY_STACK, RK_OWNER_RUNTIME, RK_OWNER_PROGRAM } RkHeapOwner;

// The `size` of a FREE or a MOVING whose block has the address of the last that its thread allocated, reported or not.
enum { RK_HEAP_LAST_ALLOCATED = 1 };

typedef struct {
    RkRecord header;
    uint64_t address;
    uint64_t size; // as asked for; UINT64_MAX if calloc's product overflows
    uint16_t action;
    uint16_t owner; // RkHeapOwner; only an ALLOCATE can be made the program's
    // False while recording is paused, and for a realloc whose new block is not sampled: the record has no stack, and
    // its new block is to be ignored. A block that it gives up is still freed.
    uint32_t counts;
} RkHeapRecord;

// Under `-H sample` a block of s bytes is reported with probability 1 - exp(-max(s, 1) / heap_sample_bytes); mappings
// always are. A free is reported only if the counter for its address is not 0. The agent raises that counter for each
// block that it reports, and `collect` lowers it when that block is freed or its process ends. One that reaches
// UINT8_MAX stays there.
static inline _Atomic uint8_t *rk_sampled_counter(RkShared *shared, uint64_t address)
{
    return &shared->sampled_blocks[(address >> 9 ^ address >> 27) % RK_SAMPLED_COUNTERS];
}

static inline void rk_sampled_counter_add(_Atomic uint8_t *counter, int change)
{
    uint8_t count = atomic_load_explicit(counter, memory_order_relaxed);
    while (count != UINT8_MAX && count + change >= 0 &&
           !atomic_compare_exchange_weak(counter, &count, count + change)) {
    }
}
