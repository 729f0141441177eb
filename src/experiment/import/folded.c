// Folded stacks: on each line, function names from the outermost in, joined by semicolons, then a count.
// Differential ones have two counts: that of an earlier run, and that of a later.
#include "experiment/import/folded.h"

#include "experiment/base/error.h"
#include "experiment/import/importer.h"
#include "experiment/import/packet_sink.h"

#include <inttypes.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LINE_LIMIT_MIB = 16, BLOCK_SIZE = 1 << 16, QUOTED_LIMIT = 40 };

typedef struct {
    const char *path;
    RkCatalog *catalog;
    RkPacketSink *sink;
    RkPacketSink *baseline; // NULL unless the stacks are differential
    int64_t counter;
    GString *line; // as much of it as has been read
    size_t line_number;
    bool after_carriage_return;
    uint64_t packets;
    int64_t total;
} Import;

static char *trim(char *line)
{
    // Files that were joined have a mark in the middle.
    return g_strstrip(g_str_has_prefix(line, BYTE_ORDER_MARK) ? line + strlen(BYTE_ORDER_MARK) : line);
}

static char *last_word(char *line)
{
    char *word = line + strlen(line);
    while (word > line && !g_ascii_isspace(word[-1]))
        word--;
    return word;
}

static bool consists_of(const char *word, const char *characters)
{
    return *word && word[strspn(word, characters)] == '\0';
}

static bool is_count(const char *word)
{
    return consists_of(word, "0123456789");
}

// A function's name may start with '#' too, as JavaScript's private methods do.
static bool is_comment(char *line)
{
    return line[0] == '#' && (g_ascii_isspace(line[strspn(line, "#")]) || !is_count(last_word(line)));
}

static bool is_utf16(const RkImportFile *file)
{
    return g_str_has_prefix(file->head, "\xff\xfe") || g_str_has_prefix(file->head, "\xfe\xff");
}

// One line that is nearly right is enough, so that a mistake in the first gets a message about that line.
static bool recognises(const RkImportFile *file)
{
    if (is_utf16(file))
        return true;
    g_auto(GStrv) lines = g_strsplit_set(file->head, "\r\n", -1);
    bool is_text = strlen(file->head) == file->head_size;
    for (size_t i = 0; lines[i] && (is_text || lines[i + 1]); i++) {
        char *line = trim(lines[i]);
        char *count = last_word(line);
        if (!is_comment(line) && count > line && consists_of(count, is_text ? "0123456789.,+-" : "0123456789"))
            return true;
    }
    return is_text && lines[0] && !lines[1] && strchr(lines[0], ';');
}

// Cuts off the line's last word, and returns the one before it.
static char *previous_word(char *line, char *last)
{
    *last = '\0';
    return last_word(g_strchomp(line));
}

// A name may end in a number too, but not that of every stack.
static bool is_differential(const RkImportFile *file)
{
    g_auto(GStrv) lines = g_strsplit_set(file->head, "\r\n", -1);
    bool has_two_counts = false;
    for (size_t i = 0; lines[i] && (lines[i + 1] || feof(file->rest)); i++) {
        char *line = trim(lines[i]);
        if (!*line || is_comment(line))
            continue;
        has_two_counts = is_count(last_word(line)) && is_count(previous_word(line, last_word(line)));
        if (!has_two_counts)
            break;
    }
    return has_two_counts;
}

static G_GNUC_PRINTF(3, 4) bool fail(const Import *import, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s:%zu: %s", import->path, import->line_number, cause);
}

static bool parse_count(Import *import, const char *word, int64_t *count, GError **error)
{
    if (!is_count(word)) {
        g_autofree char *start = g_strndup(word, QUOTED_LIMIT);
        g_autofree char *quoted = g_strescape(start, NULL);
        return fail(import, error,
                    "the line ends in \"%s\", not in a count; folded stacks end in a space and a whole number, as in "
                    "\"main;parse 10\"",
                    quoted);
    }
    if (!g_ascii_string_to_signed(word, 10, 0, INT64_MAX - import->total, count, NULL))
        return fail(import, error, "the counts add up to more than %" PRId64 "; scale them down", INT64_MAX);
    import->total += *count;
    return true;
}

static uint32_t add_site(RkCatalog *catalog, const char *name)
{
    if (!strstr(name, RK_FOLDED_SEMICOLON))
        return rk_catalog_add_named_site(catalog, name);
    g_autoptr(GString) restored = g_string_new(name);
    g_string_replace(restored, RK_FOLDED_SEMICOLON, ";", 0);
    return rk_catalog_add_named_site(catalog, restored->str);
}

static uint32_t parse_stack(RkCatalog *catalog, char *names)
{
    uint32_t stack = 0;
    for (char *name; (name = strsep(&names, ";"));)
        if (*g_strstrip(name))
            stack = rk_catalog_add_stack(catalog, stack, add_site(catalog, name));
    return stack ? stack : rk_catalog_add_stack(catalog, 0, rk_catalog_add_named_site(catalog, "<Unknown>"));
}

// A run lacks a stack whose count in it is 0.
static bool add_two_counts(Import *import, char *line, char *last, int64_t later, GError **error)
{
    char *word = previous_word(line, last);
    int64_t earlier = 0;
    if (!is_count(word))
        return fail(import, error, "the line has one count, but those before it have two, as differential stacks do");
    if (!parse_count(import, word, &earlier, error))
        return false;
    *word = '\0';
    int64_t stack = parse_stack(import->catalog, line);
    import->packets += later > 0;
    return (!earlier || rk_packet_sink_add(import->baseline, (int64_t[]){stack, import->counter, earlier}, error)) &&
           (!later || rk_packet_sink_add(import->sink, (int64_t[]){stack, import->counter, later}, error));
}

static bool parse_line(Import *import, GError **error)
{
    char *line = trim(import->line->str);
    if (!*line || is_comment(line))
        return true;
    char *word = last_word(line);
    int64_t count = 0;
    if (!parse_count(import, word, &count, error))
        return false;
    if (import->baseline)
        return add_two_counts(import, line, word, count, error);
    *word = '\0';
    import->packets++;
    return rk_packet_sink_add(import->sink, (int64_t[]){parse_stack(import->catalog, line), import->counter, count},
                              error);
}

// Lines end in LF, CRLF or CR. `block` is followed by a zero byte.
static bool parse_block(Import *import, const char *block, size_t size, GError **error)
{
    for (const char *end = block + size; block < end; block++) {
        if (import->after_carriage_return && *block == '\n') {
            import->after_carriage_return = false;
            continue;
        }
        size_t length = strcspn(block, "\r\n");
        g_string_append_len(import->line, block, length);
        block += length;
        import->after_carriage_return = *block == '\r';
        if (import->line->len > LINE_LIMIT_MIB << 20)
            return fail(import, error, "the line is longer than the limit of %d MiB", LINE_LIMIT_MIB);
        if (block == end)
            break;
        if (*block == '\0')
            return fail(import, error, "the line holds a zero byte, but folded stacks are text");
        if (!parse_line(import, error))
            return false;
        g_string_truncate(import->line, 0);
        import->line_number++;
    }
    return true;
}

static bool parse_file(Import *import, const RkImportFile *file, GError **error)
{
    if (is_utf16(file))
        return fail(import, error, "the text is in UTF-16; save it as UTF-8");
    if (!parse_block(import, file->head, file->head_size, error))
        return false;
    g_autofree char *block = g_malloc(BLOCK_SIZE + 1);
    for (size_t size; (size = fread(block, 1, BLOCK_SIZE, file->rest)) > 0;) {
        block[size] = '\0';
        if (!parse_block(import, block, size, error))
            return false;
    }
    if (ferror(file->rest))
        return rk_fail_errno(error, "read", file->path);
    return parse_line(import, error) && rk_packet_sink_flush(import->sink, error) &&
           (!import->baseline || rk_packet_sink_flush(import->baseline, error));
}

static RkPacketSink *new_sink(RkDataset *dataset, RkSide side)
{
    static const char *const columns[] = {"STACKID", "HWCTAG", "HWCINT"};
    RkRecording *recording = rk_dataset_add_recording(dataset);
    recording->side = side;
    return rk_packet_sink_new(dataset, recording, RK_PACKET_HWC, columns, G_N_ELEMENTS(columns));
}

static bool import_folded(RkDataset *dataset, const RkImportFile *file, GError **error)
{
    g_autoptr(RkPacketSink) sink = new_sink(dataset, RK_SIDE_OWN);
    g_autoptr(RkPacketSink) baseline = is_differential(file) ? new_sink(dataset, RK_SIDE_BASELINE) : NULL;
    g_autoptr(GString) line = g_string_new(NULL);
    Import import = {
        .path = file->path,
        .catalog = rk_dataset_edit_catalog(dataset),
        .sink = sink,
        .baseline = baseline,
        .counter = rk_dataset_add_counter(dataset, &(RkCounter){"samples", "Samples", RK_VALUE_NUMBER, NULL}),
        .line = line,
        .line_number = 1,
    };
    if (!parse_file(&import, file, error))
        return false;
    rk_dataset_set_fact(dataset, "format", "Format", "%sfolded stacks", baseline ? "differential " : "");
    rk_dataset_set_fact(dataset, "packets", "Packets", "%" PRIu64, import.packets);
    return true;
}

const RkImporter rk_folded_importer = {
    .description = "folded stacks (lines such as \"main;parse 10\")",
    .recognises = recognises,
    .import = import_folded,
};
