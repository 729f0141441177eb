// Records what could not be recorded of each process.
#pragma once

#include "experiment/write/writer.h"

// As `rk_writer_add_gap`, for the packets that these RkTraceKind bits make. Returns whether any gap is new.
bool rk_gaps_add(RkWriter *writer, uint32_t process, unsigned traces, RkGapExtent extent, const char *reason);
