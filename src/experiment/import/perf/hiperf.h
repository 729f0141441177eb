// The tables of call stacks that samples share, which OpenHarmony's hiperf adds to perf's format.
#pragma once

#include "experiment/import/perf/file/header.h"

typedef struct RkHiperfTables RkHiperfTables;

// Borrows the header. The tables are empty if it has none.
RkHiperfTables *rk_hiperf_tables_read(const RkPerfHeader *header, const char *path, GError **error);
void rk_hiperf_tables_free(RkHiperfTables *tables);

// Sets `chain` to what a sample's reference stands for, valid until the next call. False if the table lacks any of it.
bool rk_hiperf_chain(RkHiperfTables *tables, int32_t pid, uint64_t reference, RkBytes *chain);
