#include "report/render/terminal.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/ioctl.h>

enum { USUAL_WIDTH = 80 };

static bool is_disowned;

int rk_terminal_width_of(FILE *stream)
{
    struct winsize size;
    if (is_disowned || ioctl(fileno(stream), TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col > 0 ? size.ws_col : USUAL_WIDTH;
}

void rk_terminal_disown(void)
{
    is_disowned = true;
}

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
