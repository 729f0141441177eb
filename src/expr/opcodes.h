// The instruction set. One list makes the opcodes, their names, their kernels and constant folding.
// Every operation is total: whether a result is defined is a value of its own (value.h).
#pragma once

#include "expr/operators.h"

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
#define RK_QUOTIENT(a, b) ((b) == 0 ? 0 : (b) == -1 ? RK_WRAP(0, -, a) : (a) / (b))
#define RK_REST(a, b) ((b) == 0 || (b) == -1 ? 0 : (a) % (b))

// RK_KERNELS calls RK_KERNEL(opcode, mnemonic, arity, operand type, result type, result), which its user defines, for
// the machine's own operations and for those of the language's operators.
// clang-format off
#define RK_KERNELS                                                                                           \
    RK_KERNEL(NOT,        "not",     1, Truth,   Truth,   a ^ 1)                                             \
    RK_KERNEL(TO_REAL,    "real",    1, Integer, Real,    (double)a)                                         \
    RK_KERNEL(TO_INTEGER, "integer", 1, Real,    Integer, fabs(a) < 0x1p63 ? (int64_t)a : 0)                 \
    RK_KERNEL(IS_FINITE,  "finite",  1, Integer, Truth,   (a & INT64_MAX) < INT64_C(0x7ff0000000000000))     \
    RK_KERNEL(AND,        "and",     2, Truth,   Truth,   a & b)                                             \
    RK_KERNEL(OR,         "or",      2, Truth,   Truth,   a | b)                                             \
    RK_KERNEL(PUSH_BIT,   "push",    2, Integer, Integer, RK_WRAP(a, <<, 1) | b)                             \
    RK_OPERATORS(RK_ARITHMETIC_KERNELS, RK_REAL_KERNEL, RK_COMPARISON_KERNELS, RK_BITWISE_KERNEL, RK_NO_KERNEL)

#define RK_ARITHMETIC_KERNELS(kind, spelling, form, units, mnemonic, integer, real, ...) \
    RK_KERNEL(kind, mnemonic, RK_ARITY(form), Integer, Integer, integer)                 \
    RK_KERNEL(REAL_##kind, mnemonic ".r", RK_ARITY(form), Real, Real, real)
#define RK_REAL_KERNEL(kind, spelling, form, units, mnemonic, real, ...)                 \
    RK_KERNEL(REAL_##kind, mnemonic ".r", RK_ARITY(form), Real, Real, real)
#define RK_COMPARISON_KERNELS(kind, spelling, form, mnemonic, test)                      \
    RK_KERNEL(kind, mnemonic, 2, Integer, Truth, test)                                   \
    RK_KERNEL(REAL_##kind, mnemonic ".r", 2, Real, Truth, test)
#define RK_BITWISE_KERNEL(kind, spelling, form, mnemonic, integer)                       \
    RK_KERNEL(kind, mnemonic, RK_ARITY(form), Integer, Integer, integer)
#define RK_NO_KERNEL(...)
// clang-format on

typedef enum {
    RK_OP_CONSTANT,
    RK_OP_COLUMN,     // the input column whose number is the immediate
    RK_OP_PRESENT,    // whether the input has that column; a constant by the time the program runs
    RK_OP_LATE,       // a real constant that is not known yet, named by the immediate; replaced before a run
    RK_OP_GATHER,     // table[a], of the table whose number is the immediate
    RK_OP_PUSH_EQUAL, // a << 1 | (b == immediate): a PUSH_BIT of an EQUAL, in one pass
    RK_OP_SELECT,     // a ? b : c
#define RK_KERNEL(opcode, ...) RK_OP_##opcode,
    RK_KERNELS
#undef RK_KERNEL
} RkOpcode;
