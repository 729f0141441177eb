#include "metrics/define/rcfile.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

static char *refuse(const char *path, const char *cause, GError **error)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s: %s", path, cause);
    return NULL;
}

// Closes `file`, which is NULL if it could not be opened. `noun` is "rc file" or "script".
static char *read_text(FILE *file, const char *path, const char *noun, GError **error)
{
    g_autofree char *text = file ? g_malloc(RK_MAX_RC_BYTES + 1) : NULL;
    size_t length = file ? fread(text, 1, RK_MAX_RC_BYTES + 1, file) : 0;
    bool has_failed = !file || ferror(file);
    int failure = errno;
    if (file && file != stdin)
        fclose(file);
    if (has_failed) {
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(failure), "%s: cannot read this %s: %s", path, noun,
                    g_strerror(failure));
        return NULL;
    }
    if (length > RK_MAX_RC_BYTES)
        return refuse(path, "this is larger than the limit of 4 MiB for an rc file or a script", error);
    if (memchr(text, '\0', length))
        return refuse(path, "this holds zero bytes, so it is UTF-16 or not text; save it as UTF-8", error);
    text[length] = '\0';
    return g_strdup(g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text);
}

char *rk_rc_read_file(const char *path, GError **error)
{
    return read_text(fopen(path, "re"), path, "rc file", error);
}

char *rk_rc_read_script(const char *path, GError **error)
{
    return read_text(g_str_equal(path, "-") ? stdin : fopen(path, "re"), path, "script", error);
}

// The length of a line without its comment, which starts at a word's first `#` outside quotes.
static size_t length_before_comment(const char *line, size_t length)
{
    char quote = '\0';
    for (size_t i = 0; i < length; i++) {
        if (quote && line[i] == '\\')
            i++;
        else if (quote && line[i] == quote)
            quote = '\0';
        else if (!quote && (line[i] == '"' || line[i] == '\''))
            quote = line[i];
        else if (!quote && line[i] == '#' && (i == 0 || g_ascii_isspace(line[i - 1])))
            return i;
    }
    return length;
}

void rk_rc_read_line(RkRcReader *reader, GString *written, GString *joined)
{
    g_string_truncate(written, 0);
    g_string_truncate(joined, 0);
    for (bool continued = true; continued;) {
        const char *line = reader->next;
        size_t length = strcspn(line, "\r\n");
        reader->next += length + (line[length] == '\r' && line[length + 1] == '\n' ? 2 : line[length] != '\0');
        reader->line++;

        length = length_before_comment(line, length);
        while (length > 0 && g_ascii_isspace(line[length - 1]))
            length--;
        continued = length > 0 && line[length - 1] == '\\';
        g_string_append_len(written, line, (gssize)length);
        g_string_append_len(joined, line, (gssize)(length - continued));
        if (continued) {
            g_string_append_c(written, '\n');
            g_string_append_c(joined, ' ');
        }
    }
}
