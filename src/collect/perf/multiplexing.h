// One event's account: what a sample stands for when the event shares a counter, and how much no sample stands for.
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
} RkMeter;

// Takes in the event's totals.
void rk_meter_read(RkMeter *meter, RkEventTotals reading);

// Returns how many events a sample stands for.
int64_t rk_meter_sample(RkMeter *meter, bool is_kept);

// Books what was counted beyond the samples since the last call. That part of it counts as recorded which the samples
// say; if there were none, `is_recording` decides.
void rk_meter_settle(RkMeter *meter, bool is_recording);

// The part of the time for which the event had a counter: 1 unless it was multiplexed.
double rk_meter_coverage(const RkMeter *meter);
