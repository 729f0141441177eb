#include "experiment/import/spool.h"

#include "experiment/chunk.h"
#include "experiment/files.h"

#include <fcntl.h>
#include <sys/mman.h>

#define SPOOL_NAME "the temporary file of imported packets"

enum { MEMORY_LIMIT = 1 << 20 };

struct RkSpool {
    int fd;
    RkChunkWriter *chunks;
    bool on_disk;
};

struct RkPacketSink {
    RkDataset *dataset;
    RkRecording *recording;
    RkPacketType type;
    const char *const *columns;
    size_t column_count;
    size_t rows;
    uint64_t flushed_rows;
    int64_t cells[];
};

RkSpool *rk_spool_new(void)
{
    return g_new0(RkSpool, 1);
}

void rk_spool_free(RkSpool *spool)
{
    if (spool->chunks) {
        rk_chunk_writer_free(spool->chunks);
        close(spool->fd);
    }
    g_free(spool);
}

// The descriptor keeps its number, which recordings have borrowed.
static bool move_to_disk(RkSpool *spool, GError **error)
{
    g_autofree char *path = NULL;
    g_auto(RkFd) fd = g_file_open_tmp("reckon-XXXXXX", &path, error);
    if (fd < 0)
        return false;
    unlink(path);
    g_autoptr(GMappedFile) contents = g_mapped_file_new_from_fd(spool->fd, false, error);
    if (!contents)
        return false;
    if (!rk_write_at(fd, 0, g_mapped_file_get_contents(contents), g_mapped_file_get_length(contents)) ||
        dup3(fd, spool->fd, O_CLOEXEC) < 0)
        return rk_fail_errno(error, "write", path);
    spool->on_disk = true;
    return true;
}

static bool make_room(RkSpool *spool, GError **error)
{
    if (!spool->chunks) {
        spool->fd = memfd_create("reckon-import", MFD_CLOEXEC);
        if (spool->fd < 0)
            return rk_fail_errno(error, "create", SPOOL_NAME);
        spool->chunks = rk_chunk_writer_new(spool->fd, SPOOL_NAME, 0);
    }
    return spool->on_disk || rk_chunk_writer_offset(spool->chunks) < MEMORY_LIMIT || move_to_disk(spool, error);
}

RkPacketSink *rk_packet_sink_new(RkDataset *dataset, RkRecording *recording, RkPacketType type,
                                 const char *const *columns, size_t column_count)
{
    RkPacketSink *sink = g_malloc(sizeof *sink + RK_CHUNK_ROWS * column_count * sizeof(int64_t));
    *sink = (RkPacketSink){dataset, recording, type, columns, column_count, 0, 0};
    recording->files[type].path = g_strdup(SPOOL_NAME);
    for (size_t i = 0; i < column_count; i++)
        rk_recording_add_column(recording, type, columns[i]);
    rk_dataset_add_feature(dataset, rk_schema_packet(type)->name);
    return sink;
}

void rk_packet_sink_free(RkPacketSink *sink)
{
    g_free(sink);
}

bool rk_packet_sink_add(RkPacketSink *sink, const int64_t *values, GError **error)
{
    memcpy(sink->cells + sink->rows * sink->column_count, values, sink->column_count * sizeof *values);
    return ++sink->rows < RK_CHUNK_ROWS || rk_packet_sink_flush(sink, error);
}

bool rk_packet_sink_flush(RkPacketSink *sink, GError **error)
{
    RkSpool *spool = rk_dataset_spool(sink->dataset);
    if (sink->rows == 0)
        return true;
    if (!make_room(spool, error))
        return false;
    RkSpan span = {sink->recording, .offset = rk_chunk_writer_offset(spool->chunks), .rows = sink->rows,
                   .first_row = sink->flushed_rows};
    rk_chunk_writer_add(spool->chunks, rk_schema_packet(sink->type)->name, sink->columns, sink->column_count,
                        sink->cells, sink->rows);
    span.end = rk_chunk_writer_offset(spool->chunks);
    rk_spans_append(rk_dataset_spans(sink->dataset, sink->type), &span);
    sink->recording->files[sink->type].fd = spool->fd;
    sink->flushed_rows += sink->rows;
    sink->rows = 0;
    return rk_chunk_writer_flush(spool->chunks, error);
}
