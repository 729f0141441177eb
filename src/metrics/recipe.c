#include "metrics/recipe.h"

#include "experiment/intern.h"
#include "metrics/binding.h"
#include "metrics/tallied.h"

typedef struct {
    RkMetrics *metrics;
    RkRecipe *recipe;
    GHashTable *steps;   // by node
    GHashTable *tallies; // by aggregate
} Writer;

static size_t aggregate_of(const RkOperation *column)
{
    return (column->immediate.integer - RK_COLUMN_AGGREGATES) / RK_READINGS;
}

// The page can add, and take a maximum.
static bool can_be_merged(RkTallyKind kind)
{
    return kind == RK_TALLY_INTEGER_SUM || kind == RK_TALLY_REAL_SUM || kind == RK_TALLY_MAXIMUM;
}

static bool is_plain(const RkMetrics *metrics, const RkOperation *operation)
{
    if (operation->opcode == RK_OP_TO_INTEGER)
        return false;
    if (operation->opcode != RK_OP_COLUMN)
        return operation->type != RK_TYPE_Integer || operation->opcode == RK_OP_CONSTANT ||
               operation->opcode == RK_OP_SELECT;
    return operation->immediate.integer >= RK_COLUMN_AGGREGATES &&
           can_be_merged(((const RkAggregate *)metrics->aggregates->pdata[aggregate_of(operation)])->kind);
}

static uint32_t tally_of(const Writer *writer, size_t number, const RkEntry *user)
{
    GArray *tallies = writer->recipe->tallies;
    uint32_t index = rk_intern_narrow_pair(writer->tallies, 0, number, tallies->len);
    if (index < tallies->len)
        return index;
    const RkAggregate *aggregate = writer->metrics->aggregates->pdata[number];
    RkEntry *entry = rk_metrics_add_private(writer->metrics, user->statement, user->metric.name, true);
    entry->state = RK_CHECKED;
    for (RkReading reading = 0; reading < RK_READINGS; reading++)
        entry->values[reading] = rk_value_defined(rk_aggregate_column(writer->metrics, aggregate, reading));
    g_array_append_vals(tallies, &(RkRecipeTally){&entry->metric, aggregate->kind == RK_TALLY_MAXIMUM}, 1);
    return index;
}

static uint32_t step_of(const Writer *writer, RkRef node)
{
    return rk_intern_narrow_pair(writer->steps, 0, node, writer->recipe->steps->len);
}

static void add_step(const Writer *writer, RkOperation operation, const RkEntry *user)
{
    static const char *const readings[RK_READINGS] = {"exclusive", "inclusive", "overall"};
    const RkOpcodeInfo *info = rk_opcode_info(operation.opcode);
    RkRecipeStep step = {info->mnemonic, .operand_count = info->arity};
    for (int i = 0; i < info->arity; i++)
        step.operands[i] = step_of(writer, operation.operands[i]);
    if (operation.opcode == RK_OP_CONSTANT)
        step.number = operation.type == RK_TYPE_Real ? operation.immediate.real : (double)operation.immediate.integer;
    if (operation.opcode == RK_OP_COLUMN) {
        step.mnemonic = readings[(operation.immediate.integer - RK_COLUMN_AGGREGATES) % RK_READINGS];
        step.number = tally_of(writer, aggregate_of(&operation), user);
    }
    g_array_append_val(writer->recipe->steps, step);
}

static void add_metric(const Writer *writer, const RkMetric *metric, uint32_t *results)
{
    RkGraph *graph = writer->metrics->formulas;
    RkRef outputs[RK_FLAVORS];
    for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++) {
        outputs[flavor] = rk_metric_output(writer->metrics, metric, flavor);
        results[flavor] = RK_NO_STEP;
    }
    g_autoptr(GArray) schedule = rk_graph_schedule(graph, outputs, RK_FLAVORS);
    const RkRef *nodes = (const RkRef *)schedule->data;
    for (size_t i = 0; i < schedule->len; i++)
        if (!is_plain(writer->metrics, rk_graph_operation(graph, nodes[i])))
            return;
    for (size_t i = 0; i < schedule->len; i++)
        if (step_of(writer, nodes[i]) == writer->recipe->steps->len)
            add_step(writer, *rk_graph_operation(graph, nodes[i]), (const RkEntry *)metric);
    for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++)
        results[flavor] = step_of(writer, outputs[flavor]);
}

RkRecipe *rk_recipe_new(RkMetrics *metrics, const GPtrArray *list)
{
    RkRecipe *recipe = g_new(RkRecipe, 1);
    *recipe = (RkRecipe){g_array_new(FALSE, FALSE, sizeof(RkRecipeTally)),
                         g_array_new(FALSE, FALSE, sizeof(RkRecipeStep)), g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    g_autoptr(GHashTable) steps = rk_narrow_pairs_new(), tallies = rk_narrow_pairs_new();
    for (size_t i = 0; i < list->len; i++) {
        uint32_t results[RK_FLAVORS];
        add_metric(&(Writer){metrics, recipe, steps, tallies}, list->pdata[i], results);
        g_array_append_vals(recipe->results, results, RK_FLAVORS);
    }
    return recipe;
}

void rk_recipe_free(RkRecipe *recipe)
{
    g_array_unref(recipe->tallies);
    g_array_unref(recipe->steps);
    g_array_unref(recipe->results);
    g_free(recipe);
}
