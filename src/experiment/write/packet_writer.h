// Appends rows to a packet file, and lists each chunk in the log.
#pragma once

#include "experiment/format/chunk.h"
#include "experiment/format/row_buffer.h"
#include "experiment/format/tags.h"
#include "experiment/write/log_writer.h"

typedef struct RkPacketWriter RkPacketWriter;

// Creates the file in the open folder, whose path is `folder`. Borrows `log` and all names.
RkPacketWriter *rk_packet_writer_new(RkLogWriter *log, int folder_fd, const char *folder, const char *name,
                                     const RkColumnSpec *columns, size_t column_count, GError **error);
void rk_packet_writer_free(RkPacketWriter *writer);

size_t rk_packet_writer_width(const RkPacketWriter *writer);

// The bytes written so far.
int64_t rk_packet_writer_size(const RkPacketWriter *writer);

// The chunk that is being filled, for a caller that adds rows itself and flushes it when it is full.
RkRowBuffer *rk_packet_writer_rows(RkPacketWriter *writer);

// Takes a value for each column.
bool rk_packet_writer_add(RkPacketWriter *writer, const int64_t *values, GError **error);

// Gives the next row tags other than 0.
void rk_packet_writer_tag(RkPacketWriter *writer, const int64_t values[RK_TAGS]);

bool rk_packet_writer_flush(RkPacketWriter *writer, GError **error);

// Writes a whole chunk, whose columns start `spacing` cells apart.
bool rk_packet_writer_add_chunk(RkPacketWriter *writer, const int64_t *cells, size_t spacing, size_t rows,
                                GError **error);
