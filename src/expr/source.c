#include "expr/source.h"

#include <string.h>

G_DEFINE_QUARK(rk_source_error, rk_source_error)

enum { CONTEXT_CHARACTERS = 60, LONGEST_COMPARED_NAME = 64 };

// Fit for a terminal: valid UTF-8, with one space for each control character.
static char *printable(const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    GString *result = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(result, g_unichar_iscntrl(character) ? ' ' : character);
    }
    return g_string_free(result, FALSE);
}

// Appends the line at fault, cut to what lies near the fault, and the caret under it.
static void append_excerpt(GString *message, const char *before, const char *rest, long marked)
{
    long lead = g_utf8_strlen(before, -1);
    long skipped = MAX(lead - CONTEXT_CHARACTERS, 0);
    long tail = g_utf8_strlen(rest, -1);
    long shown = MIN(tail, CONTEXT_CHARACTERS);
    g_autofree char *after = g_utf8_substring(rest, 0, shown);
    const char *cut = skipped ? "..." : "";
    g_string_append_printf(message, "\n    %s%s%s%s\n    %*s^", cut, g_utf8_offset_to_pointer(before, skipped), after,
                           shown < tail ? "..." : "", (int)(strlen(cut) + lead - skipped), "");
    for (long i = 1; i < MIN(marked, shown); i++)
        g_string_append_c(message, '~');
}

bool rk_source_fail(const RkSourceText *source, RkTextRange span, GError **error, const char *format, ...)
{
    g_autofree char *cause = RK_FORMATTED(format);
    size_t length = strlen(source->text);
    const char *fault = source->text + MIN(span.start, length);
    const char *line_start = source->text;
    int line = source->line;
    for (const char *at = source->text; at < fault; at++) {
        if (*at == '\n') {
            line++;
            line_start = at + 1;
        }
    }
    size_t rest_length = strcspn(fault, "\n");
    g_autofree char *before = printable(line_start, fault - line_start);
    g_autofree char *rest = printable(fault, rest_length);
    g_autofree char *marked = printable(fault, MIN(span.end - span.start, rest_length));
    long column = g_utf8_strlen(before, -1) + (line == source->line ? source->column : 1);

    g_autofree char *heading = g_strdup_printf("%s:%d:%ld: %s", source->origin, line, column, cause);
    g_autofree char *clean_heading = printable(heading, strlen(heading));
    g_autoptr(GString) message = g_string_new(clean_heading);
    append_excerpt(message, before, rest, g_utf8_strlen(marked, -1));
    g_set_error_literal(error, RK_SOURCE_ERROR, 0, message->str);
    return false;
}

// Insertions, deletions, replacements and swaps of neighbours. Letter case is free.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned char cost[LONGEST_COMPARED_NAME + 1][LONGEST_COMPARED_NAME + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && g_ascii_tolower(a[i - 1]) == g_ascii_tolower(b[j - 2]) &&
                g_ascii_tolower(a[i - 2]) == g_ascii_tolower(b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

void rk_suggestion_offer(RkSuggestion *suggestion, const char *name)
{
    size_t wanted_length = strlen(suggestion->wanted);
    size_t length = strlen(name);
    if (wanted_length > LONGEST_COMPARED_NAME || length > LONGEST_COMPARED_NAME)
        return;
    size_t distance = edit_distance(suggestion->wanted, wanted_length, name, length);
    bool near = distance <= (MAX(wanted_length, length) + 1) / 3;
    bool is_part = wanted_length >= 3 && strcasestr(name, suggestion->wanted);
    if ((near || is_part) && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}

char *rk_suggestion_text(const RkSuggestion *suggestion, const char *otherwise)
{
    return suggestion->best ? g_strdup_printf("; did you mean `%s`?", suggestion->best) : g_strdup(otherwise);
}
