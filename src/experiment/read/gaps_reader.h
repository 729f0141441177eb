// Reads a recording's gaps from its log.
#pragma once

#include "experiment/dataset/dataset_builder.h"
#include "experiment/format/log_reader.h"

// Call once the recording has its columns. `processes` has the EXPID of each row, as uint32_t. Returns a bit for each
// type of packet that could be recorded in no process.
uint32_t rk_gaps_load(RkCatalog *catalog, RkRecording *recording, const RkLog *log, const GArray *processes);
