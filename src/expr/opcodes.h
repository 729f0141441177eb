// The instruction set. One list makes the opcodes, their names, their kernels and constant folding.
// Every operation is total: whether a result is defined is a value of its own (value.h).
#pragma once

#include <math.h>
#include <stdint.h>

// A register holds either; instructions know which.
typedef int64_t __attribute__((may_alias)) RkInteger;
typedef double __attribute__((may_alias)) RkReal;
typedef RkInteger RkTruth; // 0 or 1

typedef union {
    int64_t integer;
    double real;
} RkScalar;

#define RK_WRAP(a, operator, b) ((int64_t)((uint64_t)(a) operator(uint64_t)(b)))

// X(opcode, mnemonic, operand type, result type, result)
// clang-format off
#define RK_UNARY_OPCODES(X)                                                                       \
    X(NOT,        "not",     Truth,   Truth,   a ^ 1)                                             \
    X(TO_REAL,    "real",    Integer, Real,    (double)a)                                         \
    X(TO_INTEGER, "integer", Real,    Integer, fabs(a) < 0x1p63 ? (int64_t)a : 0)                 \
    X(IS_FINITE,  "finite",  Integer, Truth,   (a & INT64_MAX) < INT64_C(0x7ff0000000000000))

#define RK_BINARY_OPCODES(X)                                                                      \
    X(AND,             "and",    Truth,   Truth,   a & b)                                         \
    X(OR,              "or",     Truth,   Truth,   a | b)                                         \
    X(ADD,             "add",    Integer, Integer, RK_WRAP(a, +, b))                              \
    X(SUBTRACT,        "sub",    Integer, Integer, RK_WRAP(a, -, b))                              \
    X(MULTIPLY,        "mul",    Integer, Integer, RK_WRAP(a, *, b))                              \
    X(DIVIDE,          "div",    Integer, Integer, b == 0 ? 0 : b == -1 ? RK_WRAP(0, -, a) : a / b) \
    X(REMAINDER,       "rem",    Integer, Integer, b == 0 || b == -1 ? 0 : a % b)                 \
    X(SHIFT_LEFT,      "shl",    Integer, Integer, (uint64_t)b < 64 ? RK_WRAP(a, <<, b) : 0)      \
    X(SHIFT_RIGHT,     "shr",    Integer, Integer, a >> ((uint64_t)b < 64 ? b : 63))              \
    X(BIT_AND,         "band",   Integer, Integer, a & b)                                         \
    X(BIT_OR,          "bor",    Integer, Integer, a | b)                                         \
    X(BIT_XOR,         "bxor",   Integer, Integer, a ^ b)                                         \
    X(PUSH_BIT,        "push",   Integer, Integer, RK_WRAP(a, <<, 1) | b)                         \
    X(EQUAL,           "eq",     Integer, Truth,   a == b)                                        \
    X(NOT_EQUAL,       "ne",     Integer, Truth,   a != b)                                        \
    X(LESS,            "lt",     Integer, Truth,   a < b)                                         \
    X(LESS_EQUAL,      "le",     Integer, Truth,   a <= b)                                        \
    X(GREATER,         "gt",     Integer, Truth,   a > b)                                         \
    X(GREATER_EQUAL,   "ge",     Integer, Truth,   a >= b)                                        \
    X(REAL_ADD,        "add.r",  Real,    Real,    a + b)                                         \
    X(REAL_SUBTRACT,   "sub.r",  Real,    Real,    a - b)                                         \
    X(REAL_MULTIPLY,   "mul.r",  Real,    Real,    a * b)                                         \
    X(REAL_DIVIDE,     "div.r",  Real,    Real,    a / b)                                         \
    X(REAL_REMAINDER,  "rem.r",  Real,    Real,    fmod(a, b))                                    \
    X(REAL_EQUAL,      "eq.r",   Real,    Truth,   a == b)                                        \
    X(REAL_NOT_EQUAL,  "ne.r",   Real,    Truth,   a != b)                                        \
    X(REAL_LESS,       "lt.r",   Real,    Truth,   a < b)                                         \
    X(REAL_LESS_EQUAL, "le.r",   Real,    Truth,   a <= b)                                        \
    X(REAL_GREATER,    "gt.r",   Real,    Truth,   a > b)                                         \
    X(REAL_GREATER_EQUAL, "ge.r", Real,   Truth,   a >= b)
// clang-format on

typedef enum {
    RK_OP_CONSTANT,
    RK_OP_COLUMN,     // the input column whose number is the immediate
    RK_OP_PRESENT,    // whether the input has that column; a constant by the time the program runs
    RK_OP_GATHER,     // table[a], of the table whose number is the immediate
    RK_OP_PUSH_EQUAL, // a << 1 | (b == immediate): a PUSH_BIT of an EQUAL, in one pass
    RK_OP_SELECT,     // a ? b : c
#define X(opcode, ...) RK_OP_##opcode,
    RK_UNARY_OPCODES(X) RK_BINARY_OPCODES(X)
#undef X
} RkOpcode;
