// Turns the tables of a recording's log into entries of a dataset.
#pragma once

#include "experiment/read/joint_log.h"
#include "experiment/read/namer.h"

// Adds what the recordings have in common to the catalog, and returns its numbers there, for the caller to clear.
// `experiment` is borrowed for as long as `namer` lives.
RkNumbering rk_recordings_load_common(RkDataset *dataset, const char *experiment, const RkLog *common);

// Adds all else that one member's packets refer to.
RkRecording *rk_recording_load(RkDataset *dataset, const RkNumbering *common, const RkMember *member);

// Adds its packets, and counts them in `packets`. Those that their file no longer holds are left out with a warning,
// and counted in `missing`.
void rk_recording_load_packets(RkDataset *dataset, RkRecording *recording, const RkMember *member, uint64_t *packets,
                               uint64_t *missing);
