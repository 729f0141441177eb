// The last step of a recording: stores the function, inline chain and line of each address, and a checksum of each
// source file.
#pragma once

#include "experiment/format/archive.h"
#include "experiment/write/log_writer.h"

typedef enum {
    RK_NAME_ALL,
    RK_NAME_ALL_AND_COPY_SOURCES,
    // These two leave the objects in the archive to `analyze`, which names each once for a whole job.
    RK_NAME_UNARCHIVED,
    RK_NAME_UNARCHIVED_AND_NOTE_SOURCES,
} RkNaming;

typedef struct RkNamesWriter RkNamesWriter;

// Starts the work on other threads. Borrows `sites` (of RkCodeSite), which are those of the log that have an object.
RkNamesWriter *rk_names_look_up(RkArchiver *archiver, GArray *sites, RkNaming naming);

// Waits for it, and frees `names`. Also warns of the copies that could not be made. `other_sources` are the
// paths of source files that no object tells of.
void rk_names_write(RkNamesWriter *names, RkLogWriter *log, const GPtrArray *other_sources);
