// Appends the packets of one type to their file, and lists each chunk in the log.
#pragma once

#include "experiment/log_writer.h"
#include "experiment/schema.h"

typedef struct RkPacketWriter RkPacketWriter;

// Creates the type's file in the open folder, whose path is `folder`. Borrows `log`.
RkPacketWriter *rk_packet_writer_new(RkLogWriter *log, int folder_fd, const char *folder, RkPacketType type,
                                     const RkProperty *const *properties, size_t property_count, GError **error);
void rk_packet_writer_free(RkPacketWriter *writer);

// Takes a value for each property.
bool rk_packet_writer_add(RkPacketWriter *writer, int64_t time, uint32_t thread, const int64_t *values, GError **error);

bool rk_packet_writer_flush(RkPacketWriter *writer, GError **error);
