#include "report/code/files.h"

#include "report/render/text.h"

#include <string.h>

enum { TAB_WIDTH = 8, MISSING_FILES_NAMED = 8 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct RkCodeFiles {
    RkSession *session;
    const RkDataset *dataset;
    uint32_t object; // the last that was asked for
    RkBinary *binary;
    GError *failure;
    GHashTable *sources; // arrays of lines or NULL, by path
    GHashTable *moved;   // where they were found, by path
    GStringChunk *texts;
    size_t missing;
    GString *also_missing; // beyond the first
};

static void free_lines(void *lines)
{
    if (lines)
        g_ptr_array_unref(lines);
}

RkCodeFiles *rk_code_files_new(RkSession *session)
{
    return RK_NEW((RkCodeFiles){session, session->dataset,
                                .sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_lines),
                                .moved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                .texts = g_string_chunk_new(1 << 16), .also_missing = g_string_new(NULL)});
}

void rk_code_files_free(RkCodeFiles *files)
{
    if (files->missing > 1)
        rk_session_warn(files->session, "%zu more source %s not found: %s%s", files->missing - 1,
                        files->missing == 2 ? "file was" : "files were", files->also_missing->str,
                        files->missing - 1 > MISSING_FILES_NAMED ? ", ..." : "");
    rk_binary_free(files->binary);
    g_clear_error(&files->failure);
    g_hash_table_unref(files->sources);
    g_hash_table_unref(files->moved);
    g_string_chunk_free(files->texts);
    g_string_free(files->also_missing, TRUE);
    g_free(files);
}

RkBinary *rk_code_files_binary(RkCodeFiles *files, uint32_t object, GError **error)
{
    if (object != files->object || (!files->binary && !files->failure)) {
        rk_binary_free(files->binary);
        g_clear_error(&files->failure);
        files->object = object;
        files->binary = rk_locator_open(rk_dataset_locator(files->dataset), object, &files->failure);
    }
    if (files->failure)
        g_propagate_error(error, g_error_copy(files->failure));
    return files->binary;
}

// As compilers count them, a line ends with LF, CRLF or CR.
static GPtrArray *split_lines(const RkSourceFile *file, GStringChunk *texts)
{
    GPtrArray *lines = g_ptr_array_new();
    g_autoptr(GString) line = g_string_new(NULL);
    const char *end = file->bytes + file->size;
    const char *at = file->bytes + (g_str_has_prefix(file->bytes, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    for (; at < end; at++) {
        size_t length = strcspn(at, "\r\n");
        g_string_append_len(line, at, length);
        at += length;
        if (at < end && *at == '\0') {
            g_string_append(line, "\\x00");
            if (at + 1 < end)
                continue;
        }
        at += at < end && at[0] == '\r' && at[1] == '\n';
        g_ptr_array_add(lines, g_string_chunk_insert_len(texts, line->str, line->len));
        g_string_truncate(line, 0);
    }
    return lines;
}

static void note_missing(RkCodeFiles *files, const char *path, const GError *error)
{
    if (files->missing == 0)
        rk_session_warn(files->session, "%s", error->message);
    else if (files->missing <= MISSING_FILES_NAMED)
        g_string_append_printf(files->also_missing, "%s%s", files->missing > 1 ? ", " : "", path);
    files->missing++;
}

static GPtrArray *read_source(RkCodeFiles *files, const char *path, uint32_t object, uint64_t address)
{
    RkBinary *binary = rk_code_files_binary(files, object, NULL);
    g_autofree char *md5 = binary ? rk_binary_source_md5(binary, address, path) : NULL;
    const RkObjectIdentity *identity = rk_locator_identity(rk_dataset_locator(files->dataset), object);
    g_autofree char *name = g_path_get_basename(identity->path);
    RkSourceOrigin origin = {name, identity->modified, md5, identity->build_id};

    g_autoptr(GError) error = NULL;
    g_autoptr(RkSourceFile) file = rk_sources_read(rk_dataset_sources(files->dataset), path, &origin, &error);
    if (!file) {
        note_missing(files, path, error);
        return NULL;
    }
    if (file->caveat)
        rk_session_warn(files->session, "%s", file->caveat);
    if (!file->is_archived && strcmp(file->found_at, path) != 0)
        g_hash_table_insert(files->moved, g_strdup(path), g_strdup(file->found_at));
    return split_lines(file, files->texts);
}

const GPtrArray *rk_code_files_source(RkCodeFiles *files, const char *path, uint32_t object, uint64_t address)
{
    if (!g_hash_table_contains(files->sources, path))
        g_hash_table_insert(files->sources, g_strdup(path), read_source(files, path, object, address));
    return g_hash_table_lookup(files->sources, path);
}

const char *rk_code_files_found_at(const RkCodeFiles *files, const char *path)
{
    return g_hash_table_lookup(files->moved, path);
}

const char *rk_source_line(const GPtrArray *lines, uint32_t number)
{
    return lines && number >= 1 && number <= lines->len ? lines->pdata[number - 1] : NULL;
}

char *rk_expand_tabs(const char *line)
{
    GString *expanded = g_string_new(NULL);
    for (const char *tab; (tab = strchr(line, '\t')); line = tab + 1) {
        g_autofree char *part = g_strndup(line, tab - line), *shown = rk_text_harmless(part);
        g_string_append_printf(expanded, "%s%*s", part, TAB_WIDTH - rk_text_width(shown) % TAB_WIDTH, "");
    }
    return g_string_free(g_string_append(expanded, line), FALSE);
}
