// A stack as lines of text, below its row.
#include "report/render/render.h"
#include "report/render/shorten.h"
#include "report/render/text.h"

#include <string.h>

enum { INDENT = 4, FRAMES_ON_A_TERMINAL = 12, NARROWEST_NAME = 16 };

static bool is_start_up(const RkShownFrame *frame)
{
    return strcmp(frame->function, "_start") == 0 || g_str_has_prefix(frame->object, "libc.so");
}

// Leaves out the frames that start every program or thread, unless there are no others.
static int depth_to_show(const RkCell *cell)
{
    int depth = cell->depth;
    while (depth > 0 && is_start_up(&cell->frames[depth - 1]))
        depth--;
    return depth > 0 ? depth : cell->depth;
}

static void print_frame(const RkShownFrame *frame, int width, FILE *out)
{
    g_autofree char *whole = rk_frame_text(frame);
    g_autofree char *name = rk_text_harmless(frame->function);
    g_autofree char *location = rk_text_harmless(whole + strlen(frame->function));
    int room = MAX(width - INDENT - rk_text_width(location), NARROWEST_NAME);
    g_autofree char *fitted = width > 0 ? rk_shorten(name, room) : g_strdup(name);
    fprintf(out, "%*s%s%s\n", INDENT, "", fitted, location);
}

void rk_render_stack(const RkCell *cell, const char *heading, int width, FILE *out)
{
    if (heading)
        fprintf(out, "%*s%s:\n", INDENT / 2, "", heading);
    int depth = depth_to_show(cell);
    // However deep a container's templates are, the program's own frames must show.
    int limit = FRAMES_ON_A_TERMINAL;
    for (int i = 0; i < depth && rk_frame_is_runtime(&cell->frames[i]); i++)
        limit++;
    int shown = width > 0 && depth > limit + 1 ? limit : depth;
    for (int i = 0; i < shown; i++)
        print_frame(&cell->frames[i], width, out);
    if (shown < depth)
        fprintf(out, "%*s... and %d more frames\n", INDENT, "", depth - shown);
}
