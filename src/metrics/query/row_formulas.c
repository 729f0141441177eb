#include "metrics/query/row_formulas.h"

struct RkRowFormulas {
    RkProgram *program;
    size_t column_count;
    bool *is_read; // by column
};

RkRowFormulas *rk_row_formulas_new(RkGraph *graph, const RkRef *outputs, size_t output_count, size_t aggregate_count)
{
    size_t column_count = RK_COLUMN_AGGREGATES + aggregate_count * RK_READINGS;
    RkRowFormulas *formulas = g_new(RkRowFormulas, 1);
    *formulas =
        (RkRowFormulas){rk_program_new(graph, outputs, output_count, NULL), column_count, g_new0(bool, column_count)};
    rk_graph_mark_inputs(graph, outputs, output_count, formulas->is_read, NULL);
    return formulas;
}

void rk_row_formulas_free(RkRowFormulas *formulas)
{
    rk_program_free(formulas->program);
    g_free(formulas->is_read);
    g_free(formulas);
}

static double *make_column(const RkRowInputs *inputs, size_t number)
{
    double *column = g_new(double, inputs->row_count);
    if (number < RK_COLUMN_AGGREGATES) {
        for (size_t row = 0; row < inputs->row_count; row++)
            column[row] = inputs->static_value(inputs->data, row, number);
        return column;
    }
    size_t aggregate = (number - RK_COLUMN_AGGREGATES) / RK_READINGS;
    RkRowRanges rows = inputs->rows[(number - RK_COLUMN_AGGREGATES) % RK_READINGS];
    const RkAccumulator *accumulator = inputs->accumulators[aggregate];
    if (accumulator)
        rk_accumulator_roll_up(accumulator, rows, inputs->percents[aggregate], column);
    for (size_t row = accumulator ? rows.row_count : 0; row < inputs->row_count; row++)
        column[row] = accumulator ? column[0] : NAN;
    return column;
}

void rk_row_formulas_run(const RkRowFormulas *formulas, const RkRowInputs *inputs, RkTakeValues take, void *data)
{
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < formulas->column_count; i++)
        g_ptr_array_add(columns, formulas->is_read[i] ? make_column(inputs, i) : NULL);
    g_autoptr(RkMachine) machine = rk_machine_new(formulas->program);
    for (size_t first = 0; first < inputs->row_count; first += RK_BATCH_ROWS) {
        size_t count = MIN(inputs->row_count - first, RK_BATCH_ROWS);
        rk_machine_run(machine, (RkInput){(const RkInteger *const *)columns->pdata, NULL}, first, count);
        for (size_t output = 0; output < formulas->program->output_count; output++)
            take(data, output, first, count, rk_machine_output(machine, output));
    }
}
