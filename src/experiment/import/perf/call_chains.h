// From a sample to its call stack: by the kernel's chain, by branch records, or by unwinding a copy of the stack.
#pragma once

#include "experiment/import/perf/file/record.h"
#include "experiment/import/perf/hiperf.h"
#include "experiment/import/perf/objects.h"

// Samples whose stacks lack their outer part, by cause.
typedef struct {
    uint64_t copy_too_short;
    uint64_t unwind_failed;
    uint64_t other_machine;
    uint64_t not_in_table;
    uint64_t chain_too_deep;
    uint64_t still_deferred;
} RkPerfStackFaults;

typedef struct RkPerfStacks RkPerfStacks;

// Borrows all three.
RkPerfStacks *rk_perf_stacks_new(RkPerfObjects *objects, RkHiperfTables *tables, RkPerfStackFaults *faults);
void rk_perf_stacks_free(RkPerfStacks *stacks);

// Returns a stack of the catalog.
uint32_t rk_perf_stacks_add(RkPerfStacks *stacks, const RkPerfRecord *record, const RkPerfSample *sample,
                            const RkPerfMaps *user, const RkPerfMaps *kernel);
