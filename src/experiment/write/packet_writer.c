#include "experiment/write/packet_writer.h"

#include <fcntl.h>
#include <unistd.h>

struct RkPacketWriter {
    RkLogWriter *log;
    int fd;
    RkChunkWriter *chunks;
    const char *table;
    RkColumnSpec *columns;
    RkRowBuffer rows;
    bool has_tags; // in the chunk being filled; their columns follow the others
};

RkPacketWriter *rk_packet_writer_new(RkLogWriter *log, int folder_fd, const char *folder, const char *name,
                                     const RkColumnSpec *columns, size_t column_count, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return rk_fail_errno_null(error, "create", path);
    for (size_t i = 0; i < column_count; i++)
        rk_log_writer_add(log, RK_TABLE_COLUMNS,
                          &(RkColumnRow){rk_log_writer_text(log, name), rk_log_writer_text(log, columns[i].name)});

    static const char *const tag_names[RK_TAGS] = {RK_TAG_NAMES};
    RkColumnSpec *all = g_new0(RkColumnSpec, column_count + RK_TAGS);
    for (size_t i = 0; i < column_count + RK_TAGS; i++)
        all[i] = i < column_count ? columns[i] : (RkColumnSpec){.name = tag_names[i - column_count]};
    RkPacketWriter *writer = RK_NEW((RkPacketWriter){log, fd, rk_chunk_writer_new(fd, path, 0), name, all,
                                                     .rows = rk_row_buffer_new(column_count + RK_TAGS)});
    writer->rows.width = column_count;
    return writer;
}

void rk_packet_writer_free(RkPacketWriter *writer)
{
    rk_chunk_writer_free(writer->chunks);
    close(writer->fd);
    g_free(writer->rows.cells);
    g_free(writer->columns);
    g_free(writer);
}

size_t rk_packet_writer_width(const RkPacketWriter *writer)
{
    return writer->rows.width;
}

int64_t rk_packet_writer_size(const RkPacketWriter *writer)
{
    return (int64_t)rk_chunk_writer_offset(writer->chunks);
}

RkRowBuffer *rk_packet_writer_rows(RkPacketWriter *writer)
{
    return &writer->rows;
}

void rk_packet_writer_tag(RkPacketWriter *writer, const int64_t values[RK_TAGS])
{
    int64_t *cells = writer->rows.cells + writer->rows.width * RK_ROW_BUFFER_SPACING;
    for (size_t i = 0; i < RK_TAGS; i++) {
        if (!values[i])
            continue;
        if (!writer->has_tags)
            memset(cells, 0, sizeof *cells * RK_TAGS * RK_ROW_BUFFER_SPACING);
        writer->has_tags = writer->rows.varies[writer->rows.width + i] = true;
        cells[i * RK_ROW_BUFFER_SPACING + writer->rows.count] = values[i];
    }
}

bool rk_packet_writer_add(RkPacketWriter *writer, const int64_t *values, GError **error)
{
    return rk_row_buffer_add(&writer->rows, values, writer->rows.width) || rk_packet_writer_flush(writer, error);
}

static bool write_chunk(RkPacketWriter *writer, const int64_t *cells, const bool *varies, size_t spacing, size_t rows,
                        GError **error)
{
    size_t width = writer->rows.width + (writer->has_tags ? RK_TAGS : 0);
    writer->has_tags = false;
    rk_chunk_writer_add_columns(writer->chunks, writer->table, writer->columns, width, cells, varies, spacing, rows);
    RkExtentRow extent = {rk_log_writer_text(writer->log, writer->table), rk_chunk_writer_offset(writer->chunks), rows};
    rk_log_writer_add(writer->log, RK_TABLE_EXTENTS, &extent);
    return rk_chunk_writer_flush(writer->chunks, error);
}

bool rk_packet_writer_add_chunk(RkPacketWriter *writer, const int64_t *cells, size_t spacing, size_t rows,
                                GError **error)
{
    return write_chunk(writer, cells, NULL, spacing, rows, error);
}

bool rk_packet_writer_flush(RkPacketWriter *writer, GError **error)
{
    RkRowBuffer *rows = &writer->rows;
    bool is_written =
        rows->count == 0 || write_chunk(writer, rows->cells, rows->varies, RK_ROW_BUFFER_SPACING, rows->count, error);
    rk_row_buffer_empty(rows);
    return is_written;
}
