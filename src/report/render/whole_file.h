// A file that appears whole or not at all. Until it is published it has no name, so nothing is left of a failure.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct RkWholeFile RkWholeFile;

// Fails at once if `path` cannot be written. "-" is standard output.
RkWholeFile *rk_whole_file_new(const char *path, GError **error);
void rk_whole_file_free(RkWholeFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkWholeFile, rk_whole_file_free)

// Takes the content. Its writer need not look for errors.
FILE *rk_whole_file_stream(const RkWholeFile *file);

// Fails if any of the content was lost.
bool rk_whole_file_finish(RkWholeFile *file, GError **error);

// Puts a finished file in the place of what was there. A link is followed, and a pipe or a device is written to.
bool rk_whole_file_publish(RkWholeFile *file, GError **error);
