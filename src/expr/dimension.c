#include "expr/dimension.h"

#include <glib.h>

// Beyond this a power means nothing to anyone, and repeated squaring would overflow it.
enum { HIGHEST_POWER = 8, MOST_DECADES = 100 };

static bool measures(RkDimension dimension)
{
    return dimension.time || dimension.bytes;
}

RkDimension rk_dimension_known(RkDimension dimension)
{
    return dimension.is_converted ? (RkDimension){0} : dimension;
}

bool rk_dimensions_agree(RkDimension a, RkDimension b)
{
    a = rk_dimension_known(a);
    b = rk_dimension_known(b);
    if (measures(a) && measures(b))
        return a.time == b.time && a.bytes == b.bytes && a.decades == b.decades;
    return !(a.time && b.is_pure) && !(b.time && a.is_pure);
}

static RkDimension product(RkDimension a, RkDimension b, int sign)
{
    RkDimension result = {a.time + sign * b.time, a.bytes + sign * b.bytes, a.decades + sign * b.decades,
                          .is_converted = a.is_converted || b.is_converted};
    if (result.time == 0)
        result.decades = 0;
    bool is_absurd = MAX(ABS(result.time), ABS(result.bytes)) > HIGHEST_POWER || ABS(result.decades) > MOST_DECADES;
    return is_absurd ? (RkDimension){0} : result;
}

static RkDimension shared(RkDimension a, RkDimension b)
{
    if (measures(rk_dimension_known(a)) || measures(rk_dimension_known(b)))
        return measures(rk_dimension_known(a)) ? a : b;
    return measures(a) ? a : measures(b) ? b : (RkDimension){.is_pure = a.is_pure && b.is_pure};
}

RkDimension rk_dimension_of_result(RkUnitRule rule, RkDimension a, RkDimension b)
{
    switch (rule) {
    case RK_UNITS_PRODUCT:
        return product(a, b, 1);
    case RK_UNITS_QUOTIENT:
        return product(a, b, -1);
    case RK_UNITS_ROOT:
        if (a.time % 2 || a.bytes % 2 || a.decades % 2)
            return (RkDimension){0};
        return (RkDimension){a.time / 2, a.bytes / 2, a.decades / 2, .is_converted = a.is_converted};
    case RK_UNITS_NONE:
    case RK_UNITS_COMPARED:
        return (RkDimension){0};
    default:
        return shared(a, b);
    }
}

static void append_power(GString *text, const char *unit, int power)
{
    if (power == 0)
        return;
    g_string_append(text, power > 0 ? (text->len ? " * " : "") : (text->len ? " / " : "1 / "));
    g_string_append(text, unit);
    if (ABS(power) > 1)
        g_string_append_printf(text, "^%d", ABS(power));
}

char *rk_dimension_text(RkDimension dimension)
{
    if (!measures(dimension))
        return g_strdup("a count or a ratio");
    const char *time = dimension.decades == 0                    ? "seconds"
                       : dimension.decades == 6 * dimension.time ? "microseconds"
                                                                 : "nanoseconds";
    GString *text = g_string_new(NULL);
    append_power(text, "bytes", MAX(dimension.bytes, 0));
    append_power(text, time, dimension.time);
    append_power(text, "bytes", MIN(dimension.bytes, 0));
    return g_string_free(text, FALSE);
}
