#include "experiment/import/packet_sink.h"

#include "experiment/format/row_buffer.h"

struct RkPacketSink {
    RkDataset *dataset;
    RkRecording *recording;
    RkPacketType type;
    RkColumnSpec *columns;
    RkRowBuffer rows;
    uint64_t flushed_rows;
};

RkPacketSink *rk_packet_sink_new(RkDataset *dataset, RkRecording *recording, RkPacketType type,
                                 const char *const *columns, size_t column_count)
{
    RkPacketSink *sink = RK_NEW((RkPacketSink){dataset, recording, type, g_new0(RkColumnSpec, column_count),
                                               rk_row_buffer_new(column_count), 0});
    recording->files[type].path = g_strdup(RK_SPOOL_NAME);
    for (size_t i = 0; i < column_count; i++) {
        sink->columns[i].name = columns[i];
        rk_recording_add_column(recording, type, columns[i]);
    }
    rk_dataset_add_feature(dataset, rk_schema_packet(type)->name);
    return sink;
}

void rk_packet_sink_free(RkPacketSink *sink)
{
    if (!sink)
        return;
    g_free(sink->rows.cells);
    g_free(sink->columns);
    g_free(sink);
}

bool rk_packet_sink_add(RkPacketSink *sink, const int64_t *values, GError **error)
{
    return rk_row_buffer_add(&sink->rows, values, sink->rows.width) || rk_packet_sink_flush(sink, error);
}

void rk_packet_sink_hide_column(RkPacketSink *sink, const char *name)
{
    g_hash_table_remove(sink->recording->files[sink->type].columns, name);
}

bool rk_packet_sink_flush(RkPacketSink *sink, GError **error)
{
    RkSpool *spool = rk_dataset_spool(sink->dataset);
    if (sink->rows.count == 0)
        return true;
    if (!rk_spool_make_room(spool, error))
        return false;
    RkChunkSpan span = {sink->recording, .offset = rk_chunk_writer_offset(spool->chunks), .rows = sink->rows.count,
                        .first_row = sink->flushed_rows};
    rk_chunk_writer_add_columns(spool->chunks, rk_schema_packet(sink->type)->name, sink->columns, sink->rows.width,
                                sink->rows.cells, sink->rows.varies, RK_ROW_BUFFER_SPACING, span.rows);
    span.end = rk_chunk_writer_offset(spool->chunks);
    rk_spans_append(sink->recording->side == RK_SIDE_BASELINE ? rk_dataset_baseline_spans(sink->dataset)
                                                              : rk_dataset_spans(sink->dataset, sink->type),
                    &span);
    sink->recording->files[sink->type].fd = spool->fd;
    sink->flushed_rows += span.rows;
    rk_row_buffer_empty(&sink->rows);
    return rk_chunk_writer_flush(spool->chunks, error);
}
