// The state of one import, which perf.c drives.
#pragma once

#include "experiment/import/packet_sink.h"
#include "experiment/import/perf/call_chains.h"
#include "experiment/import/perf/counters.h"
#include "experiment/import/perf/file/stream.h"
#include "experiment/import/perf/off_cpu.h"

enum { RK_PERF_COLUMNS = 10 };

typedef struct {
    RkDataset *dataset;
    RkRecording *recording;
    const RkPerfInput *input;
    const RkPerfHeader *header;
    RkPerfStream stream;
    RkPerfObjects objects;
    RkPerfTasks *tasks;
    RkPerfStacks *stacks;
    RkPerfCounters *counters;
    RkPerfMaps *kernel_maps;
    RkPerfMapsCensus census;
    int64_t now, end; // since the recording started

    // These wait for the first sample, by when the pipe form has told its events.
    RkPacketSink *sink;
    RkOffCpu *off_cpu; // or NULL
    const char *column_names[RK_PERF_COLUMNS];
    bool has_column[RK_PERF_COLUMNS];

    uint64_t samples, packets;
    uint64_t lost_records, lost_samples, strays, throttles;
    RkPerfStackFaults faults;
} RkPerfImport;

// changes.c: takes a record that tells of a mapping, a thread or a loss. False if it is damaged.
bool rk_perf_apply_sideband(RkPerfImport *import, const RkPerfRecord *record);

// account.c: sets the header's facts, and warns of all that is missing.
void rk_perf_give_account(const RkPerfImport *import);
