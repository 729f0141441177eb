// Folded stacks: on each line, function names from the outermost in, joined by semicolons, then a count.
// Differential ones have two counts: that of an earlier run, and that of a later.
#include "experiment/import/folded.h"

#include "experiment/import/lines.h"
#include "experiment/import/packet_sink.h"
#include "experiment/import/weights.h"

#include <inttypes.h>

typedef struct {
    RkLines lines;
    RkCatalog *catalog;
    RkPacketSink *sink;
    RkPacketSink *baseline; // NULL unless the stacks are differential
    int64_t counter;
    bool has_fractions;
    uint64_t packets;
    int64_t total;
} Import;

static char *trim(char *line)
{
    return g_strstrip(line + rk_byte_order_mark_size(line));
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

static bool is_whole(const char *word)
{
    return consists_of(word, "0123456789");
}

// "30", "1.5" or "2e-3".
static bool is_count(const char *word)
{
    if (is_whole(word))
        return true;
    char *end;
    g_ascii_strtod(word, &end);
    return !*end && consists_of(word, "0123456789.eE+-") && *word != '-' && *word != '+';
}

// A function's name may start with '#' too, as JavaScript's private methods do.
static bool is_comment(char *line)
{
    return line[0] == '#' && (g_ascii_isspace(line[strspn(line, "#")]) || !is_count(last_word(line)));
}

// One line that is nearly right is enough, so that a mistake in the first gets a message about that line.
static bool recognises(const RkImportFile *file)
{
    if (rk_is_utf16(file))
        return true;
    if (g_regex_match_simple("^(\\xef\\xbb\\xbf)?\\s*\\{\\s*\"[^\"]*\"\\s*:", file->head, G_REGEX_RAW, 0)) // JSON
        return false;
    g_auto(GStrv) lines = g_strsplit_set(file->head, "\r\n", -1);
    bool is_text = strlen(file->head) == file->head_size;
    for (size_t i = 0; lines[i] && (is_text || lines[i + 1]); i++) {
        char *line = trim(lines[i]);
        char *count = last_word(line);
        if (!is_comment(line) && count > line &&
            (is_text ? consists_of(count, "0123456789.,+-") || is_count(count) : is_whole(count)))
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
        has_two_counts = is_count(last_word(line)) && is_whole(previous_word(line, last_word(line)));
        if (!has_two_counts)
            break;
    }
    return has_two_counts;
}

static bool parse_count(Import *import, const char *word, RkWeight *count, GError **error)
{
    if (!is_count(word)) {
        g_autofree char *quoted = rk_quote_start(word);
        return rk_lines_fail(
            &import->lines, error,
            "the line ends in \"%s\", not in a count; folded stacks end in a space and a number, as in "
            "\"main;parse 10\"",
            quoted);
    }
    // A double would round a large whole number.
    bool fits = is_whole(word) ? g_ascii_string_to_signed(word, 10, 0, INT64_MAX, &count->whole, NULL)
                               : rk_weight_of(g_ascii_strtod(word, NULL), count);
    if (!fits || __builtin_add_overflow(import->total, count->whole, &import->total))
        return rk_lines_fail(&import->lines, error, "the counts add up to more than %" PRId64 "; scale them down",
                             INT64_MAX);
    import->has_fractions |= count->billionths > 0;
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

static bool add_packet(const Import *import, RkPacketSink *sink, uint32_t stack, RkWeight count, GError **error)
{
    return rk_packet_sink_add(sink, (int64_t[]){stack, import->counter, count.whole, count.billionths}, error);
}

static bool is_positive(RkWeight count)
{
    return count.whole || count.billionths;
}

// A run lacks a stack whose count in it is 0.
static bool add_two_counts(Import *import, char *line, char *last, RkWeight later, GError **error)
{
    char *word = previous_word(line, last);
    RkWeight earlier = {0};
    if (!is_count(word))
        return rk_lines_fail(&import->lines, error,
                             "the line has one count, but those before it have two, as differential stacks do");
    if (!parse_count(import, word, &earlier, error))
        return false;
    *word = '\0';
    uint32_t stack = parse_stack(import->catalog, line);
    import->packets += is_positive(later);
    return (!is_positive(earlier) || add_packet(import, import->baseline, stack, earlier, error)) &&
           (!is_positive(later) || add_packet(import, import->sink, stack, later, error));
}

static bool parse_line(void *context, char *line, GError **error)
{
    Import *import = context;
    if (!*g_strstrip(line) || is_comment(line))
        return true;
    char *word = last_word(line);
    RkWeight count = {0};
    if (!parse_count(import, word, &count, error))
        return false;
    if (import->baseline)
        return add_two_counts(import, line, word, count, error);
    *word = '\0';
    import->packets++;
    return add_packet(import, import->sink, parse_stack(import->catalog, line), count, error);
}

static RkPacketSink *new_sink(RkDataset *dataset, RkSide side)
{
    static const char *const columns[] = {"STACKID", "HWCTAG", "HWCINT", "HWCFRAC"};
    RkRecording *recording = rk_dataset_add_recording(dataset);
    recording->side = side;
    return rk_packet_sink_new(dataset, recording, RK_PACKET_HWC, columns, G_N_ELEMENTS(columns));
}

static bool finish_sink(const Import *import, RkPacketSink *sink, GError **error)
{
    if (!import->has_fractions)
        rk_packet_sink_hide_column(sink, "HWCFRAC");
    return rk_packet_sink_flush(sink, error);
}

static bool import_folded(RkDataset *dataset, const RkImportFile *file, GError **error)
{
    g_autoptr(RkPacketSink) sink = new_sink(dataset, RK_SIDE_OWN);
    g_autoptr(RkPacketSink) baseline = is_differential(file) ? new_sink(dataset, RK_SIDE_BASELINE) : NULL;
    Import import = {
        .lines = {.file = file},
        .catalog = rk_dataset_edit_catalog(dataset),
        .sink = sink,
        .baseline = baseline,
        .counter = rk_dataset_add_counter(dataset, &(RkCounter){"samples", "Samples", RK_VALUE_NUMBER, NULL}),
    };
    if (!rk_lines_read(&import.lines, parse_line, &import, error) || !finish_sink(&import, sink, error) ||
        (baseline && !finish_sink(&import, baseline, error)))
        return false;
    if (import.has_fractions)
        rk_dataset_note_fractions(dataset, import.counter);
    rk_dataset_set_fact(dataset, "format", "Format", "%sfolded stacks", baseline ? "differential " : "");
    rk_dataset_set_fact(dataset, "packets", "Packets", "%" PRIu64, import.packets);
    return true;
}

const RkImporter rk_folded_importer = {
    .description = "folded stacks (lines such as \"main;parse 10\")",
    .recognises = recognises,
    .import = import_folded,
};
