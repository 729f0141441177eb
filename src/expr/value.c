#include "expr/value.h"

static RkRef both(RkGraph *graph, RkRef a, RkRef b)
{
    return rk_graph_binary(graph, RK_OP_AND, a, b);
}

static RkRef either(RkGraph *graph, RkRef a, RkRef b)
{
    return rk_graph_binary(graph, RK_OP_OR, a, b);
}

static RkRef negation(RkGraph *graph, RkRef a)
{
    return rk_graph_unary(graph, RK_OP_NOT, a);
}

static RkRef is_not_zero(RkGraph *graph, RkRef number)
{
    if (rk_graph_is_real(graph, number))
        return rk_graph_binary(graph, RK_OP_REAL_NOT_EQUAL, number, rk_graph_real(graph, 0));
    return rk_graph_binary(graph, RK_OP_NOT_EQUAL, number, RK_FALSE);
}

RkValue rk_value_finite(RkGraph *graph, RkRef number)
{
    return (RkValue){number, rk_graph_unary(graph, RK_OP_IS_FINITE, number), RK_FALSE};
}

RkValue rk_value_to_real(RkGraph *graph, RkValue value)
{
    if (!rk_graph_is_real(graph, value.number))
        value.number = rk_graph_unary(graph, RK_OP_TO_REAL, value.number);
    return value;
}

RkValue rk_value_to_integer(RkGraph *graph, RkValue value)
{
    if (!rk_graph_is_real(graph, value.number))
        return value;
    RkRef fits = both(graph, rk_graph_binary(graph, RK_OP_REAL_LESS, value.number, rk_graph_real(graph, 0x1p63)),
                      rk_graph_binary(graph, RK_OP_REAL_GREATER, value.number, rk_graph_real(graph, -0x1p63)));
    return (RkValue){rk_graph_unary(graph, RK_OP_TO_INTEGER, value.number), both(graph, value.defined, fits),
                     value.absent};
}

RkRef rk_value_holds(RkGraph *graph, RkValue value)
{
    return both(graph, value.defined, is_not_zero(graph, value.number));
}

RkRef rk_value_or_nan(RkGraph *graph, RkValue value)
{
    return rk_graph_select(graph, value.defined, rk_value_to_real(graph, value).number, rk_graph_real(graph, NAN));
}

static RkValue negate(RkGraph *graph, RkValue a, G_GNUC_UNUSED RkValue b)
{
    return rk_value_binary(graph, RK_NODE_SUBTRACT, rk_value_defined(RK_FALSE), a);
}

static RkValue complement(RkGraph *graph, RkValue a, G_GNUC_UNUSED RkValue b)
{
    return rk_value_binary(graph, RK_NODE_BIT_XOR, a, rk_value_defined(rk_graph_integer(graph, -1)));
}

static RkValue logical_not(RkGraph *graph, RkValue a, G_GNUC_UNUSED RkValue b)
{
    return (RkValue){negation(graph, is_not_zero(graph, a.number)), a.defined, a.absent};
}

// One operand that settles the result makes it defined: `undefined && 0` is 0, and `undefined || 1` is 1.
static RkValue logical(RkGraph *graph, bool is_and, RkValue a, RkValue b)
{
    RkRef a_true = is_not_zero(graph, a.number), b_true = is_not_zero(graph, b.number);
    RkRef a_settles = both(graph, a.defined, is_and ? negation(graph, a_true) : a_true);
    RkRef b_settles = both(graph, b.defined, is_and ? negation(graph, b_true) : b_true);
    RkRef defined = either(graph, either(graph, both(graph, a.defined, b.defined), a_settles), b_settles);
    RkRef absent = both(graph, either(graph, a.absent, b.absent), negation(graph, defined));
    if (!is_and)
        return (RkValue){either(graph, a_true, b_true), defined, absent};
    // An absent operand must not excuse a division by zero in the other.
    RkRef sound = both(graph, either(graph, a.defined, a.absent), either(graph, b.defined, b.absent));
    return (RkValue){both(graph, a_true, b_true), defined, both(graph, absent, sound)};
}

static RkValue logical_and(RkGraph *graph, RkValue a, RkValue b)
{
    return logical(graph, true, a, b);
}

static RkValue logical_or(RkGraph *graph, RkValue a, RkValue b)
{
    return logical(graph, false, a, b);
}

static RkValue otherwise(RkGraph *graph, RkValue a, RkValue b)
{
    return rk_value_choose(graph, rk_value_defined(a.defined), (RkValue){a.number, RK_TRUE, RK_FALSE}, b);
}

// clang-format off
#define ARITHMETIC(kind, spelling, form, units, mnemonic, integer, real, ...) \
    [RK_NODE_##kind] = {spelling, RK_UNITS_##units, RK_OPERANDS_ANY, RK_OP_##kind, RK_OP_REAL_##kind, .slopes = {__VA_ARGS__}},
#define REAL(kind, spelling, form, units, mnemonic, kernel, ...) \
    [RK_NODE_##kind] = {spelling, RK_UNITS_##units, RK_OPERANDS_REALS, .real = RK_OP_REAL_##kind, .slopes = {__VA_ARGS__}},
#define COMPARISON(kind, spelling, ...) \
    [RK_NODE_##kind] = {spelling, RK_UNITS_COMPARED, RK_OPERANDS_ANY, RK_OP_##kind, .real = RK_OP_REAL_##kind},
#define BITWISE(kind, spelling, ...) \
    [RK_NODE_##kind] = {spelling, RK_UNITS_NONE, RK_OPERANDS_INTEGERS, .integer = RK_OP_##kind},
#define COMPOSED(kind, spelling, form, units, operands, function) \
    [RK_NODE_##kind] = {spelling, RK_UNITS_##units, RK_OPERANDS_##operands, .compose = (function)},
// clang-format on
static const RkOperator operators[] = {RK_OPERATORS(ARITHMETIC, REAL, COMPARISON, BITWISE, COMPOSED)};

const RkOperator *rk_operator(RkNodeKind kind)
{
    return &operators[kind];
}

const RkOperator *rk_operator_of_opcode(RkOpcode opcode)
{
    for (size_t i = 0; opcode != RK_OP_CONSTANT && i < G_N_ELEMENTS(operators); i++)
        if (operators[i].real == opcode)
            return &operators[i];
    return NULL;
}

RkValue rk_value_unary(RkGraph *graph, RkNodeKind kind, RkValue a)
{
    return rk_value_binary(graph, kind, a, rk_value_defined(RK_FALSE));
}

RkValue rk_value_binary(RkGraph *graph, RkNodeKind kind, RkValue a, RkValue b)
{
    const RkOperator *row = &operators[kind];
    if (row->compose)
        return row->compose(graph, a, b);

    RkRef number, valid = RK_TRUE;
    if (row->operands == RK_OPERANDS_REALS || rk_graph_is_real(graph, a.number) || rk_graph_is_real(graph, b.number)) {
        g_assert(row->real != RK_OP_CONSTANT);
        RkRef second = rk_opcode_info(row->real)->arity == 2 ? rk_value_to_real(graph, b).number : RK_FALSE;
        number = rk_graph_binary(graph, row->real, rk_value_to_real(graph, a).number, second);
        if (rk_graph_is_real(graph, number))
            valid = rk_graph_unary(graph, RK_OP_IS_FINITE, number);
    } else {
        number = rk_graph_binary(graph, row->integer, a.number, b.number);
        if (kind == RK_NODE_DIVIDE || kind == RK_NODE_REMAINDER)
            valid = is_not_zero(graph, b.number);
    }
    return (RkValue){number, both(graph, both(graph, a.defined, b.defined), valid), either(graph, a.absent, b.absent)};
}

RkValue rk_value_choose(RkGraph *graph, RkValue condition, RkValue a, RkValue b)
{
    if (rk_graph_is_real(graph, a.number) || rk_graph_is_real(graph, b.number)) {
        a = rk_value_to_real(graph, a);
        b = rk_value_to_real(graph, b);
    }
    RkRef test = is_not_zero(graph, condition.number);
    RkRef absent = both(graph, condition.defined, rk_graph_select(graph, test, a.absent, b.absent));
    return (RkValue){rk_graph_select(graph, test, a.number, b.number),
                     both(graph, condition.defined, rk_graph_select(graph, test, a.defined, b.defined)),
                     either(graph, condition.absent, absent)};
}
