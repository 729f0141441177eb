#include "metrics/values.h"

#include "expr/program.h"
#include "metrics/binding.h"

RkRowSets *rk_row_sets_new(const uint32_t *position)
{
    RkRowSets *sets = g_new0(RkRowSets, 1);
    sets->position = position;
    for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++)
        sets->ranges[flavor] = g_array_new(FALSE, FALSE, sizeof(RkStackRange));
    return sets;
}

void rk_row_sets_free(RkRowSets *sets)
{
    for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++)
        g_array_unref(sets->ranges[flavor]);
    g_free(sets);
}

void rk_row_sets_add(RkRowSets *sets, RkFlavor flavor, size_t row, size_t start, size_t end)
{
    RkStackRange range = {row, start, end};
    if (start < end)
        g_array_append_val(sets->ranges[flavor], range);
}

static RkRows rows_of(const RkRowSets *sets, RkFlavor flavor)
{
    const GArray *ranges = sets->ranges[flavor];
    return (RkRows){sets->position, (const RkStackRange *)ranges->data, ranges->len, sets->row_count + 1};
}

static double *filled_column(size_t row_count, double value)
{
    double *column = g_new(double, row_count);
    for (size_t i = 0; i < row_count; i++)
        column[i] = value;
    return column;
}

static double *static_column(const RkTallied *tallied, const RkRowSets *sets, size_t number)
{
    const RkFunction *functions = rk_catalog_functions(rk_dataset_catalog(tallied->metrics->dataset), NULL);
    double *column = filled_column(sets->row_count + 1, NAN);
    for (size_t row = 0; (sets->are_functions || sets->functions) && row < sets->row_count; row++) {
        size_t function = sets->functions ? sets->functions[row] : row;
        if (function == RK_NO_ROW)
            continue;
        uint64_t value = number == RK_COLUMN_SIZE ? functions[function].size : functions[function].address;
        column[row] = value ? (double)value : NAN;
    }
    return column;
}

static double *make_column(const RkTallied *tallied, const RkRowSets *sets, size_t number)
{
    if (number < RK_COLUMN_AGGREGATES)
        return static_column(tallied, sets, number);
    size_t index = (number - RK_COLUMN_AGGREGATES) / RK_READINGS, row_count = sets->row_count + 1;
    RkReading reading = (number - RK_COLUMN_AGGREGATES) % RK_READINGS;
    const RkAggregate *aggregate = g_ptr_array_index(tallied->metrics->aggregates, index);
    const RkTally *tally = g_ptr_array_index(tallied->tallies, index);
    if (!tally)
        return filled_column(row_count, NAN);
    if (reading == RK_READ_OVERALL) {
        double total = NAN;
        RkStackRange everything = {0, 0, tallied->stack_count};
        rk_tally_roll_up(tally, (RkRows){sets->position, &everything, 1, 1}, aggregate->percent, &total);
        return filled_column(row_count, total);
    }
    double *column = g_new(double, row_count);
    rk_tally_roll_up(tally, rows_of(sets, (RkFlavor)reading), aggregate->percent, column);
    return column;
}

static void evaluate_formulas(const RkTallied *tallied, const RkRowSets *sets, const RkRef *outputs,
                              size_t output_count, double *cells)
{
    size_t column_count = RK_COLUMN_AGGREGATES + tallied->tallies->len * RK_READINGS, row_count = sets->row_count + 1;
    g_autofree bool *needed = g_new0(bool, column_count);
    rk_graph_mark_inputs(tallied->metrics->formulas, outputs, output_count, needed, NULL);
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < column_count; i++)
        g_ptr_array_add(columns, needed[i] ? make_column(tallied, sets, i) : NULL);

    g_autoptr(RkProgram) program = rk_program_new(tallied->metrics->formulas, outputs, output_count, NULL);
    g_autoptr(RkMachine) machine = rk_machine_new(program);
    for (size_t first = 0; first < row_count; first += RK_BATCH_ROWS) {
        size_t count = MIN(row_count - first, RK_BATCH_ROWS);
        rk_machine_run(machine, (RkInput){(const RkInteger *const *)columns->pdata, NULL}, first, count);
        for (size_t output = 0; output < output_count; output++) {
            const RkReal *results = rk_machine_output(machine, output);
            for (size_t i = 0; i < count; i++)
                cells[output * row_count + first + i] = results[i] + 0.0; // never -0
        }
    }
}

static bool *find_rows_with_packets(const RkTallied *tallied, const RkRowSets *sets)
{
    g_autofree uint32_t *before = rk_tallied_count_seen(tallied, sets->position);
    RkRows rows = rows_of(sets, RK_INCLUSIVE);
    bool *has_packets = g_new0(bool, rows.row_count);
    for (const RkStackRange *range = rows.ranges; range < rows.ranges + rows.range_count; range++)
        has_packets[range->row] |= before[range->end] > before[range->start];
    return has_packets;
}

RkValues *rk_values_new(const RkTallied *tallied, RkRowSets *sets, const RkMetric *const *metrics, size_t count)
{
    for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++)
        rk_row_sets_add(sets, flavor, sets->row_count, 0, tallied->stack_count);
    size_t flavor_count = sets->is_inclusive_only ? 1 : RK_FLAVORS, output_count = count * flavor_count;
    g_autofree RkRef *outputs = g_new0(RkRef, output_count);
    for (size_t i = 0; i < output_count; i++) {
        RkFlavor flavor = sets->is_inclusive_only ? RK_INCLUSIVE : i % RK_FLAVORS;
        outputs[i] = rk_metric_output(tallied->metrics, metrics[i / flavor_count], flavor);
    }

    RkValues *values = g_new(RkValues, 1);
    size_t cell_count = output_count * (sets->row_count + 1);
    *values = (RkValues){.row_count = sets->row_count + 1,
                         .flavor_count = flavor_count,
                         .cells = g_new(double, cell_count),
                         .has_packets = find_rows_with_packets(tallied, sets),
                         .warnings = g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; i < tallied->warnings->len; i++)
        g_ptr_array_add(values->warnings, g_strdup(tallied->warnings->pdata[i]));
    g_ptr_array_add(values->warnings, NULL);
    evaluate_formulas(tallied, sets, outputs, output_count, values->cells);
    return values;
}

void rk_values_free(RkValues *values)
{
    g_clear_pointer(&values->groups, rk_key_set_free);
    g_free(values->cells);
    g_free(values->has_packets);
    g_ptr_array_unref(values->warnings);
    g_free(values);
}

double rk_values_get(const RkValues *values, size_t row, size_t metric, RkFlavor flavor)
{
    size_t column = metric * values->flavor_count + MIN(flavor, values->flavor_count - 1);
    return values->cells[column * values->row_count + MIN(row, values->row_count - 1)];
}

bool rk_values_has_packets(const RkValues *values, size_t row)
{
    return values->has_packets[MIN(row, values->row_count - 1)];
}

const char *const *rk_values_warnings(const RkValues *values)
{
    return (const char *const *)values->warnings->pdata;
}

size_t rk_values_row_count(const RkValues *values)
{
    return values->row_count - 1;
}

int64_t rk_values_key(const RkValues *values, size_t row, size_t key)
{
    return rk_key_set_tuple(values->groups, row)[key + 1];
}

bool rk_values_has_key(const RkValues *values, size_t row, size_t key)
{
    return !(rk_key_set_tuple(values->groups, row)[0] >> (values->key_count - 1 - key) & 1);
}
