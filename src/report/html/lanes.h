// The rows and columns of the timeline: a lane for each thread, and equal slices of time.
#pragma once

#include "report/session/session.h"

// A grouping's keys for a thread. In a comparison, matching threads of different runs share a lane.
#define RK_LANE_KEYS "EXPID_CMP", "THRID"

// A layer tells time apart in runs of a power of two slices, up to this many.
enum { RK_LONGEST_STEP = 8 };

typedef struct {
    GHashTable *threads; // numbers them by their keys
    GArray *lane_of;     // of uint32_t, by that number
    size_t count;        // of lanes; the last may hold many threads
    int64_t start, end;  // the packets that pass the filter lie between these; all times are in nanoseconds
    int64_t origin;      // of the first slice: a multiple of RK_LONGEST_STEP periods
    int64_t period;      // of a slice
    size_t slice_count;
    uint64_t packet_count;
} RkLanes;

void rk_lanes_free(RkLanes *lanes);

#define RK_NO_LANE UINT32_MAX

// By the values of RK_LANE_KEYS. RK_NO_LANE for a thread of which no packet passes the filter.
uint32_t rk_lanes_find(const RkLanes *lanes, int64_t process, int64_t thread);

// The grouping's key for runs of `step` slices. The caller frees it.
char *rk_lanes_time_key(const RkLanes *lanes, size_t step);
