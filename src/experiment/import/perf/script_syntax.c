#include "experiment/import/perf/script_syntax.h"

#include <string.h>

#define HEX_DIGITS "0123456789abcdef"
#define INLINED " (inlined)"

enum { NAME = 1, PID, TID, CPU, SECONDS, DECIMALS, PERIOD, EVENT, REST };
enum { TIMED, UNTIMED, LEAF, SOURCE_LINE, PATTERNS };

// A thread's name may hold spaces and numbers. The time shows where it ends, or else the period's width of 10 does.
// The letters are those of the field `misc`.
#define THREAD "^ *(\\S.{0,63}?) +(?:(-?\\d{1,9})/)?(-?\\d{1,9}) +(?:\\[(\\d{1,9})\\] +)?(?:[KUHGgMESp]{1,6} +)?"
static const char *const patterns[PATTERNS] = {
    [TIMED] = THREAD "(\\d{1,10})\\.(\\d{1,9}):(?: +(\\d{1,18})(?= +\\S+:(?: |$)| *$))?(?: +(\\S+):(?= |$))?(.*)",
    [UNTIMED] =
        "^(?!.{0,80}\\d\\.\\d+: )" THREAD "()()(?:(?:(?<=  )|(?=\\d{10}))(\\d{1,18}) +)?([a-zA-Z]\\S*):(?= |$)(.*)",
    // An address is 16 wide. A sample's data address may come before that of its code.
    [LEAF] = "^.* (?=[ 0-9a-f]{16} \\S)( *[0-9a-f]+ \\S.*)",
    // Where perf knows no line, it prints ":0", "OBJECT[ADDRESS]" or "SYMBOL+OFFSET".
    [SOURCE_LINE] = "^  (?=\\S).*(:\\d+|\\]|\\+\\d+)( \\(inlined\\))?$",
};

static GMatchInfo *match(int pattern, const char *line)
{
    static GRegex *compiled[PATTERNS];
    if (g_once_init_enter(&compiled[pattern]))
        g_once_init_leave(&compiled[pattern], g_regex_new(patterns[pattern], G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL));
    g_autoptr(GMatchInfo) found = NULL;
    return g_regex_match(compiled[pattern], line, 0, &found) ? g_steal_pointer(&found) : NULL;
}

typedef struct {
    char *start;
    int length;
} Group;

static Group group(const GMatchInfo *found, char *line, int number)
{
    int start = -1, end = -1;
    g_match_info_fetch_pos(found, number, &start, &end);
    return start < 0 ? (Group){line, 0} : (Group){line + start, end - start};
}

static int64_t number_in(Group digits, int64_t otherwise)
{
    return digits.length ? g_ascii_strtoll(digits.start, NULL, 10) : otherwise;
}

static const char *end_text(Group text)
{
    if (text.length)
        text.start[text.length] = '\0';
    return text.length ? text.start : "";
}

bool rk_script_parse_heading(char *line, RkScriptHeading *heading)
{
    g_autoptr(GMatchInfo) found = *line == '\t' ? NULL : match(TIMED, line) ?: match(UNTIMED, line);
    if (!found)
        return false;
    Group decimals = group(found, line, DECIMALS);
    int64_t time = number_in(decimals, -1), seconds = number_in(group(found, line, SECONDS), 0);
    for (int digits = decimals.length; digits > 0 && digits < 9; digits++)
        time *= 10;
    if (seconds >= INT64_MAX / 1000000000)
        return false;
    int32_t tid = number_in(group(found, line, TID), 0);
    *heading = (RkScriptHeading){.pid = number_in(group(found, line, PID), tid),
                                 .tid = tid,
                                 .cpu = number_in(group(found, line, CPU), -1),
                                 .time = seconds * 1000000000 + time,
                                 .period = number_in(group(found, line, PERIOD), -1),
                                 .rest = group(found, line, REST).start};
    heading->thread_name = end_text(group(found, line, NAME));
    heading->event = end_text(group(found, line, EVENT));
    return true;
}

static bool cut_suffix(char *text, const char *suffix)
{
    bool has_it = g_str_has_suffix(text, suffix);
    if (has_it)
        text[strlen(text) - strlen(suffix)] = '\0';
    return has_it;
}

// Both a symbol and a path may hold spaces and parentheses: "f(int (*)()) (/lib/a.so (deleted))".
static char *cut_object(char *text)
{
    char *open = g_str_has_suffix(text, ")") ? strrchr(text, ')') : text;
    for (int depth = 0; open > text && (depth += (*open == ')') - (*open == '(')) > 0;)
        open--;
    if (open == text || open[-1] != ' ')
        return NULL;
    open[strlen(open) - 1] = open[-1] = '\0';
    return open + 1;
}

static const char *if_known(const char *name)
{
    return name && *name && !g_str_equal(name, "[unknown]") ? name : NULL;
}

bool rk_script_parse_frame(char *line, RkScriptFrame *frame)
{
    char *address = line + strspn(line, " \t"), *symbol = address + strspn(address, HEX_DIGITS);
    if (address == line || symbol == address || symbol - address > 16 || (*symbol && *symbol != ' '))
        return false;
    *frame = (RkScriptFrame){.address = g_ascii_strtoull(address, NULL, 16), .is_inlined = cut_suffix(symbol, INLINED)};
    frame->object = frame->is_inlined ? NULL : if_known(cut_object(symbol));
    char *offset = g_strrstr(symbol, "+0x");
    if (offset && !offset[3 + strspn(offset + 3, HEX_DIGITS)])
        *offset = '\0';
    frame->symbol = if_known(g_strstrip(symbol));
    return true;
}

bool rk_script_parse_leaf(char *rest, RkScriptFrame *frame)
{
    g_autoptr(GMatchInfo) found = match(LEAF, rest);
    return rk_script_parse_frame(found ? group(found, rest, 1).start - 1 : rest, frame);
}

bool rk_script_parse_source_line(char *line, RkScriptFrame *frame)
{
    g_autoptr(GMatchInfo) found = *line == ' ' ? match(SOURCE_LINE, line) : NULL;
    if (!found)
        return false;
    frame->is_inlined |= cut_suffix(line, INLINED);
    char *colon = strrchr(line, ':');
    uint64_t number;
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &number, NULL)) {
        *colon = '\0';
        frame->file = line + 2;
        frame->line = number;
    }
    return true;
}
