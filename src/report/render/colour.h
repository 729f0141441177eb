// Colour, which only a terminal gets, and only unless NO_COLOR is set or TERM is dumb.
#pragma once

#include <stdio.h>

typedef enum { RK_PLAIN, RK_BOLD, RK_FAINT, RK_YELLOW } RkColour;

// Writes `text`, which must be harmless.
void rk_colour_put(RkColour colour, const char *text, FILE *out);
