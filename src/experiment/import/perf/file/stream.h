// Reads a recording's records, unpacks compressed ones, and hands the kernel's on in the order of their times.
#pragma once

#include "experiment/import/perf/file/deferred.h"

typedef struct {
    bool (*take)(void *context, const RkPerfRecord *record, GError **error); // borrows the record
    void *context;
    RkDeferredChains *deferred; // while it runs. A sample waits, and all after it, until its user frames are there

    // What went amiss.
    bool is_cut;
    uint64_t late_records; // other than samples, that came too late to be put in order
    uint64_t trace_bytes;  // of hardware traces, which are passed over
} RkPerfStream;

// Records that belong to the header are added to it.
bool rk_perf_stream_run(RkPerfStream *stream, RkPerfInput *input, RkPerfHeader *header, GError **error);
