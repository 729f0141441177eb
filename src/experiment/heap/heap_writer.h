// Writes a recording's heap packets, and at the end the fates of their blocks.
#pragma once

#include "experiment/heap/live_heap.h"
#include "experiment/write/writer.h"

typedef struct RkHeapWriter RkHeapWriter;

typedef struct {
    RkHeapType type;
    int64_t time;
    uint32_t thread;
    uint32_t stack;
    uint64_t address;     // 0 if the call failed; an allocation's must not be that of a live block
    uint64_t old_address; // of a realloc
    int64_t size;         // not for a free
    uint32_t weight;      // that of the block which it allocates or releases; a realloc's two must be equal
    RkBlock *released;    // the live block whose life a free or a realloc ends, or NULL
    bool is_temporary;    // the released block
    bool is_runtime;      // the allocated block is no leak if it is never freed
    const int64_t *tags;  // as in RkClockPacket
} RkHeapPacket;

// Adds the feature. The result belongs to `writer`, whose commits tell of any error. All processes must end before it
// finishes.
RkHeapWriter *rk_heap_writer_new(RkWriter *writer);

// A process's live heap is for the caller to read, and for the writer to change.
RkLiveHeap *rk_heap_writer_begin_process(RkHeapWriter *heap);
void rk_heap_writer_end_process(RkHeapWriter *heap, RkLiveHeap *live, int64_t time);

void rk_heap_writer_add(RkHeapWriter *heap, RkLiveHeap *live, const RkHeapPacket *packet);

// The row that the next packet will get.
uint64_t rk_heap_writer_rows(const RkHeapWriter *heap);
