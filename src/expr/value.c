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

RkValue rk_value_unary(RkGraph *graph, RkNodeKind kind, RkValue a)
{
    if (kind == RK_NODE_NEGATE)
        return rk_value_binary(graph, RK_NODE_SUBTRACT, rk_value_defined(RK_FALSE), a);
    if (kind == RK_NODE_COMPLEMENT)
        return rk_value_binary(graph, RK_NODE_BIT_XOR, a, rk_value_defined(rk_graph_integer(graph, -1)));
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

RkValue rk_value_binary(RkGraph *graph, RkNodeKind kind, RkValue a, RkValue b)
{
    static const struct {
        RkOpcode integer, real;
    } opcodes[] = {
        [RK_NODE_MULTIPLY] = {RK_OP_MULTIPLY, RK_OP_REAL_MULTIPLY},
        [RK_NODE_DIVIDE] = {RK_OP_DIVIDE, RK_OP_REAL_DIVIDE},
        [RK_NODE_REMAINDER] = {RK_OP_REMAINDER, RK_OP_REAL_REMAINDER},
        [RK_NODE_ADD] = {RK_OP_ADD, RK_OP_REAL_ADD},
        [RK_NODE_SUBTRACT] = {RK_OP_SUBTRACT, RK_OP_REAL_SUBTRACT},
        [RK_NODE_LESS] = {RK_OP_LESS, RK_OP_REAL_LESS},
        [RK_NODE_LESS_EQUAL] = {RK_OP_LESS_EQUAL, RK_OP_REAL_LESS_EQUAL},
        [RK_NODE_GREATER] = {RK_OP_GREATER, RK_OP_REAL_GREATER},
        [RK_NODE_GREATER_EQUAL] = {RK_OP_GREATER_EQUAL, RK_OP_REAL_GREATER_EQUAL},
        [RK_NODE_EQUAL] = {RK_OP_EQUAL, RK_OP_REAL_EQUAL},
        [RK_NODE_NOT_EQUAL] = {RK_OP_NOT_EQUAL, RK_OP_REAL_NOT_EQUAL},
        [RK_NODE_SHIFT_LEFT] = {.integer = RK_OP_SHIFT_LEFT},
        [RK_NODE_SHIFT_RIGHT] = {.integer = RK_OP_SHIFT_RIGHT},
        [RK_NODE_BIT_AND] = {.integer = RK_OP_BIT_AND},
        [RK_NODE_BIT_XOR] = {.integer = RK_OP_BIT_XOR},
        [RK_NODE_BIT_OR] = {.integer = RK_OP_BIT_OR},
    };
    if (kind == RK_NODE_AND || kind == RK_NODE_OR)
        return logical(graph, kind == RK_NODE_AND, a, b);

    RkRef number, valid = RK_TRUE;
    if (rk_graph_is_real(graph, a.number) || rk_graph_is_real(graph, b.number)) {
        g_assert(opcodes[kind].real != RK_OP_CONSTANT);
        number = rk_graph_binary(graph, opcodes[kind].real, rk_value_to_real(graph, a).number,
                                 rk_value_to_real(graph, b).number);
        if (rk_graph_is_real(graph, number))
            valid = rk_graph_unary(graph, RK_OP_IS_FINITE, number);
    } else {
        number = rk_graph_binary(graph, opcodes[kind].integer, a.number, b.number);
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
