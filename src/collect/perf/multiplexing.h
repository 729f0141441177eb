// Scales one event's counts for the time in which the kernel gave its hardware counter to other events, and keeps
// account of the part of the count that no sample stands for.
#pragma once

#include "collect/perf/event_set.h"

// All zeros but for the period, to begin with.
typedef struct {
    int64_t period;
    bool is_shared; // it may have to share a hardware counter
    RkEventTotals last;
    double recent_wanted, recent_counting;
    double counted; // scaled
    double fraction;

    // Scaled events since the last settlement: in all samples, and in those that are recorded.
    int64_t sampled, kept;
    double settled; // `counted`, then

    int64_t total_kept;
    double unsampled;
} RkMultiplexing;

// Takes in the event's totals.
void rk_multiplexing_read(RkMultiplexing *scaling, RkEventTotals reading);

// Returns how many events a sample stands for.
int64_t rk_multiplexing_sample(RkMultiplexing *scaling, bool is_kept);

// Takes so many events out of the totals.
void rk_multiplexing_discount(RkMultiplexing *scaling, int64_t count);

// Adds to `unsampled` what was counted beyond the samples since the last call, times `kept` / `sampled`, which leaves
// out pauses. If there were no samples, `is_recording` decides between all and nothing.
void rk_multiplexing_settle(RkMultiplexing *scaling, bool is_recording);

// The part of the time for which the event had a counter: 1 unless it was multiplexed.
double rk_multiplexing_coverage(const RkMultiplexing *scaling);
