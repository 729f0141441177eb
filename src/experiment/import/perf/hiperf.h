// The two tables that OpenHarmony's hiperf adds to perf's format: symbols, and call stacks that samples share.
#pragma once

#include "experiment/import/perf/file/header.h"
#include "symbols/symbol_list.h"

// Only the functions that were sampled are listed.
typedef struct {
    const char *build_id;  // hexadecimal, or ""
    uint64_t displacement; // from an offset in the file's code to its address
    RkSymbolList *symbols;
} RkHiperfFile;

typedef struct RkHiperfTables RkHiperfTables;

// Borrows the header. The tables are empty if it has none.
RkHiperfTables *rk_hiperf_tables_read(const RkPerfHeader *header, const char *path, GError **error);
void rk_hiperf_tables_free(RkHiperfTables *tables);

// NULL if the recording has no symbols for that path.
const RkHiperfFile *rk_hiperf_file(const RkHiperfTables *tables, const char *path);

// Sets `chain` to what a sample's reference stands for, valid until the next call. False if the table lacks any of it.
bool rk_hiperf_chain(RkHiperfTables *tables, int32_t pid, uint64_t reference, RkBytes *chain);
