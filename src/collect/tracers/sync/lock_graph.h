// The graph of lock order: an edge leads from a lock that was held to one that was then asked for.
#pragma once

#include "collect/tracers/sync/sync_tracer.h"

typedef struct {
    uint64_t serial;    // never used again, unlike its address
    GHashTable *after;  // its RkOrderEdge to each lock, which it owns; or NULL
    GHashTable *before; // the locks that have an edge to it; or NULL
    uint32_t owner;     // the thread that holds it alone, or 0
    uint32_t holds;

    // For the search.
    size_t edges_in, edges_out;
    bool is_excluded;
} RkOrderLock;

// A lock that was held meanwhile.
typedef struct {
    uint64_t serial;
    bool is_shared;
} RkGate;

// One of the ways in which an edge was taken.
typedef struct RkOrderWay RkOrderWay;
struct RkOrderWay {
    RkOrderWay *next;
    RkCycleStep step;      // the first time
    uint32_t other_thread; // that took it too, or 0
    bool has_more_threads;
    bool is_reported;
    size_t gate_count;
    RkGate gates[];
};

typedef struct {
    RkOrderLock *to;
    RkOrderWay *ways;
    bool lacks_ways; // it had too many to keep
} RkOrderEdge;

// Writes a cycle through each way that lies on one which could deadlock, unless it has been reported. `locks` is a set
// of RkOrderLock; `repeats` counts the cycles written so far by their code.
void rk_find_potential_deadlocks(RkCycleLog *log, const RkTracedProcess *process, GHashTable *locks,
                                 GHashTable *repeats);
