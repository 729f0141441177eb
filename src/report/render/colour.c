#include "report/render/colour.h"

#include "report/render/terminal.h"

#include <glib.h>
#include <stdbool.h>

static bool wants_colour(FILE *out)
{
    const char *refusal = g_getenv("NO_COLOR"), *terminal = g_getenv("TERM");
    return !(refusal && *refusal) && terminal && !g_str_equal(terminal, "dumb") && rk_terminal_width_of(out) > 0;
}

void rk_colour_put(RkColour colour, const char *text, FILE *out)
{
    static const char *const codes[] = {[RK_BOLD] = "1", [RK_FAINT] = "2", [RK_YELLOW] = "33"};
    if (colour != RK_PLAIN && *text && wants_colour(out))
        fprintf(out, "\033[%sm%s\033[0m", codes[colour], text);
    else
        fputs(text, out);
}
