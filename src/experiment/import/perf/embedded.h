// The symbols that hiperf and simpleperf put in a recording, so that it needs none of the device's files.
#pragma once

#include "experiment/import/perf/file/header.h"
#include "symbols/symbol_list.h"

// What an address in a file's symbols is, less its `displacement`.
typedef enum { RK_EMBEDDED_IN_FILE, RK_EMBEDDED_IN_MAPPING, RK_EMBEDDED_IN_MEMORY } RkEmbeddedOrigin;

// Only the functions that were sampled are listed. A module's are counted from its start.
typedef struct {
    const char *build_id; // hexadecimal, or ""
    RkEmbeddedOrigin origin;
    uint64_t displacement;
    RkSymbolList *symbols;
} RkEmbeddedFile;

// Of RkEmbeddedFile, by path; empty if the recording has none. Borrows the header.
GHashTable *rk_embedded_files_read(const RkPerfHeader *header, const char *path, GError **error);
