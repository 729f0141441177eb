// A process that ends right after a fork, as a daemon's parent does, hands its blocks on: the child is its heir. Its
// live heap then stays open, and what the heir frees of those blocks is written as a release by the process that made
// them. Nothing else is needed for the packets to be replayed.
#pragma once

#include "collect/shared/protocol.h"
#include "collect/watch/tagger.h"

typedef struct RkHeirs RkHeirs;
typedef struct RkFork RkFork;

// One process's blocks.
typedef struct {
    RkLiveHeap *live;
    int64_t last_allocation; // the time of the last that was not the runtime's; for the caller to set
    bool is_deserting;       // likewise; see RK_HEAP_DESERTING
    RkFork *origin;          // NULL unless it may be an heir
    GPtrArray *forks;        // those whose children may be its heirs
    int64_t end;             // 0 while the process lives
    int64_t last_heir_end;
} RkEstate;

// Borrows both. `sampling` is NULL for an exact trace.
RkHeirs *rk_heirs_new(RkTagger *tagger, RkHeapWriter *writer, RkShared *sampling);

// Closes the live heaps that are still open. Every estate must have ended.
void rk_heirs_finish(RkHeirs *heirs);

// Settles what only the passing of time can tell.
void rk_heirs_review(RkHeirs *heirs, int64_t now);

RkEstate *rk_estate_new(RkHeirs *heirs);

// Takes the estate over.
void rk_estate_end(RkHeirs *heirs, RkEstate *estate, int64_t time);

void rk_estate_fork(RkHeirs *heirs, RkEstate *parent, uint64_t number, uint32_t thread, int64_t time);
void rk_estate_inherit(RkHeirs *heirs, RkEstate *child, uint64_t number);

// The process has given up a block that is not in its live heap, or, with a `size` other than 0, a range of pages.
void rk_estate_release(RkHeirs *heirs, const RkEstate *estate, uint64_t address, uint64_t size, int64_t time);
