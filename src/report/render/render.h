// Renderers print any report, and compute nothing. The caller looks for write errors on `out`.
#pragma once

#include "report/base/interrupt.h"
#include "report/render/report.h"

#include <stdio.h>

// `width` is the terminal's. With 0, for files and pipes, nothing is shortened or wrapped.
void rk_render_text(const RkReport *report, int width, FILE *out);

// RFC 4180 if `delimiter` is 0. With one, every field is quoted and lines end in a line feed alone.
void rk_render_csv(const RkReport *report, char delimiter, FILE *out);

// One line.
void rk_render_json(const RkReport *report, FILE *out);

// One <table>.
void rk_render_html(const RkReport *report, FILE *out);

// False once writing has failed, or the user has seen enough.
static inline bool rk_render_goes_on(FILE *out)
{
    return !ferror(out) && !rk_is_interrupted();
}

// The lines of an RK_CELL_STACK, for `rk_render_text`. `heading` may be NULL.
void rk_render_stack(const RkCell *cell, const char *heading, int width, FILE *out);
