#include "experiment/import/lines.h"

#include "experiment/base/error.h"

enum { LINE_LIMIT_MIB = 16, BLOCK_SIZE = 1 << 16, QUOTED_LIMIT = 40 };

typedef struct {
    RkLines *lines;
    RkLineVisit visit;
    void *context;
    GString *line; // as much of it as has been read
    bool after_carriage_return;
} Splitter;

bool rk_lines_fail(const RkLines *lines, GError **error, const char *format, ...)
{
    g_autofree char *cause = RK_FORMATTED(format);
    return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s:%zu: %s", lines->file->path, lines->number, cause);
}

char *rk_quote_start(const char *text)
{
    g_autofree char *start = g_strndup(text, QUOTED_LIMIT);
    return g_strescape(start, NULL);
}

bool rk_is_utf16(const RkImportFile *file)
{
    return g_str_has_prefix(file->head, "\xff\xfe") || g_str_has_prefix(file->head, "\xfe\xff");
}

size_t rk_byte_order_mark_size(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    return strncmp(text, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
}

// Files that were joined have a mark in the middle.
static bool visit_line(Splitter *splitter, GError **error)
{
    char *line = splitter->line->str;
    return splitter->visit(splitter->context, line + rk_byte_order_mark_size(line), error);
}

// `block` is followed by a zero byte.
static bool split_block(Splitter *splitter, const char *block, size_t size, GError **error)
{
    for (const char *end = block + size; block < end; block++) {
        if (splitter->after_carriage_return && *block == '\n') {
            splitter->after_carriage_return = false;
            continue;
        }
        size_t length = strcspn(block, "\r\n");
        g_string_append_len(splitter->line, block, length);
        block += length;
        splitter->after_carriage_return = *block == '\r';
        if (splitter->line->len > LINE_LIMIT_MIB << 20)
            return rk_lines_fail(splitter->lines, error, "the line is longer than the limit of %d MiB", LINE_LIMIT_MIB);
        if (block == end)
            break;
        if (*block == '\0')
            return rk_lines_fail(splitter->lines, error, "the line holds a zero byte, but this format is text");
        if (!visit_line(splitter, error))
            return false;
        g_string_truncate(splitter->line, 0);
        splitter->lines->number++;
    }
    return true;
}

bool rk_lines_read(RkLines *lines, RkLineVisit visit, void *context, GError **error)
{
    const RkImportFile *file = lines->file;
    g_autoptr(GString) line = g_string_new(NULL);
    Splitter splitter = {lines, visit, context, line, false};
    lines->number = 1;
    if (rk_is_utf16(file))
        return rk_lines_fail(lines, error, "the text is in UTF-16; save it as UTF-8");
    if (!split_block(&splitter, file->head, file->head_size, error))
        return false;
    g_autofree char *block = g_malloc(BLOCK_SIZE + 1);
    for (size_t size; (size = fread(block, 1, BLOCK_SIZE, file->rest)) > 0;) {
        block[size] = '\0';
        if (!split_block(&splitter, block, size, error))
            return false;
    }
    if (ferror(file->rest))
        return rk_fail_errno(error, "read", file->path);
    lines->is_unfinished = true;
    return visit_line(&splitter, error);
}
