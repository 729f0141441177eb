// What the writers of single packet types, within this folder, need of a recording's writer.
#pragma once

#include "experiment/write/log_writer.h"
#include "experiment/write/packet_writer.h"
#include "experiment/write/writer.h"

// All borrowed.
typedef struct {
    int folder_fd;
    const int64_t *start_time;
    GError **failure; // once it is set, nothing more may be written
} RkWriterParts;

RkWriterParts rk_writer_parts(RkWriter *writer);

// Creates a packet file, which the writer owns and flushes at each commit. NULL after a failure.
RkPacketWriter *rk_writer_add_file(RkWriter *writer, const char *name, const RkColumnSpec *columns, size_t count);

// What `rk_writer_finish` does while other threads look up names. It may add files, but no sites.
typedef struct {
    void (*run)(void *data);
    GDestroyNotify free;
    void *data;
} RkLastJob;
void rk_writer_set_last_job(RkWriter *writer, RkLastJob job);
