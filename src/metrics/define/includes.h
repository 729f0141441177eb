// Finds and reads the file that an `include` line names.
#pragma once

#include "expr/source.h"

enum { RK_MAX_INCLUDE_DEPTH = 16, RK_MAX_INCLUDES = 256 };

// What has been read for one rc file. Start with zeros.
typedef struct {
    const char *open[RK_MAX_INCLUDE_DEPTH + 1]; // the paths of the files that are being read, outermost first
    int depth;                                  // the index of the last
    size_t count, bytes;
} RkIncludes;

// `line` starts with the keyword. Returns the file's text and sets `*path`, both for the caller to free.
char *rk_include_read(RkIncludes *includes, const RkSourceText *line, char **path, GError **error);
