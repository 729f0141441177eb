#include "metrics/scan/chunk_program.h"

static size_t count_columns(const RkScan *scan)
{
    return rk_piece_column(scan->dataset) + 1;
}

RkChunkProgram *rk_chunk_program_new(const RkScan *scan)
{
    const RkPlan *plan = scan->plan;
    g_autoptr(GArray) roots = g_array_append_vals(g_array_copy(plan->outputs), &plan->selector, 1);
    RkChunkProgram *program = g_new(RkChunkProgram, 1);
    *program = (RkChunkProgram){.column_bounds = g_new0(RkBounds, count_columns(scan)),
                                .missing = g_new0(bool, count_columns(scan)),
                                .bounds = g_new0(RkBounds, rk_graph_size(plan->graph)),
                                .outputs = g_new0(RkRef, plan->outputs->len),
                                .is_read = g_new0(bool, count_columns(scan)),
                                .scan = scan,
                                .schedule = rk_graph_schedule(plan->graph, (RkRef *)roots->data, roots->len),
                                .compiled_bounds = g_new0(RkBounds, rk_graph_size(plan->graph))};
    return program;
}

static void drop_machines(RkChunkProgram *program)
{
    g_clear_pointer(&program->machine, rk_machine_free);
    g_clear_pointer(&program->program, rk_program_free);
    g_clear_pointer(&program->selector_machine, rk_machine_free);
    g_clear_pointer(&program->selector, rk_program_free);
}

void rk_chunk_program_free(RkChunkProgram *program)
{
    drop_machines(program);
    g_free(program->column_bounds);
    g_free(program->missing);
    g_free(program->bounds);
    g_free(program->outputs);
    g_free(program->is_read);
    g_array_unref(program->schedule);
    g_free(program->compiled_bounds);
    g_free(program);
}

bool rk_chunk_program_bound(RkChunkProgram *program)
{
    const RkScan *scan = program->scan;
    const RkPlan *plan = scan->plan;
    rk_graph_bound(plan->graph, program->schedule,
                   (RkInputBounds){program->column_bounds, program->missing, scan->tables}, program->bounds);
    bool only_finds_groups = scan->keys && plan->aggregates->len == 0;
    return program->bounds[plan->selector].high.integer != 0 &&
           !(only_finds_groups && rk_groups_are_found(scan->keys, plan, program->bounds));
}

static bool still_fits(const RkChunkProgram *program)
{
    const RkGraph *graph = program->scan->plan->graph;
    const RkBounds *now = program->bounds, *then = program->compiled_bounds;
    for (size_t i = 0; i < program->schedule->len; i++) {
        RkRef node = g_array_index(program->schedule, RkRef, i);
        bool is_fixed = rk_bounds_fix(graph, now, node);
        if (is_fixed != rk_bounds_fix(graph, then, node) ||
            (is_fixed && now[node].low.integer != then[node].low.integer))
            return false;
    }
    return true;
}

static RkMachine *start_machine(const RkProgram *program, bool *is_read)
{
    for (size_t i = 0; i < program->instructions->len; i++) {
        const RkVmInstruction *instruction = &g_array_index(program->instructions, RkVmInstruction, i);
        if (instruction->opcode == RK_OP_COLUMN)
            is_read[instruction->immediate.integer] = true;
    }
    return rk_machine_new(program);
}

void rk_chunk_program_compile(RkChunkProgram *program)
{
    if (program->machine && still_fits(program))
        return;
    const RkPlan *plan = program->scan->plan;
    drop_machines(program);
    memcpy(program->compiled_bounds, program->bounds, rk_graph_size(plan->graph) * sizeof *program->bounds);
    memset(program->is_read, false, count_columns(program->scan));
    rk_plan_prune_outputs(plan, program->bounds, program->outputs);
    program->program = rk_program_new(plan->graph, program->outputs, plan->outputs->len, program->bounds);
    program->machine = start_machine(program->program, program->is_read);
    if (plan->drops_the_rest && !rk_bounds_fix(plan->graph, program->bounds, plan->selector)) {
        program->selector = rk_program_new(plan->graph, &plan->selector, 1, program->bounds);
        program->selector_machine = start_machine(program->selector, program->is_read);
    }
}
