// A reader of one foreign format. To add one, write its file in this folder and list it in open.c.
#pragma once

#include "experiment/dataset/dataset_builder.h"

#include <stdio.h>

// A file that may be a pipe, so its first bytes are read only once.
typedef struct {
    const char *path;
    const char *head; // its first bytes, followed by a zero byte
    size_t head_size;
    FILE *rest;
} RkImportFile;

typedef struct {
    const char *description; // for the list of formats that we read
    bool (*recognises)(const RkImportFile *file);

    // Adds a recording and the header's facts to the dataset, and its packets through packet_sink.h.
    bool (*import)(RkDataset *dataset, const RkImportFile *file, GError **error);
} RkImporter;

// The one that would read the file, or NULL.
const RkImporter *rk_importer_for(const RkImportFile *file);

extern const RkImporter rk_cpuprofile_importer;
extern const RkImporter rk_folded_importer;
extern const RkImporter rk_perf_importer;
extern const RkImporter rk_perf_script_importer;
extern const RkImporter rk_pprof_importer;
extern const RkImporter rk_speedscope_importer;

// Whether a file that `rk_speedscope_importer` recognises is from `-export speedscope`.
bool rk_speedscope_is_own_export(const RkImportFile *file);
