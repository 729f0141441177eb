// Works out the fates of a recording's blocks from its packets, as they stand at its last commit.
#pragma once

#include "experiment/dataset/dataset_builder.h"
#include "experiment/heap/fates.h"

bool rk_heap_replay(const RkDataset *dataset, const RkRecording *recording, RkFates *fates, GError **error);
