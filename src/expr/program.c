// From a graph to bytecode: dead code goes, and registers are allocated.
#include "expr/program.h"
#include "base/idioms.h"

#include <inttypes.h>

// Sums by thread state or by kind of call spend most of their instructions on this pair.
static RkOperation fuse(const RkGraph *graph, RkOperation operation)
{
    const RkOperation *test = rk_graph_operation(graph, operation.operands[1]);
    if (operation.opcode != RK_OP_PUSH_BIT || operation.operands[0] == RK_FALSE || test->opcode != RK_OP_EQUAL ||
        !rk_graph_is_constant(graph, test->operands[1]))
        return operation;
    return (RkOperation){RK_OP_PUSH_EQUAL,
                         RK_TYPE_Integer,
                         {operation.operands[0], test->operands[0]},
                         rk_graph_operation(graph, test->operands[1])->immediate};
}

// Copies what `outputs` need, less what the bounds have settled, and points `outputs` at the copies.
static RkGraph *specialise(const RkGraph *graph, RkRef *outputs, size_t count, const RkBounds *bounds)
{
    RkGraph *copy = rk_graph_new();
    g_autofree RkRef *copies = g_new0(RkRef, rk_graph_size(graph));
    g_autoptr(GArray) order = rk_graph_schedule(graph, outputs, count);
    for (size_t i = 0; i < order->len; i++) {
        RkRef ref = g_array_index(order, RkRef, i);
        RkOperation operation = *rk_graph_operation(graph, ref);
        for (size_t j = 0; j < G_N_ELEMENTS(operation.operands); j++)
            operation.operands[j] = copies[operation.operands[j]];
        if (bounds && rk_bounds_fix(graph, bounds, ref))
            copies[ref] = rk_graph_integer(copy, bounds[ref].low.integer);
        else
            copies[ref] = operation.opcode == RK_OP_PRESENT ? RK_TRUE : rk_graph_add(copy, fuse(copy, operation));
    }
    for (size_t i = 0; i < count; i++)
        outputs[i] = copies[outputs[i]];
    return copy;
}

typedef struct {
    const RkGraph *graph;
    RkProgram *program;
    uint32_t *readers;   // for each node, how many are still to come
    uint32_t *registers; // for each node
    GArray *free_registers;
} Assembler;

// How many of the operands need a register.
static int register_operands(const RkGraph *graph, const RkOperation *operation)
{
    int arity = rk_opcode_info(operation->opcode)->arity;
    return arity == 2 && rk_graph_is_constant(graph, operation->operands[1]) ? 1 : arity;
}

static uint32_t take_register(Assembler *assembler)
{
    GArray *spare = assembler->free_registers;
    if (spare->len == 0)
        return assembler->program->register_count++;
    uint32_t taken = g_array_index(spare, uint32_t, spare->len - 1);
    g_array_set_size(spare, spare->len - 1);
    return taken;
}

static void emit(Assembler *assembler, RkRef ref)
{
    const RkOperation *operation = rk_graph_operation(assembler->graph, ref);
    RkVmInstruction instruction = {
        .opcode = operation->opcode, .type = operation->type, .immediate = operation->immediate};
    instruction.target = assembler->registers[ref] = take_register(assembler);
    int count = register_operands(assembler->graph, operation);
    for (int i = 0; i < count; i++) {
        RkRef operand = operation->operands[i];
        instruction.operands[i] = assembler->registers[operand];
        if (--assembler->readers[operand] == 0)
            g_array_append_val(assembler->free_registers, instruction.operands[i]);
    }
    if (count < rk_opcode_info(operation->opcode)->arity) {
        instruction.has_immediate = true;
        instruction.immediate = rk_graph_operation(assembler->graph, operation->operands[1])->immediate;
    }
    g_array_append_val(assembler->program->instructions, instruction);
}

RkProgram *rk_program_new(const RkGraph *general, const RkRef *outputs, size_t count, const RkBounds *bounds)
{
    g_autofree RkRef *results = g_memdup2(outputs, count * sizeof *outputs);
    g_autoptr(RkGraph) graph = specialise(general, results, count, bounds);
    g_autoptr(GArray) order = rk_graph_schedule(graph, results, count);

    g_autofree uint32_t *readers = g_new0(uint32_t, rk_graph_size(graph));
    for (size_t i = 0; i < count; i++)
        readers[results[i]]++;
    for (size_t i = 0; i < order->len; i++) {
        const RkOperation *operation = rk_graph_operation(graph, g_array_index(order, RkRef, i));
        for (int j = 0; j < register_operands(graph, operation); j++)
            readers[operation->operands[j]]++;
    }

    RkProgram *program = RK_NEW(
        (RkProgram){g_array_new(FALSE, FALSE, sizeof(RkVmInstruction)), g_new(uint32_t, count), .output_count = count});
    g_autofree uint32_t *registers = g_new0(uint32_t, rk_graph_size(graph));
    g_autoptr(GArray) free_registers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Assembler assembler = {graph, program, readers, registers, free_registers};
    for (size_t i = 0; i < order->len; i++)
        if (readers[g_array_index(order, RkRef, i)])
            emit(&assembler, g_array_index(order, RkRef, i));
    for (size_t i = 0; i < count; i++)
        program->outputs[i] = registers[results[i]];
    return program;
}

void rk_program_free(RkProgram *program)
{
    g_array_unref(program->instructions);
    g_free(program->outputs);
    g_free(program);
}

static void print_immediate(const RkVmInstruction *instruction, GString *text)
{
    if (instruction->type == RK_TYPE_Real || rk_opcode_info(instruction->opcode)->takes_reals)
        g_string_append_printf(text, "%.15g", instruction->immediate.real);
    else
        g_string_append_printf(text, "%" PRId64, instruction->immediate.integer);
}

void rk_program_print(const RkProgram *program, const char *const *columns, const char *const *tables, GString *text)
{
    RK_EACH (const RkVmInstruction, instruction, program->instructions) {
        const RkOpcodeInfo *info = rk_opcode_info(instruction->opcode);
        g_string_append_printf(text, "  r%-2u = %-7s ", instruction->target, info->mnemonic);
        for (int j = 0; j < info->arity - instruction->has_immediate; j++)
            g_string_append_printf(text, "%sr%u", j ? ", " : "", instruction->operands[j]);
        bool ends_in_number = instruction->has_immediate || instruction->opcode == RK_OP_PUSH_EQUAL;
        if (ends_in_number)
            g_string_append(text, ", ");
        if (ends_in_number || instruction->opcode == RK_OP_CONSTANT)
            print_immediate(instruction, text);
        else if (instruction->opcode == RK_OP_COLUMN)
            g_string_append(text, columns[instruction->immediate.integer]);
        else if (instruction->opcode == RK_OP_LATE)
            g_string_append(text, "from an earlier pass");
        else if (instruction->opcode == RK_OP_GATHER)
            g_string_append_printf(text, ", [%s]", tables[instruction->immediate.integer]);
        g_string_append_c(text, '\n');
    }
}
