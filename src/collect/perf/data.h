// Says what lies at a data address: a variable, a block of the heap, a stack or some other mapping.
#pragma once

#include "collect/perf/user_stack.h"
#include "collect/shared/heap_records.h"
#include "collect/watch/tracer.h"

// The values of DATAKIND, DATAOBJ and DATAMAP. They are borrowed until the next call.
typedef struct {
    const char *kind;
    const char *object;
    const char *mapping;
} RkDatum;

typedef struct RkDataNamer RkDataNamer;

RkDataNamer *rk_data_namer_new(void);
void rk_data_namer_free(RkDataNamer *namer);

// The live blocks of one process.
RkAddressMap *rk_data_blocks_new(void);
void rk_data_note_heap(RkAddressMap *blocks, const RkTraceEvent *event, const RkHeapRecord *record);

// `sp` is the stack pointer of the thread that touched the address. `stack` is NULL unless the heap is traced.
RkDatum rk_data_name(RkDataNamer *namer, RkProcessMap *map, RkAddressMap *blocks, uint64_t address, uint64_t sp,
                     const RkUserStack *stack);
