// A query's steps: tally the packets by stack, roll the tallies up to functions, then work out the formulas.
#include "expr/program.h"
#include "metrics/binding.h"
#include "metrics/filter.h"
#include "metrics/scan.h"

struct RkValues {
    size_t row_count; // the last is the total
    double *cells;    // by metric, then flavor, then row
    bool *has_packets;
    GPtrArray *warnings;
};

typedef struct {
    RkMetrics *metrics;
    const RkQuery *query;
    const RkCallTree *tree;
    RkValues *values;
    GPtrArray *tables;  // their entries, by number; NULL until needed
    GPtrArray *columns; // of the formulas, by number; NULL unless needed
    bool *seen;         // for each stack
} Run;

static double *new_column(Run *run, size_t number)
{
    return run->columns->pdata[number] = g_new(double, run->values->row_count);
}

static void add_static_columns(Run *run)
{
    size_t count;
    const RkFunction *functions = rk_catalog_functions(run->tree->catalog, &count);
    double *sizes = new_column(run, RK_COLUMN_SIZE), *addresses = new_column(run, RK_COLUMN_ADDRESS);
    for (size_t i = 0; i < run->values->row_count; i++) {
        sizes[i] = i < count && functions[i].size ? (double)functions[i].size : NAN;
        addresses[i] = i < count && functions[i].address ? (double)functions[i].address : NAN;
    }
}

static void add_aggregate_columns(Run *run, const RkAggregate *aggregate, RkTally *tally)
{
    size_t first = RK_COLUMN_AGGREGATES + rk_aggregate_number(run->metrics, aggregate) * RK_READINGS;
    RkRows rows = {new_column(run, first + RK_READ_EXCLUSIVE), new_column(run, first + RK_READ_INCLUSIVE)};
    rk_tally_roll_up(tally, run->tree, aggregate->percent, rows);
    double *overall = new_column(run, first + RK_READ_OVERALL);
    for (size_t i = 0; i < run->values->row_count; i++)
        overall[i] = rows.inclusive[run->tree->function_count];
}

// Fills the tables that the plan gathers, and marks the columns that it reads.
static bool prepare_inputs(Run *run, const RkPlan *plan, bool *columns, GError **error)
{
    const GPtrArray *tables = run->metrics->packets->tables;
    g_autofree bool *needed = g_new0(bool, tables->len);
    rk_graph_mark_inputs(plan->graph, (RkRef *)plan->outputs->data, plan->outputs->len, columns, needed);
    g_ptr_array_set_size(run->tables, (int)tables->len);
    for (size_t i = 0; i < tables->len; i++) {
        if (needed[i] && !run->tables->pdata[i])
            run->tables->pdata[i] = rk_table_fill(tables->pdata[i], run->tree, run->values->warnings, error);
        if (needed[i] && !run->tables->pdata[i])
            return false;
    }
    return true;
}

static bool scan_packets(Run *run, RkPacketType type, const GPtrArray *aggregates, GError **error)
{
    RkPackets *packets = run->metrics->packets;
    RkRef keep;
    if (!rk_packets_compile_filter(packets, type, run->query->filter ? run->query->filter->statement : NULL, &keep,
                                   error))
        return false;
    g_autoptr(RkPlan) plan = rk_plan_new(packets, type, aggregates, keep);
    if (plan->aggregates->len == 0 && (aggregates->len > 0 || rk_dataset_chunk_count(packets->dataset, type) == 0))
        return true;

    size_t property_count;
    rk_schema_properties(&property_count);
    g_autofree bool *columns = g_new0(bool, property_count);
    if (!prepare_inputs(run, plan, columns, error))
        return false;
    RkScan scan = {.dataset = packets->dataset,
                   .plan = plan,
                   .columns = columns,
                   .tables = (const uint32_t *const *)run->tables->pdata,
                   .stack_count = run->tree->stack_count,
                   .threads = run->query->threads};
    g_autoptr(GPtrArray) tallies = rk_scan_run(&scan, run->seen, error);
    for (size_t i = 0; tallies && i < tallies->len; i++)
        add_aggregate_columns(run, g_ptr_array_index(plan->aggregates, i), g_ptr_array_index(tallies, i));
    return tallies;
}

static void mark_functions(const RkCallTree *tree, bool *seen, bool *has_packets)
{
    for (size_t stack = tree->stack_count - 1; stack > 0; stack--)
        seen[tree->stacks[stack].parent] |= seen[stack];
    for (size_t i = 0; i < tree->entry_count; i++)
        has_packets[tree->entries[i].function] |= seen[tree->entries[i].stack];
    has_packets[tree->function_count] = seen[0];
}

static void evaluate_formulas(Run *run, const RkRef *outputs, size_t output_count)
{
    g_autoptr(RkProgram) program = rk_program_new(run->metrics->formulas, outputs, output_count, NULL);
    g_autoptr(RkMachine) machine = rk_machine_new(program);
    size_t row_count = run->values->row_count;
    for (size_t first = 0; first < row_count; first += RK_BATCH_ROWS) {
        size_t count = MIN(row_count - first, RK_BATCH_ROWS);
        rk_machine_run(machine, (RkInput){(const RkInteger *const *)run->columns->pdata, NULL}, first, count);
        for (size_t output = 0; output < output_count; output++) {
            const RkReal *results = rk_machine_output(machine, output);
            for (size_t i = 0; i < count; i++)
                run->values->cells[output * row_count + first + i] = results[i] + 0.0; // never -0
        }
    }
}

static RkValues *values_new(const RkQuery *query, size_t row_count)
{
    RkValues *values = g_new(RkValues, 1);
    *values = (RkValues){row_count, g_new(double, query->metric_count *RK_FLAVORS *row_count), g_new0(bool, row_count),
                         g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; query->filter && i < query->filter->warnings->len; i++)
        g_ptr_array_add(values->warnings, g_strdup(g_ptr_array_index(query->filter->warnings, i)));
    return values;
}

RkValues *rk_query_functions(RkMetrics *metrics, const RkQuery *query, GError **error)
{
    size_t output_count = query->metric_count * RK_FLAVORS;
    g_autofree RkRef *outputs = g_new0(RkRef, output_count);
    for (size_t i = 0; i < output_count; i++) {
        const RkEntry *entry = (const RkEntry *)query->metrics[i / RK_FLAVORS];
        outputs[i] = rk_value_or_nan(metrics->formulas, entry->values[i % RK_FLAVORS]);
    }
    g_autoptr(GPtrArray) aggregates = rk_metrics_aggregates_of(metrics, outputs, output_count);

    g_autoptr(RkCallTree) tree = rk_call_tree_new(rk_dataset_catalog(metrics->dataset), query->fold_inlined);
    g_autoptr(RkValues) values = values_new(query, tree->function_count + 1);
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) columns = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(columns, (int)(RK_COLUMN_AGGREGATES + metrics->aggregates->len * RK_READINGS));
    g_autofree bool *seen = g_new0(bool, tree->stack_count);
    Run run = {metrics, query, tree, values, tables, columns, seen};
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        if (!scan_packets(&run, type, aggregates, error))
            return NULL;
    }
    mark_functions(tree, seen, values->has_packets);
    add_static_columns(&run);
    evaluate_formulas(&run, outputs, output_count);
    g_ptr_array_add(values->warnings, NULL);
    return g_steal_pointer(&values);
}

void rk_values_free(RkValues *values)
{
    g_free(values->cells);
    g_free(values->has_packets);
    g_ptr_array_unref(values->warnings);
    g_free(values);
}

double rk_values_get(const RkValues *values, size_t row, size_t metric, RkFlavor flavor)
{
    return values->cells[(metric * RK_FLAVORS + flavor) * values->row_count + MIN(row, values->row_count - 1)];
}

bool rk_values_has_packets(const RkValues *values, size_t row)
{
    return values->has_packets[MIN(row, values->row_count - 1)];
}

const char *const *rk_values_warnings(const RkValues *values)
{
    return (const char *const *)values->warnings->pdata;
}
