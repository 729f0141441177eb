// Reads a scan's chunks, cuts their spans, and runs its plan over them. Private to src/metrics.
#pragma once

#include "metrics/scan/chunk_program.h"
#include "metrics/scan/cuts.h"
#include "metrics/scan/scan.h"

// The chunks that are left. Iterators on several threads may share it. Set the first five fields, and leave the rest
// zero.
typedef struct {
    const RkScan *scan;
    const GArray *chunks;  // of size_t
    const GArray *cuts;    // as `rk_cutter_new` takes them
    GArray *damage;        // gets the chunks of ranks that cannot be read, which are then passed over
    GPtrArray *properties; // those that the caller reads itself; `rk_chunk_queue_init` appends the plan's
    size_t first_input;    // where those start
    atomic_size_t next;
    GMutex damage_lock;
} RkChunkQueue;

void rk_chunk_queue_init(RkChunkQueue *queue);
void rk_chunk_queue_clear(RkChunkQueue *queue);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkChunkQueue, rk_chunk_queue_clear)

typedef struct {
    size_t chunk;
    RkPieces pieces; // its columns are those of the queue's properties
    RkMachine *machine;
    const RkRef *outputs; // of the machine; see `rk_plan_prune_outputs`
    size_t row_count;     // of its last run: the batch, less the pieces that the plan's selector left out

    RkChunkQueue *queue;
    RkCutter *cutter;
    RkChunkProgram *program;
    const RkInteger **columns;            // by the plan's numbers
    bool *is_unused;                      // by the queue's
    RkInteger (*selected)[RK_BATCH_ROWS]; // by column
} RkChunkIterator;

RkChunkIterator rk_chunk_iterator(RkChunkQueue *queue);
void rk_chunk_iterator_clear(RkChunkIterator *iterator);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkChunkIterator, rk_chunk_iterator_clear)

// Moves to the first pieces of another chunk, past any that can add nothing. Returns false at the end, or with an
// error, which empties the queue.
bool rk_chunk_iterator_next(RkChunkIterator *iterator, GError **error);

// Moves to more pieces of the same chunk, if any are left.
bool rk_chunk_iterator_next_pieces(RkChunkIterator *iterator);

// Runs `machine` over a batch of the pieces from `first` on, and returns how many that is: 0 at their end.
size_t rk_chunk_iterator_run(RkChunkIterator *iterator, size_t first);
