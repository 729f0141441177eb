// A query's steps: tally the packets by stack, roll the tallies up to functions, then work out the formulas.
#include "expr/program.h"
#include "metrics/binding.h"
#include "metrics/filter.h"
#include "metrics/grouping.h"
#include "metrics/scan.h"

struct RkValues {
    size_t row_count; // the last is the total
    double *cells;    // by metric, then flavor, then row
    bool *has_packets;
    GPtrArray *warnings;
    RkKeySet *groups; // NULL if the rows are functions
    size_t key_count;
};

typedef struct {
    RkMetrics *metrics;
    const RkQuery *query;
    RkCallTree *tree;
    RkValues *values;
    RkRef *outputs; // of the formulas: each flavor of each metric
    GPtrArray *aggregates;
    GPtrArray *tables;  // their entries, by number; NULL until needed
    GPtrArray *columns; // of the formulas, by number; NULL unless needed
    bool *seen;         // for each stack

    // Only for groups.
    GArray *keys; // of RkRef
    RkRef where;
    RkCallTree *flat_tree; // NULL until the groups have been found
} Run;

static const RkCallTree *row_tree(const Run *run)
{
    return run->flat_tree ? run->flat_tree : run->tree;
}

static double *new_column(Run *run, size_t number)
{
    return run->columns->pdata[number] = g_new(double, run->values->row_count);
}

static void add_static_columns(Run *run)
{
    size_t count;
    const RkFunction *functions = rk_catalog_functions(run->tree->catalog, &count);
    count = run->flat_tree ? 0 : count;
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
    rk_tally_roll_up(tally, row_tree(run), aggregate->percent, rows);
    double *overall = new_column(run, first + RK_READ_OVERALL);
    for (size_t i = 0; i < run->values->row_count; i++)
        overall[i] = rows.inclusive[row_tree(run)->function_count];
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
    keep = rk_graph_binary(packets->graphs[type], RK_OP_AND, keep, run->where);
    g_autoptr(RkPlan) plan = rk_plan_new(packets, type, aggregates, keep);
    g_array_append_vals(plan->outputs, run->keys->data, run->keys->len);
    bool is_unread = aggregates->len > 0 && !run->flat_tree;
    if (plan->aggregates->len == 0 && (is_unread || rk_dataset_chunk_count(packets->dataset, type) == 0))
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
                   .stack_count = row_tree(run)->stack_count,
                   .threads = run->query->threads,
                   .groups = run->values->groups,
                   .key_count = run->keys->len,
                   .finds_groups = run->values->groups && !run->flat_tree};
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

static RkValues *values_new(const RkQuery *query)
{
    RkValues *values = g_new(RkValues, 1);
    *values = (RkValues){.warnings = g_ptr_array_new_with_free_func(g_free)};
    for (size_t i = 0; query->filter && i < query->filter->warnings->len; i++)
        g_ptr_array_add(values->warnings, g_strdup(g_ptr_array_index(query->filter->warnings, i)));
    return values;
}

static void run_clear(Run *run)
{
    g_clear_pointer(&run->values, rk_values_free);
    rk_call_tree_free(run->tree);
    g_clear_pointer(&run->flat_tree, rk_flat_tree_free);
    g_ptr_array_unref(run->tables);
    g_ptr_array_unref(run->columns);
    g_ptr_array_unref(run->aggregates);
    g_array_unref(run->keys);
    g_free(run->outputs);
    g_free(run->seen);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Run, run_clear)

static Run run_start(RkMetrics *metrics, const RkQuery *query)
{
    size_t output_count = query->metric_count * RK_FLAVORS;
    RkRef *outputs = g_new0(RkRef, output_count);
    for (size_t i = 0; i < output_count; i++) {
        const RkEntry *entry = (const RkEntry *)query->metrics[i / RK_FLAVORS];
        outputs[i] = rk_value_or_nan(metrics->formulas, entry->values[i % RK_FLAVORS]);
    }
    Run run = {.metrics = metrics,
               .query = query,
               .tree = rk_call_tree_new(rk_dataset_catalog(metrics->dataset), query->fold_inlined),
               .values = values_new(query),
               .outputs = outputs,
               .aggregates = rk_metrics_aggregates_of(metrics, outputs, output_count),
               .tables = g_ptr_array_new_with_free_func(g_free),
               .columns = g_ptr_array_new_with_free_func(g_free),
               .keys = g_array_new(FALSE, FALSE, sizeof(RkRef)),
               .where = RK_TRUE};
    g_ptr_array_set_size(run.columns, (int)(RK_COLUMN_AGGREGATES + metrics->aggregates->len * RK_READINGS));
    return run;
}

static void make_rows(Run *run)
{
    RkValues *values = run->values;
    values->row_count = row_tree(run)->function_count + 1;
    size_t cell_count = run->query->metric_count * RK_FLAVORS * values->row_count;
    values->cells = g_new(double, cell_count);
    values->has_packets = g_new0(bool, values->row_count);
    run->seen = g_new0(bool, row_tree(run)->stack_count);
}

static RkValues *run_finish(Run *run)
{
    mark_functions(row_tree(run), run->seen, run->values->has_packets);
    add_static_columns(run);
    evaluate_formulas(run, run->outputs, run->query->metric_count * RK_FLAVORS);
    g_ptr_array_add(run->values->warnings, NULL);
    return g_steal_pointer(&run->values);
}

RkValues *rk_query_functions(RkMetrics *metrics, const RkQuery *query, GError **error)
{
    g_auto(Run) run = run_start(metrics, query);
    make_rows(&run);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        if (!scan_packets(&run, type, run.aggregates, error))
            return NULL;
    }
    return run_finish(&run);
}

static bool find_groups(Run *run, const RkGrouping *grouping, GError **error)
{
    if (!rk_grouping_compile(grouping, run->metrics->packets, run->keys, &run->where, error))
        return false;
    run->values->key_count = run->keys->len - 1;
    run->values->groups = rk_key_set_new(run->keys->len);
    g_autoptr(GPtrArray) nothing = g_ptr_array_new();
    run->seen = g_new0(bool, run->tree->stack_count);
    if (!scan_packets(run, grouping->type, nothing, error))
        return false;
    g_clear_pointer(&run->seen, g_free);
    rk_key_set_sort(run->values->groups);
    run->flat_tree = rk_flat_tree_new(rk_key_set_count(run->values->groups));
    return true;
}

static void add_undefined_columns(Run *run, const RkAggregate *aggregate)
{
    size_t first = RK_COLUMN_AGGREGATES + rk_aggregate_number(run->metrics, aggregate) * RK_READINGS;
    for (size_t reading = 0; reading < RK_READINGS; reading++) {
        double *column = new_column(run, first + reading);
        for (size_t i = 0; i < run->values->row_count; i++)
            column[i] = NAN;
    }
}

// One pass finds the groups, so that the second can share fixed tallies among threads as a query of functions does.
RkValues *rk_query_groups(RkMetrics *metrics, const RkQuery *query, const RkGrouping *grouping, GError **error)
{
    g_auto(Run) run = run_start(metrics, query);
    if (!find_groups(&run, grouping, error))
        return NULL;
    make_rows(&run);
    if (!scan_packets(&run, grouping->type, run.aggregates, error))
        return NULL;
    for (size_t i = 0; i < run.aggregates->len; i++) {
        const RkAggregate *aggregate = g_ptr_array_index(run.aggregates, i);
        if (aggregate->type != grouping->type)
            add_undefined_columns(&run, aggregate);
    }
    return run_finish(&run);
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
