#include "report/figure.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// Beyond this, a row of digits says less than an exponent.
#define LARGEST_PLAIN 1e19

static RkFigure figure(const char *format, double number, const char *unit)
{
    RkFigure result = {.unit = unit};
    g_ascii_formatd(result.digits, sizeof result.digits, fabs(number) < LARGEST_PLAIN ? format : "%.4g", number);
    return result;
}

static RkFigure whole(double number)
{
    if (fabs(number) >= (double)INT64_MAX)
        return figure("%.0f", number, "");
    RkFigure result = {.unit = ""};
    g_snprintf(result.digits, sizeof result.digits, "%" PRId64, (int64_t)number);
    return result;
}

static RkFigure seconds(double value)
{
    static const char *const units[] = {" ms", " us", " ns", " ps"};
    if (fabs(value) >= 0.009995)
        return figure("%.3f", value, " s");
    size_t unit = 0;
    for (value *= 1000; fabs(value) < 0.9995 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value *= 1000;
    return figure("%.3g", value, units[unit]);
}

static RkFigure bytes(double value)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"};
    size_t unit = 0;
    for (; fabs(value) >= 1023.95 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1024;
    return figure(unit == 0 ? "%.4g" : fabs(value) < 99.995 ? "%.2f" : "%.1f", value, units[unit]);
}

static RkFigure real(double value)
{
    return figure(fabs(value) >= 0.01 ? "%.3f" : "%.3g", value, "");
}

static RkFigure percent(double value, const char *unit)
{
    return figure(fabs(value) >= 0.01 ? "%.2f" : "%.1g", value, unit);
}

static RkFigure with_commas(RkFigure plain)
{
    RkFigure result = plain;
    size_t sign = plain.digits[0] == '-', end = sign + strspn(plain.digits + sign, "0123456789");
    char *out = result.digits + sign;
    for (size_t i = sign; plain.digits[i]; i++) {
        if (i > sign && i < end && (end - i) % 3 == 0)
            *out++ = ',';
        *out++ = plain.digits[i];
    }
    *out = '\0';
    return result;
}

static RkFigure rounded(RkCellKind kind, double value)
{
    switch (kind) {
    case RK_CELL_SECONDS:
        return seconds(value);
    case RK_CELL_BYTES:
        return bytes(value);
    case RK_CELL_FRACTION:
        return percent(100 * value, "%");
    case RK_CELL_PERCENT:
        return percent(value, "");
    case RK_CELL_NUMBER:
    case RK_CELL_COUNT:
        return value == trunc(value) ? whole(value) : real(value);
    default:
        return real(value);
    }
}

static RkFigure unmarked(const RkCell *cell, bool grouped)
{
    RkFigure result = {.unit = ""};
    if (cell->kind == RK_CELL_EMPTY)
        return result;
    if (cell->kind == RK_CELL_ADDRESS) {
        g_snprintf(result.digits, sizeof result.digits, "0x%" PRIx64, cell->address);
        return result;
    }
    if (!isfinite(cell->number))
        return (RkFigure){"-", ""};
    if (cell->number == 0)
        return (RkFigure){"0", ""};
    if (cell->kind == RK_CELL_ID)
        return whole(cell->number);
    result = rounded(cell->kind, cell->number);
    return grouped ? with_commas(result) : result;
}

RkFigure rk_figure_readable(const RkCell *cell, bool grouped)
{
    RkFigure plain = unmarked(cell, grouped), marked = {.unit = plain.unit};
    if (cell->shown_as == RK_COMPARE_OFF || !isfinite(cell->number))
        return plain;
    const char *sign = cell->shown_as == RK_COMPARE_RATIO                       ? "x"
                       : cell->shown_as == RK_COMPARE_DELTA && cell->number > 0 ? "+"
                                                                                : "";
    g_snprintf(marked.digits, sizeof marked.digits, "%s%s%s", cell->is_within_noise ? "~" : "", sign, plain.digits);
    return marked;
}

RkFigure rk_figure_exact(double number)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    if (number == trunc(number) && fabs(number) < LARGEST_PLAIN)
        return whole(number);
    RkFigure result = {.unit = ""};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_ascii_formatd(result.digits, sizeof result.digits, formats[i], number);
        if (g_ascii_strtod(result.digits, NULL) == number)
            break;
    }
    return result;
}

const char *rk_figure_unit_name(RkCellKind kind)
{
    static const char *const names[] = {
        [RK_CELL_NUMBER] = "number",   [RK_CELL_COUNT] = "count", [RK_CELL_SECONDS] = "seconds",
        [RK_CELL_BYTES] = "bytes",     [RK_CELL_RATIO] = "ratio", [RK_CELL_FRACTION] = "fraction",
        [RK_CELL_PERCENT] = "percent",
    };
    return names[kind];
}
