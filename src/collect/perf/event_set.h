// An event set is the events that perf_event_open has opened on one thread, on every processor. The threads and
// processes that it starts inherit them, and closing them ends those too.
#pragma once

#include "collect/perf/event.h"
#include "collect/perf/rings.h"

// What an event is for: one of -h's, by its place among them, or one of these.
enum { RK_ROLE_SIDEBAND = RK_MAX_EVENTS, RK_ROLE_CLOCK };

// All the open events, and what they have counted.
typedef struct RkEventSets RkEventSets;

typedef struct {
    const GArray *cpus;
    const GArray *events;
    int64_t clock_period;
    bool follows; // into other processes
    pid_t pid;    // the first process
} RkEventSetSetup;

typedef struct {
    bool sideband; // records of threads, programs and mappings; and with those, the events of -h
    bool clock;
    bool at_exec; // rather than at once
} RkEventSetWish;

typedef struct RkEventSet RkEventSet;

typedef struct {
    RkEventSet *set;
    unsigned role;
} RkEventSource;

// The totals of one of -h's events.
typedef struct {
    int64_t count;
    int64_t counting; // nanoseconds for which it had a counter
    int64_t wanted;   // nanoseconds for which threads ran where it could have counted
} RkEventTotals;

// Borrows what `setup` points to. NULL with errno set on failure.
RkEventSets *rk_event_sets_new(const RkEventSetSetup *setup);
void rk_event_sets_free(RkEventSets *sets);

RkRings *rk_event_sets_rings(const RkEventSets *sets);

// Whether clock samples are taken in the kernel too.
bool rk_event_sets_see_kernel(const RkEventSets *sets);

// Before Linux 5.13, children inherit the events even if they are not followed. This tells their records.
bool rk_event_sets_is_foreign(const RkEventSets *sets, const RkRingRecord *record);

// NULL if its events have been closed.
const RkEventSource *rk_event_sets_source(const RkEventSets *sets, uint64_t id);

RkEventTotals rk_event_sets_read(const RkEventSets *sets, unsigned role);

// The samples that found no room, as far as the kernel tells; else 0.
uint64_t rk_event_sets_lost(const RkEventSets *sets);

// Returns one reference, or NULL with errno set.
RkEventSet *rk_event_set_open(RkEventSets *sets, pid_t tid, RkEventSetWish wish);

// Both take NULL. The events are closed with the last reference.
RkEventSet *rk_event_set_ref(RkEventSet *set);
void rk_event_set_unref(RkEventSet *set);

// Whether a thread that was started at `time` has inherited the events.
bool rk_event_set_precedes(const RkEventSet *set, int64_t time);
