// Bytecode, and the machine that runs it over a batch of rows at a time.
#pragma once

#include "expr/bounds.h"

// Small enough that the registers in use stay in the first-level cache.
enum { RK_BATCH_ROWS = 512 };

// A register holds one value for each row of a batch. `target` is never one of the operands.
typedef struct {
    RkOpcode opcode;
    RkType type;
    uint32_t target;
    uint32_t operands[3];
    bool has_immediate; // it stands for the second operand of a binary instruction
    RkScalar immediate;
} RkVmInstruction;

// Immutable, so threads may share it.
typedef struct {
    GArray *instructions;
    uint32_t *outputs; // the register of each
    size_t output_count;
    size_t register_count;
} RkProgram;

// Compiles what `outputs` need. `bounds`, by node, are those of all its rows; NULL for any rows that have every column.
RkProgram *rk_program_new(const RkGraph *graph, const RkRef *outputs, size_t count, const RkBounds *bounds);
void rk_program_free(RkProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkProgram, rk_program_free)

// Appends a line for each instruction. Columns and tables are named by number.
void rk_program_print(const RkProgram *program, const char *const *columns, const char *const *tables, GString *text);

// A program's registers. Each thread needs its own. Borrows the program.
typedef struct RkMachine RkMachine;

RkMachine *rk_machine_new(const RkProgram *program);
void rk_machine_free(RkMachine *machine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMachine, rk_machine_free)

// Both are indexed by number. Every index that the program gathers must lie in its table.
typedef struct {
    const RkInteger *const *columns;
    const uint32_t *const *tables;
} RkInput;

// Runs `count` rows, at most RK_BATCH_ROWS, starting at row `first` of the columns.
void rk_machine_run(RkMachine *machine, RkInput input, size_t first, size_t count);

// The values of an output in the last run: RkInteger or RkReal.
const void *rk_machine_output(const RkMachine *machine, size_t output);
