#include "experiment/write/log_writer.h"

#include "experiment/base/intern.h"
#include "experiment/format/chunk.h"
#include "experiment/format/directory.h"

#include <unistd.h>

// A chunk of texts ends once it is this large, and longer texts are cut, so that it stays within the format's limit.
enum { TEXT_CHUNK_SIZE = 1 << 20, TEXT_LIMIT = RK_CHUNK_DATA_LIMIT / 2 };

struct RkLogWriter {
    int fd;
    RkChunkWriter *chunks;
    RkTexts texts;
    size_t next_unwritten_text;
    GArray *unwritten[RK_TABLES]; // of rows
    uint32_t row_counts[RK_TABLES];
};

RkLogWriter *rk_log_writer_new(int fd, const char *path)
{
    rk_log_lock(fd);
    RkLogWriter *log = g_new0(RkLogWriter, 1);
    log->fd = fd;
    log->chunks = rk_chunk_writer_new(fd, path, 0);
    rk_texts_init(&log->texts, NULL);
    log->next_unwritten_text = 1;
    for (RkTableId table = 0; table < RK_TABLES; table++)
        log->unwritten[table] = g_array_new(false, false, rk_table_width(table) * sizeof(int64_t));
    return log;
}

void rk_log_writer_free(RkLogWriter *log)
{
    for (RkTableId table = 0; table < RK_TABLES; table++)
        g_array_unref(log->unwritten[table]);
    rk_texts_clear(&log->texts);
    rk_chunk_writer_free(log->chunks);
    close(log->fd);
    g_free(log);
}

uint32_t rk_log_writer_text(RkLogWriter *log, const char *text)
{
    return rk_texts_intern(&log->texts, text);
}

uint32_t rk_log_writer_add(RkLogWriter *log, RkTableId table, const void *row)
{
    g_array_append_vals(log->unwritten[table], row, 1);
    return ++log->row_counts[table];
}

uint32_t rk_log_writer_next(const RkLogWriter *log, RkTableId table)
{
    return log->row_counts[table] + 1;
}

static void put_texts(RkLogWriter *log)
{
    const GPtrArray *texts = log->texts.by_number;
    while (log->next_unwritten_text < texts->len) {
        g_autoptr(GString) joined = g_string_new(NULL);
        size_t rows = 0;
        for (; log->next_unwritten_text < texts->len && rows < RK_CHUNK_ROWS && joined->len < TEXT_CHUNK_SIZE; rows++) {
            const char *text = texts->pdata[log->next_unwritten_text++];
            g_string_append_len(joined, text, strnlen(text, TEXT_LIMIT));
            g_string_append_c(joined, '\0');
        }
        rk_chunk_writer_add_texts(log->chunks, RK_TEXTS_TABLE, RK_TEXTS_COLUMN, joined, rows);
    }
}

static void put_table(RkLogWriter *log, RkTableId table)
{
    GArray *rows = log->unwritten[table];
    size_t width = rk_table_width(table);
    for (size_t first = 0; first < rows->len; first += RK_CHUNK_ROWS)
        rk_chunk_writer_add(log->chunks, rk_tables[table].name, rk_tables[table].columns, width,
                            (const int64_t *)rows->data + first * width, MIN(rows->len - first, RK_CHUNK_ROWS));
    g_array_set_size(rows, 0);
}

bool rk_log_writer_commit(RkLogWriter *log, const RkCommitRow *commit, GError **error)
{
    rk_log_writer_add(log, RK_TABLE_COMMITS, commit);
    put_texts(log);
    for (RkTableId table = 0; table < RK_TABLES; table++)
        put_table(log, table);
    return rk_chunk_writer_flush(log->chunks, error);
}

int64_t rk_log_writer_size(const RkLogWriter *log)
{
    return (int64_t)rk_chunk_writer_offset(log->chunks);
}
