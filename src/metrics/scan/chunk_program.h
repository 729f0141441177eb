// A plan's program for one chunk, without what the ranges of the chunk's columns settle. Private to src/metrics.
#pragma once

#include "metrics/scan/scan.h"

// The arrays are by the plan's numbers. Each thread needs its own.
typedef struct {
    // The caller sets these for each chunk.
    RkBounds *column_bounds;
    bool *missing;

    RkBounds *bounds; // by node

    RkRef *outputs; // see `rk_plan_prune_outputs`
    bool *is_read;  // by column
    RkMachine *machine;
    RkMachine *selector_machine; // NULL unless packets are to be dropped first

    const RkScan *scan;
    GArray *schedule;
    RkBounds *compiled_bounds; // those that the programs were made for
    RkProgram *program, *selector;
} RkChunkProgram;

RkChunkProgram *rk_chunk_program_new(const RkScan *scan);
void rk_chunk_program_free(RkChunkProgram *program);

// Works out `bounds`, and returns whether any packet within them could change the scan's result.
bool rk_chunk_program_bound(RkChunkProgram *program);

// Makes the outputs and machines fit `bounds`. Neighbouring chunks are often alike, and then they stay.
void rk_chunk_program_compile(RkChunkProgram *program);
