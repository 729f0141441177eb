// Our format above its codec. The input spells out a recording's chunks, and is encoded afresh with good checksums:
//
//   'clock            a row of `texts`
//   [threads          starts a chunk; one of packets goes to its own file, and gets a row of `extents`
//   tid 70 71         a column; the last value of a short one is repeated
#include "experiment/base/files.h"
#include "experiment/format/chunk.h"
#include "experiment/format/directory.h"
#include "experiment/format/log_tables.h"
#include "fuzz/fuzz.h"

#include <fcntl.h>
#include <inttypes.h>

#define EXPERIMENT "input.er"
#define RECORDING EXPERIMENT "/" RK_RECORDINGS_FOLDER "/one"
#define FATES "heap.fates"

enum { SEED_PACKETS = 32 };

typedef struct {
    RkFd fd;
    RkChunkWriter *writer;
} File;

typedef struct {
    GHashTable *files;
    GPtrArray *texts; // borrowed, from number 1 on
} Recording;

static void file_close(void *data)
{
    File *file = data;
    rk_chunk_writer_flush(file->writer, NULL);
    rk_chunk_writer_free(file->writer);
    close(file->fd);
    g_free(file);
}

static RkChunkWriter *writer_of(Recording *recording, const char *name)
{
    File *file = g_hash_table_lookup(recording->files, name);
    if (!file) {
        g_autofree char *path = g_build_filename(RECORDING, name, NULL);
        file = g_new(File, 1);
        file->fd = open(path, O_WRONLY | O_CREAT, 0600);
        file->writer = rk_chunk_writer_new(file->fd, name, 0);
        rk_chunk_writer_favour_speed(file->writer);
        g_hash_table_insert(recording->files, (char *)name, file);
    }
    return file->writer;
}

// This and the next return how many lines they took.
static size_t add_texts(Recording *recording, char **lines)
{
    g_autoptr(GString) texts = g_string_new(NULL);
    size_t count = 0;
    for (; lines[count] && lines[count][0] == '\''; count++) {
        g_string_append_len(texts, lines[count] + 1, strlen(lines[count]));
        g_ptr_array_add(recording->texts, lines[count] + 1);
    }
    rk_chunk_writer_add_texts(writer_of(recording, RK_LOG_FILE), RK_TEXTS_TABLE, RK_TEXTS_COLUMN, texts, count);
    return count;
}

static size_t add_chunk(Recording *recording, char **lines)
{
    const char *table = lines[0] + 1, *names[RK_CHUNK_COLUMN_LIMIT];
    char **columns = lines + 1;
    size_t width = 0, rows = 1;
    for (; width < G_N_ELEMENTS(names) && columns[width] && g_ascii_isalpha(columns[width][0]); width++) {
        size_t count = 0;
        for (const char *at = columns[width]; *at; at++)
            count += *at == ' ';
        rows = CLAMP(count, rows, RK_CHUNK_ROWS);
    }
    g_autofree int64_t *cells = g_new(int64_t, MAX(rows * width, 1));
    for (size_t i = 0; i < width; i++) {
        char *name_end = strchrnul(names[i] = columns[i], ' '), *at = name_end;
        for (size_t row = 0; row < rows; row++)
            cells[row * width + i] = *at || row == 0 ? g_ascii_strtoll(at, &at, 10) : cells[(row - 1) * width + i];
        *name_end = '\0';
    }

    bool is_packets = rk_schema_find_packet(table) < RK_PACKET_TYPES || g_str_equal(table, FATES);
    RkChunkWriter *writer = writer_of(recording, is_packets ? table : RK_LOG_FILE);
    rk_chunk_writer_add(writer, table, names, width, cells, rows);
    unsigned text;
    if (is_packets && g_ptr_array_find_with_equal_func(recording->texts, table, g_str_equal, &text)) {
        const RkLogTable *extents = &rk_tables[RK_TABLE_EXTENTS];
        const int64_t extent[] = {text + 1, rk_chunk_writer_offset(writer), rows};
        rk_chunk_writer_add(writer_of(recording, RK_LOG_FILE), extents->name, extents->columns, G_N_ELEMENTS(extent),
                            extent, 1);
    }
    return 1 + width;
}

static void write_recording(char **lines)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, file_close);
    Recording recording = {files, texts};
    while (*lines)
        lines += **lines == '\'' ? add_texts(&recording, lines) : **lines == '[' ? add_chunk(&recording, lines) : 1;
}

void fuzz_tables(FuzzInput input)
{
    g_autofree char *text = input_text(input);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autofree char *marker =
        g_strdup_printf("Reckon experiment\nformat %d.%d\ncreated 1\n", RK_FORMAT_MAJOR, RK_FORMAT_MINOR);
    empty_folder(RECORDING);
    write_file(EXPERIMENT "/" RK_MARKER_FILE, marker, strlen(marker));
    write_recording(lines);
    report_on(EXPERIMENT, input, 1);
}

static void spell_numbers(RkChunkReader *reader, const RkChunk *chunk, size_t rows, GString *text)
{
    g_autofree int64_t *values = g_new(int64_t, chunk->rows);
    g_string_append_printf(text, "[%s\n", chunk->table);
    for (const RkChunkColumn *column = chunk->columns; column < chunk->columns + chunk->column_count; column++) {
        if (!rk_chunk_reader_decode(reader, column, values, NULL))
            g_error("cannot decode %s", column->name);
        g_string_append(text, column->name);
        for (size_t row = 0; row < rows; row++)
            g_string_append_printf(text, " %" PRId64, values[row]);
        g_string_append_c(text, '\n');
    }
}

static void spell_texts(RkChunkReader *reader, const RkChunk *chunk, GString *text)
{
    const char *next = rk_chunk_reader_decode_texts(reader, chunk->columns, NULL);
    for (size_t row = 0; row < chunk->rows; row++, next += strlen(next) + 1) {
        g_autofree char *line = g_strdelimit(g_strdup(next), "\n", ' ');
        g_string_append_printf(text, "'%s\n", line);
    }
}

// The last commit is to follow the packets, so commits have a text of their own.
static void spell_file(const char *recording, const char *name, GString *text, GString *commit)
{
    g_autofree char *path = g_build_filename(recording, name, NULL);
    struct stat status;
    g_auto(RkFd) fd = rk_open_regular(path, false, &status, NULL);
    if (fd < 0)
        return;
    g_autoptr(RkChunkReader) reader = rk_chunk_reader_new();
    rk_chunk_reader_use(reader, fd, path, status.st_size);
    for (const RkChunk *chunk = NULL; (chunk = rk_chunk_reader_seek(reader, chunk ? chunk->end : 0, NULL));) {
        RkTableId table = rk_table_find(chunk->table);
        if (g_str_equal(chunk->table, RK_TEXTS_TABLE))
            spell_texts(reader, chunk, text);
        else if (table != RK_TABLE_EXTENTS)
            spell_numbers(reader, chunk, table < RK_TABLES ? chunk->rows : MIN(chunk->rows, SEED_PACKETS),
                          table == RK_TABLE_COMMITS ? g_string_truncate(commit, 0) : text);
    }
}

char *tables_text(const char *recording)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GString) commit = g_string_new(NULL);
    spell_file(recording, RK_LOG_FILE, text, commit);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        spell_file(recording, rk_schema_packet(type)->name, text, commit);
    spell_file(recording, FATES, text, commit);
    return g_string_free(g_string_append(text, commit->str), false);
}
