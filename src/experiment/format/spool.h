// A nameless file of imported chunks, which cursors read as they do an experiment's. It starts in memory, and moves to
// the temporary folder once it is large.
#pragma once

#include "experiment/format/chunk.h"

#define RK_SPOOL_NAME "the temporary file of imported packets"

// Starts as all zeros.
typedef struct {
    int fd;
    RkChunkWriter *chunks;
    bool on_disk;
} RkSpool;

// To be called before each chunk is added.
bool rk_spool_make_room(RkSpool *spool, GError **error);
void rk_spool_clear(RkSpool *spool);
