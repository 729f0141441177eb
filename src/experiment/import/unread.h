// Formats that Reckon knows and does not read.
#pragma once

#include "experiment/import/importer.h"

typedef struct {
    const char *name;       // follows "FILE is ": "a Java Flight Recorder file"
    const char *conversion; // a command that makes a file that is read, with FILE for this one; or NULL
    const char *pattern;    // that its first bytes match
} RkUnreadFormat;

// NULL if the file is in none of them.
const RkUnreadFormat *rk_unread_format(const RkImportFile *file);
