#include "report/render/figure.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// Beyond this, a row of digits says less than an exponent.
#define LARGEST_PLAIN 1e19

static const double powers_of_ten[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};

static RkFigure figure(const char *format, double number, const char *unit)
{
    RkFigure result = {.unit = unit};
    g_ascii_formatd(result.digits, sizeof result.digits, fabs(number) < LARGEST_PLAIN ? format : "%.4g", number);
    return result;
}

// With a point before the last `decimals` digits. In a long table, printf would take most of the time.
static RkFigure scaled(int64_t number, int decimals, const char *unit)
{
    RkFigure result = {.unit = unit};
    char reversed[sizeof result.digits], *end = reversed, *out = result.digits;
    for (int64_t rest = ABS(number), digit = 0; rest > 0 || digit <= decimals; rest /= 10, digit++) {
        if (digit == decimals && digit > 0)
            *end++ = '.';
        *end++ = (char)('0' + rest % 10);
    }
    if (number < 0)
        *out++ = '-';
    while (end > reversed)
        *out++ = *--end;
    return result;
}

// As "%.Nf", for a number that does not round to 0. Near a tie only printf knows the way.
static RkFigure fixed(int decimals, double number, const char *unit)
{
    static const char *const formats[] = {"%.0f", "%.1f", "%.2f", "%.3f"};
    double product = number * powers_of_ten[decimals], nearest = nearbyint(product);
    bool is_clear = fabs(product) < 1e12 && fabs(product - nearest) < 0.499;
    return is_clear ? scaled((int64_t)nearest, decimals, unit) : figure(formats[decimals], number, unit);
}

// As "%.3g".
static RkFigure three_digits(double number, const char *unit)
{
    if (fabs(number) < 1 || fabs(number) >= 999)
        return figure("%.3g", number, unit);
    int decimals = fabs(number) < 10 ? 2 : fabs(number) < 100 ? 1 : 0;
    RkFigure result = fixed(decimals, number, unit);
    char *end = result.digits + strlen(result.digits);
    for (; decimals > 0 && end[-1] == '0'; decimals--)
        end -= decimals > 1 ? 1 : 2;
    *end = '\0';
    return result;
}

// As "%.1g", for a number under 0.01 that is not 0: most percentages in a long table.
static RkFigure one_digit(double number, const char *unit)
{
    int decimals = 3;
    double product = number * 1e3;
    for (; fabs(product) < 1 && decimals < 9; decimals++)
        product *= 10;
    double digit = nearbyint(product);
    if (fabs(product) < 1 || fabs(digit) > 9 || fabs(product - digit) > 0.499)
        return figure("%.1g", number, unit);
    RkFigure result = scaled((int64_t)digit, decimals > 4 ? 0 : decimals, unit);
    if (decimals > 4)
        g_strlcat(result.digits, (char[]){'e', '-', '0', (char)('0' + decimals), '\0'}, sizeof result.digits);
    return result;
}

static RkFigure whole(double number)
{
    return fabs(number) < (double)INT64_MAX ? scaled((int64_t)number, 0, "") : figure("%.0f", number, "");
}

enum { TIME_UNITS = 5, SIZE_UNITS = 7 };

// clang-format off
#define TIMES(rest) (const char *const[]){" s" rest, " ms" rest, " us" rest, " ns" rest, " ps" rest}
#define SIZES(rest) (const char *const[]){" B" rest, " KiB" rest, " MiB" rest, " GiB" rest, " TiB" rest, " PiB" rest, " EiB" rest}
// clang-format on

static RkFigure seconds(double value, const char *const units[TIME_UNITS])
{
    if (fabs(value) >= 0.009995)
        return fixed(3, value, units[0]);
    size_t unit = 1;
    for (value *= 1000; fabs(value) < 0.9995 && unit + 1 < TIME_UNITS; unit++)
        value *= 1000;
    return three_digits(value, units[unit]);
}

static RkFigure bytes(double value, const char *const units[SIZE_UNITS])
{
    size_t unit = 0;
    for (; fabs(value) >= 1023.95 && unit + 1 < SIZE_UNITS; unit++)
        value /= 1024;
    if (unit > 0)
        return fixed(fabs(value) < 99.995 ? 2 : 1, value, units[unit]);
    return value == trunc(value) ? fixed(0, value, units[0]) : figure("%.4g", value, units[0]);
}

static RkFigure real(double value)
{
    return fabs(value) >= 0.01 ? fixed(3, value, "") : figure("%.3g", value, "");
}

static RkFigure percent(double value, const char *unit)
{
    return fabs(value) >= 0.01 ? fixed(2, value, unit) : one_digit(value, unit);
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
        return seconds(value, TIMES(""));
    case RK_CELL_SECONDS_PER_BYTE:
        return seconds(value, TIMES("/B"));
    case RK_CELL_BYTES:
        return bytes(value, SIZES(""));
    case RK_CELL_BYTES_PER_SECOND:
        return bytes(value, SIZES("/s"));
    case RK_CELL_BYTE_SECONDS:
        return bytes(value, SIZES("*s"));
    case RK_CELL_PER_SECOND:
        return fabs(value) >= 100 ? fixed(0, value, " /s") : three_digits(value, " /s");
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
    // Most are whole microseconds.
    for (int decimals = 1; fabs(number) >= 1e-4 && fabs(number) < 1e9 && decimals <= 6; decimals++) {
        double digits = nearbyint(number * powers_of_ten[decimals]);
        if (digits / powers_of_ten[decimals] == number)
            return scaled((int64_t)digits, decimals, "");
    }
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
        [RK_CELL_NUMBER] = "number",
        [RK_CELL_COUNT] = "count",
        [RK_CELL_SECONDS] = "seconds",
        [RK_CELL_BYTES] = "bytes",
        [RK_CELL_RATIO] = "ratio",
        [RK_CELL_FRACTION] = "fraction",
        [RK_CELL_PERCENT] = "percent",
        [RK_CELL_PER_SECOND] = "count/second",
        [RK_CELL_BYTES_PER_SECOND] = "bytes/second",
        [RK_CELL_SECONDS_PER_BYTE] = "seconds/byte",
        [RK_CELL_BYTE_SECONDS] = "byte-seconds",
    };
    return names[kind];
}
