#include "collect/base/say.h"

#include "base/idioms.h"

#include <stdio.h>

void rk_say(const char *format, ...)
{
    g_autofree char *raw = RK_FORMATTED(format);
    g_autofree char *text = g_utf8_make_valid(raw, -1);
    g_autoptr(GString) line = g_string_new("collect: ");
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        g_string_append_unichar(line, g_unichar_iscntrl(g_utf8_get_char(at)) ? '?' : g_utf8_get_char(at));
    fprintf(stderr, "%s\n", line->str);
}
