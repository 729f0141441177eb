#include "experiment/dataset/fate_file.h"

#include "experiment/base/files.h"

struct RkFateFile {
    RkHeapReplay *replay;
    GMutex lock;    // over the replaying
    char *path;     // NULL unless the recording's own file serves
    RkFates *fates; // else these, once they are known
    GArray *ends;   // of uint64_t: of each chunk
};

struct RkFateReader {
    const RkFateFile *file;
    int fd;
    RkChunkReader *chunks;
    size_t index; // of the chunk that it has buffered
    int64_t values[RK_HEAP_LATE_COLUMNS * RK_FATE_ROWS];
};

RkFateFile *rk_fate_file_new(const RkLog *log, uint64_t rows, RkHeapReplay *replay)
{
    RkFateFile *file = g_new(RkFateFile, 1);
    *file = (RkFateFile){replay, .ends = g_array_new(false, false, sizeof(uint64_t))};
    g_mutex_init(&file->lock);
    uint64_t end = 0;
    RK_EACH_ROW (RkExtentRow, row, log, RK_TABLE_EXTENTS) {
        if (g_str_equal(rk_log_text(log, row->file), RK_FATES_FILE)) {
            end = row->end;
            g_array_append_val(file->ends, end);
        }
    }
    g_autofree char *folder = g_path_get_dirname(log->path);
    g_autofree char *path = g_build_filename(folder, RK_FATES_FILE, NULL);
    struct stat status;
    if ((uint64_t)file->ends->len * RK_FATE_ROWS >= rows && lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        (uint64_t)status.st_size >= end)
        file->path = g_steal_pointer(&path);
    return file;
}

RkFateFile *rk_fate_file_adopt(RkFates *fates)
{
    RkFateFile *file = g_new(RkFateFile, 1);
    *file = (RkFateFile){.fates = fates, .ends = g_array_new(false, false, sizeof(uint64_t))};
    g_mutex_init(&file->lock);
    return file;
}

void rk_fate_file_free(RkFateFile *file)
{
    g_clear_pointer(&file->fates, rk_fates_free);
    g_mutex_clear(&file->lock);
    g_array_unref(file->ends);
    g_free(file->path);
    g_free(file);
}

static bool replay(RkFateFile *file, const RkDataset *dataset, const RkRecording *recording, GError **error)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&file->lock);
    if (file->fates)
        return true;
    g_autoptr(RkFates) fates = rk_fates_new(-1);
    if (!file->replay(dataset, recording, fates, error))
        return false;
    file->fates = g_steal_pointer(&fates);
    return true;
}

RkFateReader *rk_fate_reader_new(const RkDataset *dataset, const RkRecording *recording, GError **error)
{
    RkFateFile *file = recording->fates;
    int fd = file->path ? rk_open_regular(file->path, false, &(struct stat){0}, error) : -1;
    if (file->path ? fd < 0 : !replay(file, dataset, recording, error))
        return NULL;
    RkFateReader *reader = g_new(RkFateReader, 1);
    reader->file = file;
    reader->fd = fd;
    reader->index = SIZE_MAX;
    reader->chunks = rk_chunk_reader_new();
    return reader;
}

void rk_fate_reader_free(RkFateReader *reader)
{
    if (reader->fd >= 0)
        close(reader->fd);
    rk_chunk_reader_free(reader->chunks);
    g_free(reader);
}

// These two copy `count` rows from `row` on, which lie in one chunk, to the columns at `place`.
static bool gather_part(RkFateReader *reader, uint64_t row, size_t count, const RkHeapRows *heap, size_t place,
                        GError **error)
{
    if (!rk_fates_get_chunk(reader->file->fates, row / RK_FATE_ROWS, reader->values, error))
        return false;
    const int64_t *values = reader->values + row % RK_FATE_ROWS;
    for (RkHeapColumn late = RK_HEAP_EARLY_COLUMNS; late < RK_HEAP_COLUMNS; late++, values += RK_FATE_ROWS)
        if (heap->columns[late])
            memcpy(heap->columns[late] + place, values, count * sizeof *values);
    return true;
}

static const RkChunk *seek(RkFateReader *reader, size_t index, GError **error)
{
    const uint64_t *ends = (const uint64_t *)reader->file->ends->data;
    if (index != reader->index)
        rk_chunk_reader_use(reader->chunks, reader->fd, reader->file->path, ends[index]);
    reader->index = index;
    return rk_chunk_reader_seek(reader->chunks, index ? ends[index - 1] : 0, error);
}

static bool read_part(RkFateReader *reader, uint64_t row, size_t count, const RkHeapRows *heap, size_t place,
                      GError **error)
{
    size_t first = row % RK_FATE_ROWS;
    const RkChunk *chunk = seek(reader, row / RK_FATE_ROWS, error);
    if (!chunk)
        return false;
    if (!g_str_equal(chunk->table, RK_FATES_FILE) || chunk->rows > RK_FATE_ROWS || chunk->rows < first + count)
        return rk_chunk_reader_fail(reader->chunks, error, "the chunk is not the one that the log lists");
    for (RkHeapColumn late = RK_HEAP_EARLY_COLUMNS; late < RK_HEAP_COLUMNS; late++) {
        if (!heap->columns[late])
            continue;
        const RkChunkColumn *column = rk_chunk_find(chunk, rk_heap_columns[late].name);
        if (!column)
            return rk_chunk_reader_fail(reader->chunks, error, "column %s is missing", rk_heap_columns[late].name);
        int64_t *values = heap->columns[late] + place;
        if (column->encoding == RK_ENCODING_CONSTANT && column->minimum == 0)
            memset(values, 0, count * sizeof *values);
        else if (rk_chunk_reader_decode(reader->chunks, column, reader->values, error))
            memcpy(values, reader->values + first, count * sizeof *values);
        else
            return false;
    }
    return true;
}

bool rk_fate_reader_read(RkFateReader *reader, const RkChunkSpan *span, unsigned needs, const RkHeapRows *heap,
                         GError **error)
{
    RkHeapRows needed = {0};
    for (RkHeapColumn late = RK_HEAP_EARLY_COLUMNS; late < RK_HEAP_COLUMNS; late++)
        needed.columns[late] = needs & 1U << late ? heap->columns[late] : NULL;
    for (size_t done = 0; needs >> RK_HEAP_EARLY_COLUMNS && done < span->rows;) {
        uint64_t row = span->first_row + done;
        size_t count = MIN(span->rows - done, RK_FATE_ROWS - row % RK_FATE_ROWS);
        if (!(reader->file->path ? read_part : gather_part)(reader, row, count, &needed, done, error))
            return false;
        done += count;
    }
    return true;
}

bool rk_fate_reader_has_none(RkFateReader *reader, const RkChunkSpan *span)
{
    uint64_t last = (span->first_row + span->rows - 1) / RK_FATE_ROWS;
    for (uint64_t index = span->first_row / RK_FATE_ROWS; index <= last; index++) {
        const RkChunk *chunk = reader->file->path ? seek(reader, index, NULL) : NULL;
        const RkChunkColumn *fates = chunk ? rk_chunk_find(chunk, rk_heap_columns[RK_HEAP_FATE].name) : NULL;
        if (!fates || fates->minimum != 0 || fates->maximum != 0)
            return false;
    }
    return true;
}
