// Tells recordings from other files without opening them as a dataset, so that nothing is written over one.
#pragma once

#include <stdbool.h>

typedef struct {
    bool is_recording;         // or a profile, or a group file
    const char *export_format; // of the export that may have written it: "folded"; or NULL
} RkFileKind;

// Judges a regular file by its first bytes.
RkFileKind rk_file_kind(const char *path);

// The experiment of collect's or gprofng's that an absolute path lies in, or NULL. The caller frees it.
char *rk_enclosing_experiment(const char *path);
