// The dataset's counter for each event of a recording, and what a sample adds to it.
#pragma once

#include "experiment/import/perf/file/record.h"

typedef struct RkPerfCounters RkPerfCounters;

// Borrows its arguments.
RkPerfCounters *rk_perf_counters_new(RkDataset *dataset, const RkPerfHeader *header, const char *path);
void rk_perf_counters_free(RkPerfCounters *counters);

// Adds counters for the events that the header has gained.
void rk_perf_counters_update(RkPerfCounters *counters);

// Sets the event's HWCTAG. False if its total would no longer fit in 63 bits.
bool rk_perf_counters_charge(RkPerfCounters *counters, const RkPerfEvent *event, uint64_t weight, int64_t *tag);

// What a running count has gained since it was last read. Each processor's, or each thread's, has an id of its own,
// except that inherited events share theirs: `thread` tells those apart.
uint64_t rk_perf_counters_gain(RkPerfCounters *counters, uint64_t id, uint64_t thread, uint64_t count);

// Fills in what an event's name in the text of `perf script` tells of it; the name may be "". Without periods only its
// samples can be counted, and it is renamed to say so. `texts` keeps the name.
void rk_perf_event_from_name(RkPerfEvent *event, const char *name, bool has_periods, GStringChunk *texts);
