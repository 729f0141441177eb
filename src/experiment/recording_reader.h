// Turns the tables of a recording's log into entries of a dataset.
#pragma once

#include "experiment/log_reader.h"
#include "experiment/namer.h"

// Adds all that its packets refer to. `experiment` is borrowed for as long as `namer` lives.
RkRecording *rk_recording_load(RkDataset *dataset, RkNamer *namer, const char *experiment, const RkLog *log);

// Adds its packets, and counts them in `packets`. Those that their file no longer holds are left out with a warning,
// and counted in `missing`.
void rk_recording_load_packets(RkDataset *dataset, RkRecording *recording, const RkLog *log, uint64_t *packets,
                               uint64_t *missing);
