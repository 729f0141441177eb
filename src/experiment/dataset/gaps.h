// What could not be recorded of a recording's processes.
#pragma once

#include "experiment/dataset/dataset.h"

typedef struct {
    int64_t process; // its EXPID; 0 for all of the recording, or for some that it does not name
    RkText name;     // of the process
    RkPacketType type;
    RkGapExtent extent;
    RkText reason;
} RkGap;

// Those of one recording (see recordings.h). Borrowed.
const RkGap *rk_recordings_gaps(const RkDataset *dataset, size_t recording, size_t *count);

// Whether the recording was to record such packets at all.
bool rk_recordings_asked_for(const RkDataset *dataset, size_t recording, RkPacketType type);

// Names a few of `gaps` (of const RkGap *): "tool, helper (statically linked); server (written in Go)". The caller
// frees it.
char *rk_gaps_describe(const RkDataset *dataset, const GPtrArray *gaps);

// Why the dataset lacks a feature, or how to record it. Borrowed.
const char *rk_dataset_feature_advice(const RkDataset *dataset, const char *feature);
