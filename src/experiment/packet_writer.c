#include "experiment/packet_writer.h"

#include "experiment/chunk.h"
#include "experiment/dataset_builder.h"

#include <fcntl.h>
#include <unistd.h>

// These follow the properties, so that what most reports need lies next to the chunk's header.
enum { THREAD, TIME, COMMON_COLUMNS };

struct RkPacketWriter {
    RkLogWriter *log;
    int fd;
    RkChunkWriter *chunks;
    const char *table;
    const char **columns;
    size_t column_count;
    size_t rows;
    int64_t cells[];
};

RkPacketWriter *rk_packet_writer_new(RkLogWriter *log, int folder_fd, const char *folder, RkPacketType type,
                                     const RkProperty *const *properties, size_t property_count, GError **error)
{
    const char *table = rk_schema_packet(type)->name;
    g_autofree char *path = g_build_filename(folder, table, NULL);
    int fd = openat(folder_fd, table, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        rk_fail_errno(error, "create", path);
        return NULL;
    }

    size_t column_count = property_count + COMMON_COLUMNS;
    const char **columns = g_new(const char *, column_count);
    columns[property_count + THREAD] = RK_THREAD_COLUMN;
    columns[property_count + TIME] = RK_TIME_COLUMN;
    for (size_t i = 0; i < property_count; i++) {
        g_assert(properties[i]->source >= RK_SOURCE_COLUMN && properties[i]->packet_types & 1U << type);
        columns[i] = properties[i]->name;
    }
    for (size_t i = 0; i < column_count; i++)
        rk_log_writer_add(log, RK_TABLE_COLUMNS,
                          &(RkColumnRow){rk_log_writer_text(log, table), rk_log_writer_text(log, columns[i])});

    RkPacketWriter *writer = g_malloc(sizeof *writer + RK_CHUNK_ROWS * column_count * sizeof(int64_t));
    *writer = (RkPacketWriter){log, fd, rk_chunk_writer_new(fd, path, 0), table, columns, column_count, 0};
    return writer;
}

void rk_packet_writer_free(RkPacketWriter *writer)
{
    rk_chunk_writer_free(writer->chunks);
    close(writer->fd);
    g_free(writer->columns);
    g_free(writer);
}

bool rk_packet_writer_add(RkPacketWriter *writer, int64_t time, uint32_t thread, const int64_t *values, GError **error)
{
    int64_t *row = writer->cells + writer->rows * writer->column_count;
    size_t property_count = writer->column_count - COMMON_COLUMNS;
    memcpy(row, values, property_count * sizeof *values);
    row[property_count + THREAD] = thread;
    row[property_count + TIME] = time;
    return ++writer->rows < RK_CHUNK_ROWS || rk_packet_writer_flush(writer, error);
}

bool rk_packet_writer_flush(RkPacketWriter *writer, GError **error)
{
    if (writer->rows == 0)
        return true;
    rk_chunk_writer_add(writer->chunks, writer->table, writer->columns, writer->column_count, writer->cells,
                        writer->rows);
    RkExtentRow extent = {rk_log_writer_text(writer->log, writer->table), rk_chunk_writer_offset(writer->chunks),
                          writer->rows};
    rk_log_writer_add(writer->log, RK_TABLE_EXTENTS, &extent);
    writer->rows = 0;
    return rk_chunk_writer_flush(writer->chunks, error);
}
