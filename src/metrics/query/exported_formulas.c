#include "metrics/query/exported_formulas.h"

#include "metrics/define/binding.h"
#include "metrics/query/overall_pass.h"

typedef struct {
    RkMetrics *metrics;
    RkExportedFormulas *exported;
    RkKeySet *steps;        // their nodes
    RkKeySet *accumulators; // their aggregates' numbers
} Writer;

static size_t aggregate_of(const RkOperation *column)
{
    return (column->immediate.integer - RK_COLUMN_AGGREGATES) / RK_READINGS;
}

// The page can add, and take a maximum. It has no packets to test again when its filter changes an overall value.
static bool can_be_merged(const RkMetrics *metrics, const RkAggregate *aggregate)
{
    RkAccumulatorKind kind = aggregate->kind;
    return (kind == RK_ACCUMULATOR_INTEGER_SUM || kind == RK_ACCUMULATOR_REAL_SUM || kind == RK_ACCUMULATOR_MAXIMUM) &&
           !rk_aggregate_needs_overall_pass(metrics->packets, aggregate);
}

static bool is_plain(const RkMetrics *metrics, const RkOperation *operation)
{
    if (operation->opcode == RK_OP_TO_INTEGER)
        return false;
    if (operation->opcode != RK_OP_COLUMN)
        return operation->type != RK_TYPE_Integer || operation->opcode == RK_OP_CONSTANT ||
               operation->opcode == RK_OP_SELECT;
    return operation->immediate.integer >= RK_COLUMN_AGGREGATES &&
           can_be_merged(metrics, metrics->aggregates->pdata[aggregate_of(operation)]);
}

static uint32_t accumulator_of(const Writer *writer, size_t number, const RkEntry *user)
{
    GArray *accumulators = writer->exported->accumulators;
    uint32_t index = rk_key_set_add(writer->accumulators, &(int64_t){(int64_t)number});
    if (index < accumulators->len)
        return index;
    RkAggregate aggregate = *(const RkAggregate *)writer->metrics->aggregates->pdata[number];
    // The reader sums rows for the overall value. Without this term a variance is larger, which errs on the safe side.
    if (aggregate.takes == RK_TAKES_THREADS)
        aggregate.takes = RK_TAKES_KEPT_THREADS;
    RkEntry *entry = rk_metrics_add_private(writer->metrics, user->statement, user->metric.name, true);
    entry->state = RK_CHECKED;
    for (RkAggregateReading reading = 0; reading < RK_READINGS; reading++)
        entry->values[reading] = rk_value_defined(rk_aggregate_column(writer->metrics, &aggregate, reading));
    g_array_append_vals(accumulators,
                        &(RkExportedAccumulator){&entry->metric, aggregate.kind == RK_ACCUMULATOR_MAXIMUM}, 1);
    return index;
}

static uint32_t step_of(const Writer *writer, RkRef node)
{
    return rk_key_set_add(writer->steps, &(int64_t){node});
}

static void add_step(const Writer *writer, RkOperation operation, const RkEntry *user)
{
    static const char *const readings[RK_READINGS] = {"exclusive", "inclusive", "overall"};
    const RkOpcodeInfo *info = rk_opcode_info(operation.opcode);
    RkExportedStep step = {info->mnemonic, .operand_count = info->arity};
    for (int i = 0; i < info->arity; i++)
        step.operands[i] = step_of(writer, operation.operands[i]);
    if (operation.opcode == RK_OP_CONSTANT)
        step.number = operation.type == RK_TYPE_Real ? operation.immediate.real : (double)operation.immediate.integer;
    if (operation.opcode == RK_OP_COLUMN) {
        step.mnemonic = readings[(operation.immediate.integer - RK_COLUMN_AGGREGATES) % RK_READINGS];
        step.number = accumulator_of(writer, aggregate_of(&operation), user);
    }
    g_array_append_val(writer->exported->steps, step);
}

static void add_metric(const Writer *writer, const RkMetric *metric, uint32_t *results)
{
    RkGraph *graph = writer->metrics->formulas;
    RkRef outputs[RK_FLAVORS];
    for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++) {
        outputs[flavor] = rk_metric_output(graph, metric, flavor);
        results[flavor] = RK_NO_STEP;
    }
    g_autoptr(GArray) schedule = rk_graph_schedule(graph, outputs, RK_FLAVORS);
    const RkRef *nodes = (const RkRef *)schedule->data;
    for (size_t i = 0; i < schedule->len; i++)
        if (!is_plain(writer->metrics, rk_graph_operation(graph, nodes[i])))
            return;
    for (size_t i = 0; i < schedule->len; i++)
        if (step_of(writer, nodes[i]) == writer->exported->steps->len)
            add_step(writer, *rk_graph_operation(graph, nodes[i]), (const RkEntry *)metric);
    for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++)
        results[flavor] = step_of(writer, outputs[flavor]);
}

RkExportedFormulas *rk_exported_formulas_new(RkMetrics *metrics, const GPtrArray *list)
{
    RkExportedFormulas *exported = g_new(RkExportedFormulas, 1);
    *exported = (RkExportedFormulas){g_array_new(FALSE, FALSE, sizeof(RkExportedAccumulator)),
                                     g_array_new(FALSE, FALSE, sizeof(RkExportedStep)),
                                     g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    g_autoptr(RkKeySet) steps = rk_key_set_new(1), accumulators = rk_key_set_new(1);
    for (size_t i = 0; i < list->len; i++) {
        uint32_t results[RK_FLAVORS];
        add_metric(&(Writer){metrics, exported, steps, accumulators}, list->pdata[i], results);
        g_array_append_vals(exported->results, results, RK_FLAVORS);
    }
    return exported;
}

void rk_exported_formulas_free(RkExportedFormulas *exported)
{
    g_array_unref(exported->accumulators);
    g_array_unref(exported->steps);
    g_array_unref(exported->results);
    g_free(exported);
}
