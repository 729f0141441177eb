// Output that appears whole or not at all. Until it is published it has no name, so nothing is left of a failure.
#pragma once

#include "report/render/destination.h"

#include <stdio.h>

typedef enum {
    RK_WRITE_REPLACE = 0,
    RK_WRITE_APPEND = 1,
    RK_WRITE_LIVE = 2, // a descriptor, a FIFO or a device gets the content as it is written
} RkWriteMode;

typedef struct RkWholeFile RkWholeFile;

// Takes over `destination`, and opens nothing yet. Commands get theirs from output_guard.h.
RkWholeFile *rk_whole_file_new(RkDestination *destination, RkWriteMode mode);
void rk_whole_file_free(RkWholeFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkWholeFile, rk_whole_file_free)

const RkDestination *rk_whole_file_destination(const RkWholeFile *file);

// The stream that takes the content, until that is published or discarded. Its writer need not look for errors.
FILE *rk_whole_file_open(RkWholeFile *file, GError **error);

// Whether the content will follow something that is in the file already.
bool rk_whole_file_continues(const RkWholeFile *file);

// Fails if any of the content was lost.
bool rk_whole_file_finish(RkWholeFile *file, GError **error);

// Finishes the content, and puts it in its place. After a success, further content is appended.
bool rk_whole_file_publish(RkWholeFile *file, GError **error);

// Forgets what has not been published.
void rk_whole_file_discard(RkWholeFile *file);
