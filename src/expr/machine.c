// Each instruction is one plain loop over a batch, for the compiler to vectorise.
#include "expr/program.h"

enum { CACHE_LINE_BYTES = 64 };

typedef void Runner(RkMachine *machine, RkInput input, size_t first, size_t count);

struct RkMachine {
    const RkProgram *program;
    Runner *run;
    RkInteger (*storage)[RK_BATCH_ROWS];
    const void **registers; // each points to its storage, or into a column
};

// Kernels are inlined so that each runner compiles them for its own instruction set.
#define KERNEL static inline __attribute__((always_inline)) void

#define RK_KERNEL(opcode, mnemonic, arity, In, Out, result)                                                    \
    KERNEL run_##opcode(Rk##Out *restrict target, const Rk##In *restrict first, const Rk##In *restrict second, \
                        size_t stride, size_t count)                                                           \
    {                                                                                                          \
        _Pragma("GCC unroll 4") for (size_t i = 0; i < count; i++)                                             \
        {                                                                                                      \
            G_GNUC_UNUSED Rk##In a = first[i], b = second[i * stride];                                         \
            target[i] = (result);                                                                              \
        }                                                                                                      \
    }

RK_KERNELS
#undef RK_KERNEL

KERNEL run_constant(RkInteger *restrict target, int64_t value, size_t count)
{
    for (size_t i = 0; i < count; i++)
        target[i] = value;
}

KERNEL run_gather(RkInteger *restrict target, const RkInteger *restrict index, const uint32_t *restrict table,
                  size_t count)
{
    for (size_t i = 0; i < count; i++)
        target[i] = table[index[i]];
}

KERNEL run_push_equal(RkInteger *restrict target, const RkInteger *restrict bits, const RkInteger *restrict value,
                      int64_t wanted, size_t count)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        target[i] = RK_WRAP(bits[i], <<, 1) | (value[i] == wanted);
}

KERNEL run_select(RkInteger *restrict target, const RkTruth *restrict condition, const RkInteger *restrict a,
                  const RkInteger *restrict b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        target[i] = (a[i] & -condition[i]) | (b[i] & (condition[i] - 1));
}

KERNEL run_instruction(RkMachine *machine, const RkVmInstruction *instruction, RkInput input, size_t first,
                       size_t count)
{
    void *target = machine->storage[instruction->target];
    const void *a = machine->registers[instruction->operands[0]];
    const void *b = machine->registers[instruction->operands[1]];
    RkScalar immediate = instruction->immediate;
    machine->registers[instruction->target] = target;
    switch (instruction->opcode) {
    case RK_OP_CONSTANT:
        run_constant(target, immediate.integer, count);
        break;
    case RK_OP_COLUMN:
        machine->registers[instruction->target] = input.columns[immediate.integer] + first;
        break;
    case RK_OP_PRESENT:
    case RK_OP_LATE:
        g_assert_not_reached();
    case RK_OP_GATHER:
        run_gather(target, a, input.tables[immediate.integer], count);
        break;
    case RK_OP_PUSH_EQUAL:
        run_push_equal(target, a, b, immediate.integer, count);
        break;
    case RK_OP_SELECT:
        run_select(target, a, b, machine->registers[instruction->operands[2]], count);
        break;
#define RK_KERNEL(opcode, mnemonic, arity, ...)                          \
    case RK_OP_##opcode:                                                 \
        if ((arity) == 1 || instruction->has_immediate)                  \
            run_##opcode(target, a, (const void *)&immediate, 0, count); \
        else                                                             \
            run_##opcode(target, a, b, 1, count);                        \
        break;
        RK_KERNELS
#undef RK_KERNEL
    }
}

KERNEL run_program(RkMachine *machine, RkInput input, size_t first, size_t count)
{
    const GArray *instructions = machine->program->instructions;
    for (size_t i = 0; i < instructions->len; i++)
        run_instruction(machine, &g_array_index(instructions, RkVmInstruction, i), input, first, count);
}

static void run_baseline(RkMachine *machine, RkInput input, size_t first, size_t count)
{
    run_program(machine, input, first, count);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void run_avx2(RkMachine *machine, RkInput input, size_t first, size_t count)
{
    run_program(machine, input, first, count);
}
#endif

static Runner *fastest_runner(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return run_avx2;
#endif
    return run_baseline;
}

RkMachine *rk_machine_new(const RkProgram *program)
{
    RkMachine *machine = g_new(RkMachine, 1);
    machine->program = program;
    machine->run = fastest_runner();
    machine->storage = g_aligned_alloc(program->register_count, sizeof *machine->storage, CACHE_LINE_BYTES);
    machine->registers = g_new0(const void *, program->register_count);
    return machine;
}

void rk_machine_free(RkMachine *machine)
{
    g_aligned_free(machine->storage);
    g_free(machine->registers);
    g_free(machine);
}

void rk_machine_run(RkMachine *machine, RkInput input, size_t first, size_t count)
{
    g_assert(count <= RK_BATCH_ROWS);
    machine->run(machine, input, first, count);
}

const void *rk_machine_output(const RkMachine *machine, size_t output)
{
    return machine->registers[machine->program->outputs[output]];
}
