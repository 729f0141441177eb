// What a formula's form tells about its values: their unit, and whether they add up.
#include "metrics/define/binding.h"

static bool is_constant(RkTraits traits)
{
    return traits.shape == RK_SHAPE_LITERAL || traits.shape == RK_SHAPE_OVERALL;
}

static bool is_plain_literal(RkTraits traits)
{
    return traits.shape == RK_SHAPE_LITERAL && traits.unit == RK_UNIT_NONE;
}

static bool is_dimensionless(RkTraits traits)
{
    return traits.unit != RK_UNIT_SECONDS && traits.unit != RK_UNIT_BYTES && traits.unit != RK_UNIT_ADDRESS;
}

// The shape of any function of the two.
static RkValueShape mix(RkValueShape a, RkValueShape b)
{
    if (a != b && MIN(a, b) != RK_SHAPE_LITERAL)
        return RK_SHAPE_OTHER;
    return MAX(a, b) == RK_SHAPE_ADDITIVE ? RK_SHAPE_OTHER : MAX(a, b);
}

RkTraits rk_traits_of_sum(RkTraits a, RkTraits b)
{
    RkTraits sum = is_plain_literal(a) ? b : a;
    if (!is_plain_literal(a) && !is_plain_literal(b)) {
        sum.unit = a.unit == b.unit ? a.unit : RK_UNIT_NONE;
        sum.in_seconds = a.in_seconds && b.in_seconds;
    }
    sum.shape = a.shape == b.shape ? a.shape : mix(a.shape, b.shape);
    return sum;
}

// `value` times or over a dimensionless `factor`. A scaled count need not be whole, so it is a plain number.
static RkTraits scaled(RkTraits value, RkTraits factor)
{
    bool keeps_unit = value.unit == RK_UNIT_SECONDS || value.unit == RK_UNIT_BYTES;
    return (RkTraits){.unit = keeps_unit ? value.unit : RK_UNIT_NONE,
                      .in_seconds = value.in_seconds && factor.shape != RK_SHAPE_LITERAL};
}

static RkTraits product(RkTraits a, RkTraits b)
{
    RkTraits result = is_dimensionless(b) ? scaled(a, b) : is_dimensionless(a) ? scaled(b, a) : (RkTraits){0};
    bool linear = MAX(a.shape, b.shape) == RK_SHAPE_ADDITIVE && (is_constant(a) || is_constant(b));
    result.shape = linear ? RK_SHAPE_ADDITIVE : mix(a.shape, b.shape);
    return result;
}

static RkTraits quotient(RkTraits a, RkTraits b)
{
    RkTraits result = is_dimensionless(b) ? scaled(a, b) : (RkTraits){0};
    if (a.unit == b.unit && b.shape != RK_SHAPE_LITERAL)
        result.unit = RK_UNIT_RATIO;
    result.shape = a.shape == RK_SHAPE_ADDITIVE && is_constant(b) ? RK_SHAPE_ADDITIVE : mix(a.shape, b.shape);
    return result;
}

static RkTraits literal(RkLiteralUnit unit)
{
    bool is_time = unit == RK_LITERAL_NANOSECONDS;
    return (RkTraits){RK_SHAPE_LITERAL,
                      is_time                    ? RK_UNIT_SECONDS
                      : unit == RK_LITERAL_BYTES ? RK_UNIT_BYTES
                                                 : 0,
                      .in_seconds = is_time};
}

// `a` and `b` are of its last two operands, and `mixed` is the shape of any function of them all.
static RkTraits combine(const RkNode *node, RkTraits a, RkTraits b, RkValueShape mixed)
{
    switch (node->kind == RK_NODE_CHOICE ? RK_UNITS_SHARED : rk_operator(node->kind)->units) {
    case RK_UNITS_SUM:
        return rk_traits_of_sum(a, b);
    case RK_UNITS_PRODUCT:
        return product(a, b);
    case RK_UNITS_QUOTIENT:
        return quotient(a, b);
    case RK_UNITS_SHARED: {
        RkTraits either = rk_traits_of_sum(a, b);
        either.shape = mixed;
        return either;
    }
    default:
        return (RkTraits){.shape = mixed};
    }
}

RkTraits rk_traits_of(const RkNode *node, GHashTable *leaves)
{
    if (node->kind == RK_NODE_NUMBER)
        return literal(node->number.unit);
    if (node->kind == RK_NODE_NAME || node->kind == RK_NODE_CALL)
        return *(RkTraits *)g_hash_table_lookup(leaves, node);

    RkTraits a = {0}, b = {0}, all = {.shape = RK_SHAPE_LITERAL};
    for (size_t i = 0; i < rk_node_child_count(node); i++) {
        RkTraits operand = rk_traits_of(rk_node_child(node, i), leaves);
        a = i ? b : operand;
        b = operand;
        all.shape = mix(all.shape, operand.shape);
        all.has_duration |= operand.has_duration;
        all.is_per_duration |= operand.is_per_duration;
    }
    RkTraits result = combine(node, a, b, all.shape);
    result.has_duration = all.has_duration;
    result.is_per_duration =
        all.is_per_duration || (node->kind == RK_NODE_DIVIDE && b.has_duration && a.shape >= RK_SHAPE_ADDITIVE);
    return result;
}

RkUnit rk_unit_of(RkDimension dimension, RkTraits traits)
{
    static const struct {
        int time, bytes;
        RkUnit unit;
    } units[] = {{1, 0, RK_UNIT_SECONDS},           {0, 1, RK_UNIT_BYTES},
                 {-1, 0, RK_UNIT_PER_SECOND},       {-1, 1, RK_UNIT_BYTES_PER_SECOND},
                 {1, -1, RK_UNIT_SECONDS_PER_BYTE}, {1, 1, RK_UNIT_BYTE_SECONDS}};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (units[i].time == dimension.time && units[i].bytes == dimension.bytes)
            return units[i].unit;
    bool is_plain = traits.unit == RK_UNIT_COUNT || traits.unit >= RK_UNIT_RATIO;
    return is_plain && !dimension.time && !dimension.bytes ? traits.unit : RK_UNIT_NONE;
}
