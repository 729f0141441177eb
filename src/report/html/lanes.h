// The rows and columns of the timeline: a lane for each thread, and equal slices of time.
#pragma once

#include "report/session/session.h"

// A grouping's keys for a thread. In a comparison, matching threads of different runs share a lane.
#define RK_LANE_KEYS "EXPID_CMP", "THRID"

typedef struct {
    GHashTable *threads; // numbers them by their keys
    GArray *lane_of;     // of uint32_t, by that number
    size_t count;        // of lanes; the last may hold many threads
    int64_t period;      // of a slice, in nanoseconds
    size_t slice_count;
    uint64_t packet_count;
} RkLanes;

void rk_lanes_free(RkLanes *lanes);

// The lane of a row whose keys from `first_key` on are RK_LANE_KEYS.
uint32_t rk_lanes_find(const RkLanes *lanes, const RkValues *values, size_t row, size_t first_key);

// The grouping's key for runs of `step` slices. The caller frees it.
char *rk_lanes_time_key(const RkLanes *lanes, size_t step);
