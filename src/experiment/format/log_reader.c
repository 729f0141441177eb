#include "experiment/format/log_reader.h"

#include "experiment/base/files.h"
#include "experiment/format/chunk.h"
#include "experiment/format/directory.h"

// A few bytes can declare many rows. Real logs unpack to a small fraction of this.
enum { BUDGET_BASE = 64 << 20, BUDGET_PER_BYTE = 256 };

typedef struct {
    RkLog *log;
    RkChunkReader *reader;
    int64_t *values;
    uint64_t budget; // bytes that may still be allocated
    size_t committed_texts;
    size_t committed_rows[RK_TABLES];
} Reading;

RkLog *rk_log_new(const char *path)
{
    RkLog *log = g_new0(RkLog, 1);
    log->path = g_strdup(path);
    log->texts = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(log->texts, g_strdup(""));
    for (RkTableId table = 0; table < RK_TABLES; table++)
        log->tables[table] = g_array_set_size(g_array_new(false, true, rk_table_width(table) * sizeof(int64_t)), 1);
    return log;
}

void rk_log_free(RkLog *log)
{
    for (RkTableId table = 0; table < RK_TABLES; table++)
        g_array_unref(log->tables[table]);
    g_ptr_array_unref(log->texts);
    g_clear_error(&log->obstacle);
    g_free(log->path);
    g_free(log);
}

const void *rk_log_row(const RkLog *log, RkTableId table, size_t row)
{
    return log->tables[table]->data + row * g_array_get_element_size(log->tables[table]);
}

const void *rk_log_last_row(const RkLog *log, RkTableId table)
{
    return rk_log_row(log, table, rk_log_size(log, table) - 1);
}

static bool spend(Reading *reading, uint64_t bytes, GError **error)
{
    if (bytes > reading->budget)
        return rk_chunk_reader_fail(reading->reader, error, "it unpacks to more than %d times its size",
                                    BUDGET_PER_BYTE);
    reading->budget -= bytes;
    return true;
}

static bool read_texts(Reading *reading, const RkChunk *chunk, GError **error)
{
    const RkChunkColumn *column = rk_chunk_find(chunk, RK_TEXTS_COLUMN);
    if (!column)
        return rk_chunk_reader_fail(reading->reader, error, "column " RK_TEXTS_COLUMN " is missing");
    const char *text = rk_chunk_reader_decode_texts(reading->reader, column, error);
    if (!text)
        return false;
    for (size_t row = 0; row < chunk->rows; row++) {
        size_t size = strlen(text) + 1;
        if (!spend(reading, size + 4 * sizeof(char *), error))
            return false;
        g_ptr_array_add(reading->log->texts, g_memdup2(text, size));
        text += size;
    }
    return true;
}

// Tables are written before those that refer to them.
static bool check_references(const Reading *reading, RkTableId target, const RkChunkColumn *column, GError **error)
{
    if (target == RK_TABLE_NONE)
        return true;
    size_t size = target == RK_TABLE_TEXTS ? reading->log->texts->len : rk_log_size(reading->log, target);
    return (column->minimum >= 0 && (uint64_t)column->maximum < size) ||
           rk_chunk_reader_fail(reading->reader, error, "column %s refers to a row that is not there", column->name);
}

static bool read_rows(Reading *reading, RkTableId table, const RkChunk *chunk, GError **error)
{
    GArray *rows = reading->log->tables[table];
    size_t first = rows->len, width = g_array_get_element_size(rows) / sizeof(int64_t);
    if (!spend(reading, chunk->rows * width * sizeof(int64_t), error))
        return false;
    int64_t *cells = (int64_t *)g_array_set_size(rows, first + chunk->rows)->data + first * width;
    for (size_t i = 0; i < width; i++) {
        const RkChunkColumn *column = rk_chunk_find(chunk, rk_tables[table].columns[i]);
        if (!column)
            continue;
        if (!check_references(reading, rk_tables[table].targets[i], column, error) ||
            !rk_chunk_reader_decode(reading->reader, column, reading->values, error))
            return false;
        for (size_t row = 0; row < chunk->rows; row++)
            cells[row * width + i] = reading->values[row];
    }
    return true;
}

static bool check_stacks(const Reading *reading, size_t count, GError **error)
{
    const GArray *stacks = reading->log->tables[RK_TABLE_STACKS];
    for (int64_t row = stacks->len - count; row < stacks->len; row++) {
        const RkStackRow *stack = &g_array_index(stacks, RkStackRow, row);
        if (stack->parent >= row || stack->site == 0)
            return rk_chunk_reader_fail(reading->reader, error, "a stack has no site, or comes before its parent");
    }
    return true;
}

static void note_commit(Reading *reading)
{
    GArray *commits = reading->log->tables[RK_TABLE_COMMITS];
    g_array_remove_range(commits, 1, commits->len - 2);
    reading->committed_texts = reading->log->texts->len;
    for (RkTableId table = 0; table < RK_TABLES; table++)
        reading->committed_rows[table] = rk_log_size(reading->log, table);
}

static bool read_chunk(Reading *reading, const RkChunk *chunk, GError **error)
{
    RkTableId table = rk_table_find(chunk->table);
    if (table == RK_TABLES)
        return !g_str_equal(chunk->table, RK_TEXTS_TABLE) || read_texts(reading, chunk, error);
    if (!read_rows(reading, table, chunk, error))
        return false;
    if (table == RK_TABLE_COMMITS)
        note_commit(reading);
    return table != RK_TABLE_STACKS || check_stacks(reading, chunk->rows, error);
}

static void read_chunks(Reading *reading, uint64_t size)
{
    for (uint64_t offset = 0; offset < size || offset == 0;) {
        const RkChunk *chunk = rk_chunk_reader_seek(reading->reader, offset, &reading->log->obstacle);
        if (!chunk || !read_chunk(reading, chunk, &reading->log->obstacle))
            return;
        offset = chunk->end;
    }
}

RkLog *rk_log_read(const char *path, GError **error)
{
    struct stat status;
    g_auto(RkFd) fd = rk_open_regular(path, false, &status, error);
    if (fd < 0)
        return NULL;
    // The size is taken after the lock is tested, or a run that ended between the two would look killed.
    g_autoptr(RkLog) log = rk_log_new(path);
    log->is_locked = rk_log_is_locked(fd);
    fstat(fd, &status);

    g_autoptr(RkChunkReader) reader = rk_chunk_reader_new();
    rk_chunk_reader_use(reader, fd, path, status.st_size);
    g_autofree int64_t *values = g_new(int64_t, RK_CHUNK_ROW_LIMIT);
    Reading reading = {log, reader, values, .budget = BUDGET_BASE + (uint64_t)status.st_size * BUDGET_PER_BYTE};
    read_chunks(&reading, status.st_size);

    if (reading.committed_texts == 0) {
        if (log->obstacle)
            g_propagate_error(error, g_steal_pointer(&log->obstacle));
        else
            rk_fail(error, RK_EXPERIMENT_ERROR_CUT, "%s is cut short at offset %jd, before its first commit", path,
                    (intmax_t)status.st_size);
        return NULL;
    }
    g_ptr_array_set_size(log->texts, reading.committed_texts);
    for (RkTableId table = 0; table < RK_TABLES; table++)
        g_array_set_size(log->tables[table], reading.committed_rows[table]);
    return g_steal_pointer(&log);
}
