#include "metrics/query/values.h"

#include "metrics/query/row_formulas.h"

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
    enum { GROWTH = 256 };
    GArray *ranges = sets->ranges[flavor];
    if (sets->range_counts[flavor] == ranges->len)
        g_array_set_size(ranges, ranges->len + GROWTH);
    if (start < end)
        g_array_index(ranges, RkStackRange, sets->range_counts[flavor]++) = (RkStackRange){row, start, end};
}

static RkRowRanges rows_of(const RkRowSets *sets, RkFlavor flavor)
{
    const GArray *ranges = sets->ranges[flavor];
    return (RkRowRanges){sets->position, (const RkStackRange *)ranges->data, sets->range_counts[flavor],
                         sets->row_count + 1};
}

typedef struct {
    const RkRowSets *sets;
    const RkFunction *functions;
} Statics;

static double static_value(const void *data, size_t row, size_t column)
{
    const Statics *statics = data;
    const RkRowSets *sets = statics->sets;
    if (row == sets->row_count || (!sets->are_functions && !sets->functions))
        return NAN;
    size_t function = sets->functions ? sets->functions[row] : row;
    return function == RK_NO_ROW ? NAN : rk_static_value(&statics->functions[function], column);
}

static void take_cells(void *data, size_t output, size_t first, size_t count, const RkReal *results)
{
    RkValues *values = data;
    for (size_t i = 0; i < count; i++)
        values->cells[output * values->row_count + first + i] = results[i] + 0.0; // never -0
}

static void evaluate_formulas(const RkScanResult *scanned, const RkRowSets *sets, const RkRef *outputs,
                              size_t output_count, RkValues *values)
{
    const RkMetrics *metrics = scanned->metrics;
    g_autofree double *percents = g_new(double, scanned->accumulators->len);
    for (size_t i = 0; i < scanned->accumulators->len; i++)
        percents[i] = ((const RkAggregate *)metrics->aggregates->pdata[i])->percent;
    RkStackRange everything = {0, 0, scanned->stack_count};
    Statics statics = {sets, rk_catalog_functions(rk_dataset_catalog(metrics->dataset), NULL)};
    RkRowInputs inputs = {
        values->row_count,
        (RkAccumulator *const *)scanned->accumulators->pdata,
        percents,
        {rows_of(sets, RK_EXCLUSIVE), rows_of(sets, RK_INCLUSIVE), {sets->position, &everything, 1, 1}},
        static_value,
        &statics};
    g_autoptr(RkRowFormulas) formulas =
        rk_row_formulas_new(scanned->formulas, outputs, output_count, scanned->accumulators->len);
    rk_row_formulas_run(formulas, &inputs, take_cells, values);
}

static bool *find_rows_with_packets(const RkScanResult *scanned, const RkRowSets *sets)
{
    g_autofree uint32_t *before = rk_scan_result_count_seen(scanned, sets->position);
    RkRowRanges rows = rows_of(sets, RK_INCLUSIVE);
    bool *has_packets = g_new0(bool, rows.row_count);
    for (const RkStackRange *range = rows.ranges; range < rows.ranges + rows.range_count; range++)
        has_packets[range->row] |= before[range->end] > before[range->start];
    return has_packets;
}

RkValues *rk_values_new(const RkScanResult *scanned, RkRowSets *sets, const RkMetric *const *metrics, size_t count)
{
    for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++)
        rk_row_sets_add(sets, flavor, sets->row_count, 0, scanned->stack_count);
    size_t flavor_count = sets->is_inclusive_only ? 1 : RK_FLAVORS, output_count = count * flavor_count;
    g_autofree RkRef *outputs = g_new0(RkRef, output_count);
    for (size_t i = 0; i < output_count; i++) {
        RkFlavor flavor = sets->is_inclusive_only ? RK_INCLUSIVE : i % RK_FLAVORS;
        outputs[i] = rk_metric_output(scanned->formulas, metrics[i / flavor_count], flavor);
    }

    RkValues *values = g_new(RkValues, 1);
    size_t cell_count = output_count * (sets->row_count + 1);
    *values = (RkValues){.row_count = sets->row_count + 1,
                         .flavor_count = flavor_count,
                         .cells = g_new(double, cell_count),
                         .has_packets = find_rows_with_packets(scanned, sets),
                         .warnings = g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; i < scanned->warnings->len; i++)
        g_ptr_array_add(values->warnings, g_strdup(scanned->warnings->pdata[i]));
    g_ptr_array_add(values->warnings, NULL);
    evaluate_formulas(scanned, sets, outputs, output_count, values);
    return values;
}

double *rk_values_totals(const RkScanResult *scanned, const RkRef *outputs, size_t count)
{
    g_autofree uint32_t *position = g_new(uint32_t, scanned->stack_count);
    for (size_t stack = 0; stack < scanned->stack_count; stack++)
        position[stack] = stack;
    g_autoptr(RkRowSets) sets = rk_row_sets_new(position);
    RkValues totals = {.row_count = 1, .cells = g_new0(double, count)};
    evaluate_formulas(scanned, sets, outputs, count, &totals);
    return totals.cells;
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

bool rk_values_agree(const RkValues *a, size_t row_a, const RkValues *b, size_t row_b, size_t key_count)
{
    return memcmp(rk_key_set_tuple(a->groups, row_a) + 1, rk_key_set_tuple(b->groups, row_b) + 1,
                  key_count * sizeof(int64_t)) == 0;
}
