// Checks the types in a syntax tree and adds it to a graph. A scope says what its names mean.
#pragma once

#include "expr/dimension.h"
#include "expr/value.h"

// A test such as `(a, b) IN (c, d, e)` compares each pair.
enum { RK_MAX_LIST_PAIRS = 1 << 16 };

typedef enum {
    RK_OPERAND_NUMBER,
    RK_OPERAND_TEXT,   // its value is the number of a text; equal texts have equal numbers
    RK_OPERAND_STRING, // a literal, which is the node's text
    RK_OPERAND_SET,    // the scope's own; where a number is wanted, its value if `is_also_number`
} RkOperandKind;

typedef enum {
    RK_TIME_NONE,
    RK_TIME_LITERAL, // made of time literals: in nanoseconds until it meets a value with a unit
    RK_TIME_NANOSECONDS,
    RK_TIME_MICROSECONDS,
} RkTimeUnit;

typedef struct {
    RkOperandKind kind;
    RkValue value;
    RkTimeUnit time; // what a time literal beside it is converted to
    RkDimension dimension;
    bool is_also_number;
    const RkNode *node; // filled in by the compiler
} RkOperand;

typedef struct {
    const RkOperand *items;
    size_t count;
} RkOperands;

// Embed this first in a struct of your own.
typedef struct RkScope RkScope;
struct RkScope {
    RkGraph *graph;
    bool all_real; // 7 / 2 is 3.5, and a time literal is in seconds

    bool (*name)(RkScope *scope, const RkNode *node, RkOperand *result, GError **error);
    bool (*call)(RkScope *scope, const RkNode *node, RkOperand *result, GError **error);

    // May refuse two numbers that are compared; or NULL.
    bool (*check_comparison)(RkScope *scope, const RkNode *a, const RkNode *b, GError **error);

    // Needed only if names or calls give texts or sets.
    RkRef (*text_equals)(RkScope *scope, RkRef text, const char *string);
    RkRef (*text_matches)(RkScope *scope, RkRef text, GRegex *pattern);
    // `kind` is IN, SOME_IN or ORDERED_IN with a set among the operands, or EQUAL between two sets.
    bool (*membership)(RkScope *scope, const RkNode *node, RkNodeKind kind, RkOperands left, RkOperands right,
                       RkValue *result, GError **error);
};

// The result is an RK_OPERAND_NUMBER.
bool rk_compile(RkScope *scope, const RkNode *node, RkOperand *result, GError **error);

// The same, but it may also be an RK_OPERAND_TEXT.
bool rk_compile_number_or_text(RkScope *scope, const RkNode *node, RkOperand *result, GError **error);

// Compiles a string node as a regular expression on bytes. `whole` anchors it at both ends.
GRegex *rk_compile_pattern(const RkNode *node, bool whole, GError **error);
