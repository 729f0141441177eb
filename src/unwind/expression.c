#include "unwind/expression.h"

#include <dwarf.h>

enum { STACK_DEPTH = 16 };

// Each takes `a`, and `b` from the top of the stack.
#define BINARY_OPERATIONS(X)           \
    X(DW_OP_plus, (a + b))             \
    X(DW_OP_minus, (a - b))            \
    X(DW_OP_mul, (a * b))              \
    X(DW_OP_and, (a & b))              \
    X(DW_OP_or, (a | b))               \
    X(DW_OP_xor, (a ^ b))              \
    X(DW_OP_shl, b < 64 ? a << b : 0)  \
    X(DW_OP_shr, b < 64 ? a >> b : 0)  \
    X(DW_OP_eq, a == b)                \
    X(DW_OP_ne, a != b)                \
    X(DW_OP_lt, (int64_t)(a - b) < 0)  \
    X(DW_OP_le, (int64_t)(a - b) <= 0) \
    X(DW_OP_gt, (int64_t)(a - b) > 0)  \
    X(DW_OP_ge, (int64_t)(a - b) >= 0)

typedef struct {
    RkAddressSpace *space;
    const RkRegisters *registers;
    RkBytes code;
    uint64_t stack[STACK_DEPTH];
    size_t depth;
} Evaluator;

static bool push(Evaluator *state, uint64_t value)
{
    if (state->depth == STACK_DEPTH)
        return false;
    state->stack[state->depth++] = value;
    return true;
}

static bool push_register(Evaluator *state, uint64_t number)
{
    return rk_register_known(state->registers, number) &&
           push(state, state->registers->value[number] + rk_bytes_sleb(&state->code));
}

static bool run_binary(Evaluator *state, uint8_t opcode)
{
    if (state->depth < 2)
        return false;
    uint64_t b = state->stack[--state->depth];
    uint64_t a = state->stack[--state->depth];
    switch (opcode) {
#define CASE(name, value) \
    case name:            \
        return push(state, value);
        BINARY_OPERATIONS(CASE)
#undef CASE
    case DW_OP_swap:
        return push(state, b) && push(state, a);
    case DW_OP_over:
        return push(state, a) && push(state, b) && push(state, a);
    default:
        return false;
    }
}

static bool run_on_stack(Evaluator *state, uint8_t opcode)
{
    if (state->depth == 0)
        return false;
    uint64_t *top = &state->stack[state->depth - 1];
    switch (opcode) {
    case DW_OP_deref:
        return rk_space_read(state->space, *top, top);
    case DW_OP_plus_uconst:
        *top += rk_bytes_uleb(&state->code);
        return true;
    case DW_OP_dup:
        return push(state, *top);
    case DW_OP_drop:
        state->depth--;
        return true;
    default:
        return run_binary(state, opcode);
    }
}

static bool run_operation(Evaluator *state)
{
    RkBytes *code = &state->code;
    uint8_t opcode = rk_bytes_unsigned(code, 1);
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return push(state, opcode - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_const8s: { // unsigned then signed, for 1, 2, 4 and 8 bytes
        unsigned index = opcode - DW_OP_const1u, size = 1U << index / 2;
        return push(state, index % 2 ? (uint64_t)rk_bytes_signed(code, size) : rk_bytes_unsigned(code, size));
    }
    case DW_OP_constu:
        return push(state, rk_bytes_uleb(code));
    case DW_OP_consts:
        return push(state, rk_bytes_sleb(code));
    case DW_OP_breg0 ... DW_OP_breg31:
        return push_register(state, opcode - DW_OP_breg0);
    case DW_OP_bregx:
        return push_register(state, rk_bytes_uleb(code));
    case DW_OP_nop:
        return true;
    default:
        return run_on_stack(state, opcode);
    }
}

bool rk_expression_evaluate(RkAddressSpace *space, const RkImage *image, uint64_t address, const RkRegisters *registers,
                            const uint64_t *cfa, uint64_t *result)
{
    RkBytes block = rk_image_bytes(image, address);
    Evaluator state = {.space = space, .registers = registers, .code = rk_bytes_take(&block, rk_bytes_uleb(&block))};
    if (cfa)
        push(&state, *cfa);
    while (rk_bytes_remain(&state.code))
        if (!run_operation(&state))
            return false;
    if (state.code.failed || state.depth == 0)
        return false;
    *result = state.stack[state.depth - 1];
    return true;
}
