#include "report/render/text.h"

#include "base/idioms.h"
#include "report/render/progress.h"
#include "report/render/terminal.h"

#include <stdio.h>
#include <string.h>

// Whether a terminal would act on the character, or reorder the text around it, instead of showing it.
static bool is_control(gunichar character)
{
    if (character < 0x80)
        return g_ascii_iscntrl(character);
    bool separates_or_embeds = character >= 0x2028 && character <= 0x202e;
    bool isolates = character >= 0x2066 && character <= 0x2069;
    return g_unichar_iscntrl(character) || separates_or_embeds || isolates;
}

static bool is_printable_ascii(const char *text)
{
    while (g_ascii_isprint(*text))
        text++;
    return !*text;
}

char *rk_text_valid(const char *text)
{
    if (is_printable_ascii(text))
        return g_strdup(text);
    GString *valid = g_string_sized_new(strlen(text));
    const char *end = NULL;
    for (; !g_utf8_validate(text, -1, &end); text = end + 1) {
        g_string_append_len(valid, text, end - text);
        g_string_append_printf(valid, "\\x%02x", (unsigned char)*end);
    }
    return g_string_free(g_string_append(valid, text), FALSE);
}

static char *spell_controls(const char *valid, bool is_json)
{
    GString *harmless = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (is_control(character))
            g_string_append_printf(harmless, character < 0x80 && !is_json ? "\\x%02x" : "\\u%04x", character);
        else
            g_string_append_unichar(harmless, character);
    }
    return g_string_free(harmless, FALSE);
}

char *rk_text_harmless(const char *text)
{
    if (is_printable_ascii(text))
        return g_strdup(text);
    g_autofree char *valid = rk_text_valid(text);
    return spell_controls(valid, false);
}

char *rk_text_harmless_json(const char *json)
{
    return is_printable_ascii(json) ? g_strdup(json) : spell_controls(json, true);
}

static int character_width(const char *at)
{
    if (g_ascii_isprint(*at))
        return 1;
    gunichar character = g_utf8_get_char(at);
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

int rk_text_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

const char *rk_text_head_end(const char *text, int width)
{
    for (; *text && character_width(text) <= width; text = g_utf8_next_char(text))
        width -= character_width(text);
    return text;
}

const char *rk_text_tail_start(const char *text, int width)
{
    int excess = rk_text_width(text) - width;
    for (; *text && (excess > 0 || character_width(text) == 0); text = g_utf8_next_char(text))
        excess -= character_width(text);
    return text;
}

void rk_text_wrap(const char *text, int width, GPtrArray *lines)
{
    do {
        // Two columns hold any character, so each line makes progress.
        const char *end = rk_text_head_end(text, MAX(width, 2));
        const char *blank = *end ? memrchr(text, ' ', end - text + 1) : NULL;
        if (blank && blank > text + strspn(text, " "))
            end = blank;
        g_ptr_array_add(lines, g_strndup(text, end - text));
        text = end + strspn(end, " ");
    } while (*text);
}

void rk_say(const char *format, ...)
{
    g_autofree char *message = RK_FORMATTED(format);

    // A tab becomes one blank, which keeps a caret under its place in a quoted line.
    g_auto(GStrv) lines = g_strsplit(g_strdelimit(message, "\t", ' '), "\n", -1);
    rk_progress_hide();
    bool is_warning = g_str_has_prefix(message, "warning: ");
    rk_colour_put(is_warning ? RK_YELLOW : RK_BOLD, "analyze:", stderr);
    for (char **line = lines; *line; line++) {
        g_autofree char *harmless = rk_text_harmless(*line);
        fprintf(stderr, "%s%s\n", line == lines ? " " : "", harmless);
    }
    rk_progress_allow();
}
