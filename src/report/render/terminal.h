// Whether a person is reading.
#pragma once

#include <stdio.h>

// 0 unless the stream is a terminal.
int rk_terminal_width_of(FILE *stream);

// From now on no stream counts as one. `mpirun` gives its processes terminals, wherever their output ends up.
void rk_terminal_disown(void);

// Only a terminal gets colour, and only unless NO_COLOR is set or TERM is dumb.
typedef enum { RK_PLAIN, RK_BOLD, RK_FAINT, RK_YELLOW } RkColour;

// Writes `text`, which must be harmless.
void rk_colour_put(RkColour colour, const char *text, FILE *out);
