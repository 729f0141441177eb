// Numbers as text, the same in every locale.
#pragma once

#include "report/render/report.h"

typedef struct {
    char digits[32];
    const char *unit; // follows the digits as it is: " ms", "%" or ""
} RkFigure;

// For people: rounded, but never to zero. Undefined is "-". `grouped` puts commas between thousands.
RkFigure rk_figure_readable(const RkCell *cell, bool grouped);

// For programs: the fewest digits that read back as the same finite number.
RkFigure rk_figure_exact(double number);

// The name of a number's unit for programs, such as "seconds". NULL for the other kinds.
const char *rk_figure_unit_name(RkCellKind kind);
