#include "experiment/packet_writer.h"

#include <fcntl.h>
#include <unistd.h>

// The extra cache line keeps a row's cells from competing for one set of the cache.
enum { SPACING = RK_CHUNK_ROWS + 8 };

struct RkPacketWriter {
    RkLogWriter *log;
    int fd;
    RkChunkWriter *chunks;
    const char *table;
    RkColumnSpec *columns;
    size_t column_count;
    size_t rows;
    // A column's cells after the first are written only once they differ, which keeps many out of the cache.
    bool varies[RK_CHUNK_COLUMN_LIMIT];
    int64_t cells[];
};

RkPacketWriter *rk_packet_writer_new(RkLogWriter *log, int folder_fd, const char *folder, const char *name,
                                     const RkColumnSpec *columns, size_t column_count, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        rk_fail_errno(error, "create", path);
        return NULL;
    }
    for (size_t i = 0; i < column_count; i++)
        rk_log_writer_add(log, RK_TABLE_COLUMNS,
                          &(RkColumnRow){rk_log_writer_text(log, name), rk_log_writer_text(log, columns[i].name)});

    RkPacketWriter *writer = g_malloc(sizeof *writer + SPACING * column_count * sizeof(int64_t));
    *writer = (RkPacketWriter){log,
                               fd,
                               rk_chunk_writer_new(fd, path, 0),
                               name,
                               g_memdup2(columns, column_count * sizeof *columns),
                               column_count,
                               0,
                               {false}};
    return writer;
}

void rk_packet_writer_free(RkPacketWriter *writer)
{
    rk_chunk_writer_free(writer->chunks);
    close(writer->fd);
    g_free(writer->columns);
    g_free(writer);
}

size_t rk_packet_writer_width(const RkPacketWriter *writer)
{
    return writer->column_count;
}

bool rk_packet_writer_is_empty(const RkPacketWriter *writer)
{
    return writer->rows == 0;
}

static void fill(int64_t *column, size_t rows)
{
    for (size_t row = 1; row < rows; row++)
        column[row] = column[0];
}

bool rk_packet_writer_add(RkPacketWriter *writer, const int64_t *values, GError **error)
{
    int64_t *column = writer->cells;
    for (size_t i = 0, count = writer->column_count, row = writer->rows; i < count; i++, column += SPACING) {
        if (!writer->varies[i] && row > 0) {
            if (values[i] == column[0])
                continue;
            fill(column, row);
            writer->varies[i] = true;
        }
        column[row] = values[i];
    }
    return ++writer->rows < RK_CHUNK_ROWS || rk_packet_writer_flush(writer, error);
}

static bool write_chunk(RkPacketWriter *writer, const int64_t *cells, const bool *varies, size_t spacing, size_t rows,
                        GError **error)
{
    rk_chunk_writer_add_columns(writer->chunks, writer->table, writer->columns, writer->column_count, cells, varies,
                                spacing, rows);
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
    bool is_written =
        writer->rows == 0 || write_chunk(writer, writer->cells, writer->varies, SPACING, writer->rows, error);
    writer->rows = 0;
    memset(writer->varies, 0, sizeof writer->varies);
    return is_written;
}
