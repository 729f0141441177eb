#include "experiment/import/gprofng/xml.h"

#include "experiment/base/files.h"

enum { BLOCK_SIZE = 1 << 16, LINE_LIMIT = 1 << 22, SECOND = 1000000000 };

typedef struct {
    RkXmlReader *reader;
    GMarkupParseContext *markup;
    GString *line;
    size_t line_number;
} Parse;

// The collector writes a byte that is not printable ASCII as "%e9%". 0 if `text` starts otherwise.
static int escaped_byte(const char *text)
{
    if (text[0] != '%' || !g_ascii_isxdigit(text[1]) || !g_ascii_isxdigit(text[2]) || text[3] != '%')
        return 0;
    int byte = g_ascii_xdigit_value(text[1]) << 4 | g_ascii_xdigit_value(text[2]);
    return g_ascii_isprint(byte) ? 0 : byte;
}

// Paths are any bytes, and GMarkup takes only UTF-8. So each byte goes in as one character, and comes out as it was.
static char *to_bytes(const char *text)
{
    char *bytes = g_strdup(text), *end = bytes;
    while (*text) {
        int escaped = escaped_byte(text);
        *end++ = (char)(escaped ?: (int)g_utf8_get_char(text));
        text = escaped ? text + strlen("%e9%") : g_utf8_next_char(text);
    }
    *end = '\0';
    return bytes;
}

static void start_element(G_GNUC_UNUSED GMarkupParseContext *markup, const char *name, const char **keys,
                          const char **values, void *data, G_GNUC_UNUSED GError **error)
{
    const RkXmlReader *reader = data;
    g_auto(GStrv) bytes = g_new0(char *, g_strv_length(rk_unconst(values)) + 1);
    for (size_t i = 0; values[i]; i++)
        bytes[i] = to_bytes(values[i]);
    reader->element(reader->context, &(RkXmlElement){name, keys, (const char *const *)bytes});
}

static void take_text(GMarkupParseContext *markup, const char *text, size_t length, void *data,
                      G_GNUC_UNUSED GError **error)
{
    const RkXmlReader *reader = data;
    g_autofree char *whole = g_strndup(text, length);
    g_autofree char *bytes = g_strstrip(to_bytes(whole));
    if (reader->text && *bytes)
        reader->text(reader->context, g_markup_parse_context_get_element(markup) ?: "", bytes);
}

static void restart(Parse *parse)
{
    static const GMarkupParser parser = {.start_element = start_element, .text = take_text};
    g_clear_pointer(&parse->markup, g_markup_parse_context_free);
    parse->markup = g_markup_parse_context_new(&parser, 0, parse->reader, NULL);
}

// The collector leaves the ampersands in some paths as they are.
static char *to_markup(const char *line)
{
    GString *markup = g_string_new(NULL);
    for (; *line; line++) {
        g_string_append_unichar(markup, (uint8_t)*line);
        if (*line == '&' && !g_str_has_prefix(line, "&lt;") && !g_str_has_prefix(line, "&gt;") &&
            !g_str_has_prefix(line, "&amp;") && !g_str_has_prefix(line, "&quot;") && !g_str_has_prefix(line, "&apos;"))
            g_string_append(markup, "amp;");
    }
    return g_string_free(markup, false);
}

static void parse_line(Parse *parse)
{
    g_autofree char *markup = to_markup(parse->line->str);
    parse->line_number++;
    if (!g_markup_parse_context_parse(parse->markup, markup, -1, NULL)) {
        parse->reader->first_bad_line = parse->reader->first_bad_line ?: parse->line_number;
        restart(parse);
    }
    g_string_truncate(parse->line, 0);
}

bool rk_xml_read(RkXmlReader *reader, const char *path, GError **error)
{
    g_auto(RkFd) fd = rk_open_regular(path, true, &(struct stat){0}, error);
    if (fd < 0)
        return false;
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree char *block = g_malloc(BLOCK_SIZE);
    Parse parse = {.reader = reader, .line = line};
    restart(&parse);
    ssize_t size;
    for (uint64_t offset = 0; (size = rk_read_at(fd, offset, block, BLOCK_SIZE)) > 0; offset += size) {
        for (ssize_t i = 0; i < size; i++) {
            if (block[i] != '\0')
                g_string_append_c(line, block[i]);
            if (block[i] == '\n' || line->len == LINE_LIMIT)
                parse_line(&parse);
        }
    }
    bool is_read = size == 0 || rk_fail_errno(error, "read", path);
    parse_line(&parse);
    if (!g_markup_parse_context_end_parse(parse.markup, NULL) && !reader->first_bad_line)
        reader->first_bad_line = parse.line_number;
    g_markup_parse_context_free(parse.markup);
    return is_read;
}

const char *rk_xml_text(const RkXmlElement *element, const char *key)
{
    for (size_t i = 0; element->keys[i]; i++)
        if (g_str_equal(element->keys[i], key))
            return element->values[i];
    return "";
}

bool rk_xml_is(const RkXmlElement *element, const char *key, const char *value)
{
    return g_str_equal(rk_xml_text(element, key), value);
}

uint64_t rk_xml_number(const RkXmlElement *element, const char *key)
{
    const char *text = rk_xml_text(element, key);
    return g_ascii_strtoull(text, NULL, strchr(text, 'x') ? 16 : 10);
}

int64_t rk_xml_time(const RkXmlElement *element)
{
    char *rest;
    uint64_t seconds = g_ascii_strtoull(rk_xml_text(element, "tstamp"), &rest, 10);
    uint64_t fraction = *rest == '.' ? g_ascii_strtoull(rest + 1, NULL, 10) : 0;
    // The bound lets callers add two times.
    return seconds > UINT32_MAX || fraction >= SECOND ? 0 : (int64_t)(seconds * SECOND + fraction);
}
