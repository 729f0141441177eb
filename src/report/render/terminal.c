#include "report/render/terminal.h"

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
