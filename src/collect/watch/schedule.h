// When the recording is paused: outside the window of -t, and as the signal of -y says. Traced calls heed
// RkShared.paused at once. Clock data lags, so it follows the same switches later, each at its own time.
#pragma once

#include "collect/base/options.h"

typedef struct {
    RkShared *shared;
    int64_t opens, closes; // the window's boundaries that are still to come, or INT64_MAX
    uint32_t toggles;      // how many of the signal's have been followed
    unsigned paused;       // of RkPause
    int64_t since;         // the last switch
    int64_t recorded;      // nanoseconds, before the last switch
} RkSchedule;

// Call before the program starts.
void rk_schedule_init(RkSchedule *schedule, const RkOptions *options, RkShared *shared);
void rk_schedule_start(RkSchedule *schedule, const RkOptions *options, int64_t start);

// The time of the next switch that is known, or INT64_MAX.
int64_t rk_schedule_next(const RkSchedule *schedule);
void rk_schedule_take_next(RkSchedule *schedule);

// Puts into the header how much of the run was recorded. Returns a warning if none was, or else NULL.
const char *rk_schedule_report(const RkSchedule *schedule, const RkOptions *options, RkWriter *writer, int64_t end);
