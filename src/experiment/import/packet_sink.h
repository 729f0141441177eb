// Where importers put their packets, which go to the dataset's spool.
#pragma once

#include "experiment/dataset/dataset_builder.h"

// The packets of one type that an importer adds to a recording.
typedef struct RkPacketSink RkPacketSink;

// `columns`, whose texts are borrowed, names properties, RK_TIME_COLUMN or RK_THREAD_COLUMN.
RkPacketSink *rk_packet_sink_new(RkDataset *dataset, RkRecording *recording, RkPacketType type,
                                 const char *const *columns, size_t column_count);
void rk_packet_sink_free(RkPacketSink *sink);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPacketSink, rk_packet_sink_free)

// Takes a value for each column.
bool rk_packet_sink_add(RkPacketSink *sink, const int64_t *values, GError **error);

// For a column that turns out to say nothing: the recording then lacks that property.
void rk_packet_sink_hide_column(RkPacketSink *sink, const char *name);

// To be called after the last packet.
bool rk_packet_sink_flush(RkPacketSink *sink, GError **error);
