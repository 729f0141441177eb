// The events that are opened on one thread. The threads and processes that it starts inherit them, and closing them
// ends those too.
#pragma once

#include "collect/perf/event.h"
#include "collect/perf/rings.h"

// What an event is for: one of -h's, by its place among them, or one of these.
enum { RK_ROLE_NEWS = RK_MAX_EVENTS, RK_ROLE_CLOCK };

// All the open events, and what they have counted.
typedef struct RkAnchors RkAnchors;

typedef struct {
    const GArray *cpus;
    const GArray *events;
    int64_t clock_period;
    bool follows; // into other processes
} RkAnchorSetup;

typedef struct {
    bool news; // of threads, programs and mappings; and with that, the events of -h
    bool clock;
    bool at_exec; // rather than at once
} RkAnchorWish;

typedef struct RkAnchor RkAnchor;

typedef struct {
    RkAnchor *anchor;
    unsigned role;
} RkSource;

// The totals of one of -h's events.
typedef struct {
    int64_t count;
    int64_t counting; // nanoseconds for which it had a counter
    int64_t wanted;   // nanoseconds for which threads ran where it could have counted
} RkEventTotals;

// Borrows what `setup` points to. NULL with errno set on failure.
RkAnchors *rk_anchors_new(const RkAnchorSetup *setup);
void rk_anchors_free(RkAnchors *anchors);

RkRings *rk_anchors_rings(const RkAnchors *anchors);

// Whether clock samples are taken in the kernel too.
bool rk_anchors_see_kernel(const RkAnchors *anchors);

// NULL if its events have been closed.
const RkSource *rk_anchors_source(const RkAnchors *anchors, uint64_t id);

RkEventTotals rk_anchors_read(const RkAnchors *anchors, unsigned role);

// The samples that found no room, as far as the kernel tells; else 0.
uint64_t rk_anchors_lost(const RkAnchors *anchors);

// Returns one reference, or NULL with errno set.
RkAnchor *rk_anchor_open(RkAnchors *anchors, pid_t tid, RkAnchorWish wish);

// Both take NULL. The events are closed with the last reference.
RkAnchor *rk_anchor_ref(RkAnchor *anchor);
void rk_anchor_unref(RkAnchor *anchor);

// Whether a thread that was started at `time` has inherited the events.
bool rk_anchor_precedes(const RkAnchor *anchor, int64_t time);
