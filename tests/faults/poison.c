#include "faults/poison.h"

#include "experiment/base/files.h"
#include "experiment/format/chunk.h"
#include "experiment/format/log_reader.h"
#include "support/support.h"

#include <fcntl.h>
#include <stdio.h>

static bool is_spared(const RkLog *log, int64_t text)
{
    static const RkTableId tables[] = {RK_TABLE_FEATURES, RK_TABLE_COLUMNS};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (size_t row = 1; row < rk_log_size(log, tables[i]); row++)
            for (size_t column = 0; column < rk_table_width(tables[i]); column++)
                if (((const int64_t *)rk_log_row(log, tables[i], row))[column] == text)
                    return true;
    return g_str_equal(rk_log_text(log, text), "main");
}

static void copy_texts(const RkLog *log, int64_t first, size_t rows, RkChunkWriter *writer)
{
    g_autoptr(GString) texts = g_string_new(NULL);
    for (int64_t text = first; text < first + (int64_t)rows; text++)
        g_string_append_printf(texts, "%s%s%c", rk_log_text(log, text), is_spared(log, text) ? "" : POISON, 0);
    rk_chunk_writer_add_texts(writer, RK_TEXTS_TABLE, RK_TEXTS_COLUMN, texts, rows);
}

static void copy_rows(RkChunkReader *reader, const RkChunk *chunk, RkChunkWriter *writer)
{
    RkColumnSpec columns[RK_CHUNK_COLUMN_LIMIT];
    g_autofree int64_t *cells = g_new(int64_t, chunk->column_count * chunk->rows);
    for (size_t i = 0; i < chunk->column_count; i++) {
        columns[i] = (RkColumnSpec){.name = chunk->columns[i].name};
        ck_assert(rk_chunk_reader_decode(reader, &chunk->columns[i], cells + i * chunk->rows, NULL));
    }
    rk_chunk_writer_add_columns(writer, chunk->table, columns, chunk->column_count, cells, NULL, chunk->rows,
                                chunk->rows);
}

void poison_log(const char *path)
{
    g_autoptr(RkLog) log = rk_log_read(path, NULL);
    struct stat status;
    g_auto(RkFd) old = rk_open_regular(path, false, &status, NULL), new = creat("poisoned", 0666);
    ck_assert(log && old >= 0 && new >= 0);
    g_autoptr(RkChunkReader) reader = rk_chunk_reader_new();
    g_autoptr(RkChunkWriter) writer = rk_chunk_writer_new(new, path, 0);
    rk_chunk_reader_use(reader, old, path, status.st_size);
    int64_t texts = 1;
    for (uint64_t offset = 0; offset < (uint64_t)status.st_size;) {
        const RkChunk *chunk = rk_chunk_reader_seek(reader, offset, NULL);
        ck_assert_ptr_nonnull(chunk);
        if (g_str_equal(chunk->table, RK_TEXTS_TABLE)) {
            copy_texts(log, texts, chunk->rows, writer);
            texts += (int64_t)chunk->rows;
        } else {
            copy_rows(reader, chunk, writer);
        }
        offset = chunk->end;
    }
    ck_assert(rk_chunk_writer_flush(writer, NULL) && rename("poisoned", path) == 0);
}

void assert_harmless(const char *text, const char *what)
{
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        bool is_line_end = *at == '\n' || (*at == '\r' && at[1] != 'Z');
        if (is_line_end || (g_unichar_validate(character) && !g_unichar_iscntrl(character) && character != 0x202e))
            continue;
        g_autofree char *around = g_strndup(at - MIN(at - text, 200), 260), *shown = g_strescape(around, NULL);
        ck_abort_msg("%s printed a control character: %s", what, shown);
    }
}
