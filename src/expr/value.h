// Numbers that may be undefined, and the language's operators on them.
// Whether a number is defined is itself a node of the graph, so it folds away where nothing can go wrong.
#pragma once

#include "expr/graph.h"
#include "expr/syntax.h"

typedef struct {
    RkRef number;
    RkRef defined;
    RkRef absent; // undefined only because it tests something that this kind of row does not have
} RkValue;

static inline RkValue rk_value_defined(RkRef number)
{
    return (RkValue){number, RK_TRUE, RK_FALSE};
}

// A real number, undefined where it is infinite or NAN.
RkValue rk_value_finite(RkGraph *graph, RkRef number);

RkValue rk_value_to_real(RkGraph *graph, RkValue value);

// Cuts off the fraction. Undefined if the rest does not fit.
RkValue rk_value_to_integer(RkGraph *graph, RkValue value);

// A row of operators.h.
typedef struct {
    const char *spelling;
    RkUnitRule units;
    RkOperandRule operands;
    RkOpcode integer, real;
    const char *slopes[2];
    RkValue (*compose)(RkGraph *graph, RkValue a, RkValue b);
} RkOperator;

// All zero for a kind of node that has no row.
const RkOperator *rk_operator(RkNodeKind kind);

// The one whose real opcode this is, or NULL.
const RkOperator *rk_operator_of_opcode(RkOpcode opcode);

// Under RK_OPERANDS_INTEGERS, they must be integers already.
RkValue rk_value_unary(RkGraph *graph, RkNodeKind kind, RkValue a);
RkValue rk_value_binary(RkGraph *graph, RkNodeKind kind, RkValue a, RkValue b);
RkValue rk_value_choose(RkGraph *graph, RkValue condition, RkValue a, RkValue b);

// True where the value is defined and not 0.
RkRef rk_value_holds(RkGraph *graph, RkValue value);

// A real number that is NAN where the value is undefined.
RkRef rk_value_or_nan(RkGraph *graph, RkValue value);
