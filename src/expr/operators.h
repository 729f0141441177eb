// The language's operators and scalar functions, one row each. From a row come its token and its node, the check of its
// operands, its opcodes with their kernels and constant folding, its unit, and its part in the variance of a metric.
// A row with a real kernel also needs one under its mnemonic in OPERATIONS of report/html/page/formulas.js.
//
// Every row starts with (kind, spelling, form), where the form is an RkForm. It goes on with:
//
//   ARITHMETIC  units, mnemonic, integer kernel, real kernel, slope in a, slope in b
//   REAL        units, mnemonic, real kernel, slope in a, slope in b      integers are converted first
//   COMPARISON  mnemonic, kernel                                          gives 0 or 1
//   BITWISE     mnemonic, integer kernel
//   COMPOSED    units, operands, function                                 of value.c, which builds it from others
//
// A kernel is C over the operands `a` and `b`, and must not trap; a real result that is not finite is undefined. A
// slope is a partial derivative in the metric language, over `a`, `b` and the result `y`; NULL stands for 0.
#pragma once

// How it is written. The infix forms are in the order of their precedence, from the loosest.
typedef enum {
    RK_FORM_OR,
    RK_FORM_AND,
    RK_FORM_BIT_OR,
    RK_FORM_BIT_XOR,
    RK_FORM_BIT_AND,
    RK_FORM_EQUALITY,
    RK_FORM_ORDER,
    RK_FORM_SHIFT,
    RK_FORM_SUM,
    RK_FORM_PRODUCT,
    RK_FORM_PREFIX,
    RK_FORM_CALL_1, // f(a)
    RK_FORM_CALL_2, // f(a, b)
} RkForm;

#define RK_ARITY(form) (RK_FORM_##form == RK_FORM_PREFIX || RK_FORM_##form == RK_FORM_CALL_1 ? 1 : 2)

// How the result's unit follows from the operands'.
typedef enum {
    RK_UNITS_NONE,      // they do not matter, and it has none
    RK_UNITS_COMPARED,  // they are of one unit, and it has none
    RK_UNITS_SHARED,    // all are of one unit
    RK_UNITS_SUM,       // likewise, and it adds up over rows if they do
    RK_UNITS_REMAINDER, // as SHARED over packets, and as COMPARED over metrics
    RK_UNITS_PRODUCT,
    RK_UNITS_QUOTIENT,
    RK_UNITS_ROOT,
} RkUnitRule;

typedef enum { RK_OPERANDS_ANY, RK_OPERANDS_INTEGERS, RK_OPERANDS_REALS } RkOperandRule;

// clang-format off
#define RK_OPERATORS(ARITHMETIC, REAL, COMPARISON, BITWISE, COMPOSED)                                                \
    COMPOSED(NEGATE,          "-",  PREFIX,   SUM,       ANY,      negate)                                           \
    COMPOSED(NOT,             "!",  PREFIX,   NONE,      ANY,      logical_not)                                      \
    COMPOSED(COMPLEMENT,      "~",  PREFIX,   NONE,      INTEGERS, complement)                                       \
    ARITHMETIC(MULTIPLY,      "*",  PRODUCT,  PRODUCT,   "mul", RK_WRAP(a, *, b),  a * b,      "b",     "a")          \
    ARITHMETIC(DIVIDE,        "/",  PRODUCT,  QUOTIENT,  "div", RK_QUOTIENT(a, b), a / b,      "1 / b", "y / b * -1") \
    ARITHMETIC(REMAINDER,     "%",  PRODUCT,  REMAINDER, "rem", RK_REST(a, b),     fmod(a, b), NULL,    NULL)         \
    ARITHMETIC(ADD,           "+",  SUM,      SUM,       "add", RK_WRAP(a, +, b),  a + b,      "1",     "1")          \
    ARITHMETIC(SUBTRACT,      "-",  SUM,      SUM,       "sub", RK_WRAP(a, -, b),  a - b,      "1",     "-1")         \
    BITWISE(SHIFT_LEFT,       "<<", SHIFT,    "shl",  (uint64_t)b < 64 ? RK_WRAP(a, <<, b) : 0)                      \
    BITWISE(SHIFT_RIGHT,      ">>", SHIFT,    "shr",  a >> ((uint64_t)b < 64 ? b : 63))                              \
    COMPARISON(LESS,          "<",  ORDER,    "lt",   a < b)                                                         \
    COMPARISON(LESS_EQUAL,    "<=", ORDER,    "le",   a <= b)                                                        \
    COMPARISON(GREATER,       ">",  ORDER,    "gt",   a > b)                                                         \
    COMPARISON(GREATER_EQUAL, ">=", ORDER,    "ge",   a >= b)                                                        \
    COMPARISON(EQUAL,         "==", EQUALITY, "eq",   a == b)                                                        \
    COMPARISON(NOT_EQUAL,     "!=", EQUALITY, "ne",   a != b)                                                        \
    COMPOSED(MATCH,           "=~", EQUALITY, NONE,      ANY,      NULL) /* of texts, and so in compile.c */         \
    COMPOSED(NOT_MATCH,       "!~", EQUALITY, NONE,      ANY,      NULL)                                             \
    BITWISE(BIT_AND,          "&",  BIT_AND,  "band", a & b)                                                         \
    BITWISE(BIT_XOR,          "^",  BIT_XOR,  "bxor", a ^ b)                                                         \
    BITWISE(BIT_OR,           "|",  BIT_OR,   "bor",  a | b)                                                         \
    COMPOSED(AND,             "&&", AND,      NONE,      ANY,      logical_and)                                      \
    COMPOSED(OR,              "||", OR,       NONE,      ANY,      logical_or)                                       \
    ARITHMETIC(ABSOLUTE,      "abs",   CALL_1, SHARED, "abs",   a < 0 ? RK_WRAP(0, -, a) : a, fabs(a), "a < 0 ? -1 : 1", NULL) \
    ARITHMETIC(FLOOR,         "floor", CALL_1, SHARED, "floor", a,         floor(a),  "1",      NULL)                \
    ARITHMETIC(MINIMUM,       "min",   CALL_2, SHARED, "min",   MIN(a, b), MIN(a, b), "a <= b", "a > b")             \
    ARITHMETIC(MAXIMUM,       "max",   CALL_2, SHARED, "max",   MAX(a, b), MAX(a, b), "a >= b", "a < b")             \
    REAL(SQUARE_ROOT,         "sqrt",  CALL_1, ROOT,   "sqrt",  sqrt(a),   "0.5 / y", NULL)                          \
    REAL(LOGARITHM,           "log2",  CALL_1, NONE,   "log2",  log2(a),   "1.4426950408889634 / a", NULL)           \
    COMPOSED(OTHERWISE,       "otherwise", CALL_2, SHARED, ANY, otherwise)
// clang-format on
