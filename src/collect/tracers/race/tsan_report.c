#include "collect/tracers/race/tsan_report.h"

#include <inttypes.h>

typedef struct {
    RkTsanReport *report;
    GArray *stack; // the one that the next frames belong to, or NULL
} Parser;

static void clear_frame(void *frame)
{
    g_free(((RkTsanFrame *)frame)->path);
}

static GArray *frames_new(void)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(RkTsanFrame));
    g_array_set_clear_func(frames, clear_frame);
    return frames;
}

// Decimal, or hexadecimal after 0x. 0 for a group that matched nothing.
static uint64_t number(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return text ? g_ascii_strtoull(text, NULL, 0) : 0;
}

static bool has_group(const GMatchInfo *match, int group)
{
    int start = -1, end = -1;
    return g_match_info_fetch_pos(match, group, &start, &end) && end > start;
}

static void read_frame(Parser *parser, const GMatchInfo *match)
{
    if (!parser->stack)
        return;
    RkTsanFrame frame = {.path = has_group(match, 2) ? g_match_info_fetch(match, 2) : NULL,
                         .offset = number(match, 3),
                         .address = number(match, 4),
                         .has_source = has_group(match, 1)};
    g_array_append_val(parser->stack, frame);
}

static void read_heading(Parser *parser, const GMatchInfo *match)
{
    parser->report->kind = parser->report->kind ?: g_match_info_fetch(match, 1);
}

static void read_access(Parser *parser, const GMatchInfo *match)
{
    RkTsanReport *report = parser->report;
    if (report->access_count == G_N_ELEMENTS(report->accesses))
        return;
    RkTsanAccess *access = &report->accesses[report->access_count++];
    *access = (RkTsanAccess){.is_atomic = has_group(match, 1),
                             .writes = has_group(match, 2),
                             .size = (int64_t)number(match, 3),
                             .address = number(match, 4),
                             .thread = (int64_t)number(match, 5),
                             .frames = parser->stack = frames_new()};
    g_autofree char *locks = g_match_info_fetch(match, 6);
    for (const char *at = locks; at && *at; at++)
        access->locks += *at == 'M';
}

static void read_thread(Parser *parser, const GMatchInfo *match)
{
    for (size_t i = 0; i < parser->report->access_count; i++)
        if (parser->report->accesses[i].thread == (int64_t)number(match, 1))
            parser->report->accesses[i].tid = (pid_t)number(match, 2);
}

// The first word on a location holds: a stack is described once more, as a global without a name.
static bool locate(Parser *parser, const char *kind)
{
    bool is_first = !parser->report->data_kind;
    parser->report->data_kind = parser->report->data_kind ?: kind;
    return is_first;
}

static void read_global(Parser *parser, const GMatchInfo *match)
{
    RkTsanReport *report = parser->report;
    if (!locate(parser, "global"))
        return;
    report->data_object = g_match_info_fetch(match, 3);
    report->data_offset = number(match, 4);
    g_autofree char *name = g_match_info_fetch(match, 1);
    uint64_t offset = report->accesses[0].address - number(match, 2);
    if (!g_str_equal(name, "<null>") && !g_str_equal(name, "??"))
        report->data_name = offset ? g_strdup_printf("%s+0x%" PRIx64, name, offset) : g_steal_pointer(&name);
}

static void read_block(Parser *parser, G_GNUC_UNUSED const GMatchInfo *match)
{
    if (locate(parser, "heap"))
        parser->stack = parser->report->origin;
}

static void read_descriptor(Parser *parser, const GMatchInfo *match)
{
    if (!locate(parser, "descriptor"))
        return;
    parser->report->data_name = g_match_info_fetch(match, 1);
    parser->stack = has_group(match, 2) ? parser->report->origin : NULL;
}

static void read_threads_memory(Parser *parser, const GMatchInfo *match)
{
    locate(parser, has_group(match, 1) ? "stack" : "thread-local");
}

#define HEX "(0x[0-9a-f]+)"

static const struct {
    const char *pattern;
    void (*read)(Parser *parser, const GMatchInfo *match);
} kinds_of_line[] = {
    // A function's name may hold anything, and so may a path, which is told by its slash.
    {"^    #\\d+ .*?(:\\d+)? \\((?:(/.*)|<null>|\\[\\w+\\])\\+" HEX "\\) " HEX "$", read_frame},
    {"^WARNING: ThreadSanitizer: (.*) \\(pid=\\d+\\)$", read_heading},
    {"(?i)^  (?:previous )?(atomic )?(?:(write)|read) of size (\\d+) at " HEX
     " by (?:main thread|thread T(\\d+))(?: \\(mutexes: (.*)\\))?:$",
     read_access},
    {"^  Thread T(\\d+) .*\\(tid=(\\d+), ", read_thread},
    {"^  Location is global '(.*)'(?: of size \\d+)? at " HEX " \\((.*)\\+" HEX "\\)$", read_global},
    {"^  Location is heap block ", read_block},
    {"^  Location is file descriptor (\\d+) (created )?", read_descriptor},
    {"^  Location is (?:(stack)|TLS) of ", read_threads_memory},
};

static void read_line(Parser *parser, const char *line)
{
    static GRegex *patterns[G_N_ELEMENTS(kinds_of_line)];
    if (!g_str_has_prefix(line, "    "))
        parser->stack = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds_of_line); i++) {
        patterns[i] = patterns[i] ?: g_regex_new(kinds_of_line[i].pattern, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(patterns[i], line, 0, &match)) {
            kinds_of_line[i].read(parser, match);
            return;
        }
    }
    if (parser->stack && g_str_has_prefix(line, "    #"))
        g_array_append_vals(parser->stack, &(RkTsanFrame){0}, 1);
}

RkTsanReport *rk_tsan_report_parse(const char *text)
{
    Parser parser = {.report = g_new0(RkTsanReport, 1)};
    parser.report->origin = frames_new();
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        read_line(&parser, *line);
    return parser.report;
}

void rk_tsan_report_free(RkTsanReport *report)
{
    for (size_t i = 0; i < report->access_count; i++)
        g_array_unref(report->accesses[i].frames);
    g_array_unref(report->origin);
    g_free(report->data_object);
    g_free(report->data_name);
    g_free(report->kind);
    g_free(report);
}

bool rk_tsan_report_is_race(const RkTsanReport *report)
{
    return report->kind && g_str_has_prefix(report->kind, "data race") &&
           report->access_count == G_N_ELEMENTS(report->accesses);
}
