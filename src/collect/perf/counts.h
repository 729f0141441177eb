// Turns the samples of -h's events into packets, and accounts for what no sample stands for.
#pragma once

#include "collect/perf/data.h"
#include "collect/perf/multiplexing.h"
#include "collect/watch/losses.h"

typedef struct RkEventCounts RkEventCounts;

// A packet, but for its thread.
typedef struct {
    int64_t time;
    unsigned role;
    int64_t weight;
    uint32_t stack;
    uint32_t cpu; // its place in the list
    uint64_t address;
    uint32_t kind, object, mapping; // texts
} RkOverflow;

// Borrows all three. Declares the counters and the packets.
RkEventCounts *rk_counts_new(RkWriter *writer, RkTagger *tagger, const GArray *events, const GArray *cpus);
void rk_counts_free(RkEventCounts *counts);

bool rk_counts_want_addresses(const RkEventCounts *counts);

// Keeps the scales of shared counters fresh; with `all`, reads every event now.
void rk_counts_read(RkEventCounts *counts, const RkEventSets *sets, bool all);

// How many events a sample stands for.
int64_t rk_counts_weigh(RkEventCounts *counts, unsigned role, bool is_kept);
void rk_counts_write(RkEventCounts *counts, uint32_t thread, const RkOverflow *overflow);

// Takes what a process that is not followed has counted out of the totals: a period for each sample, and the rest by
// the PERF_RECORD_READ at its threads' ends.
void rk_counts_discount(RkEventCounts *counts, unsigned role, const RkRingRecord *record);

// For when all events have been read, and then the samples up to that time.
void rk_counts_settle(RkEventCounts *counts, bool is_recording);

// Charges to the thread what no sample stands for.
void rk_counts_finish(RkEventCounts *counts, uint32_t thread, uint32_t stack, int64_t time);

// Brings the header and the warnings up to date. Adds each warning to `sentences`, unless that is NULL.
void rk_counts_report(const RkEventCounts *counts, GPtrArray *sentences);
