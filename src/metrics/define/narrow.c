// `(FORMULA where CONDITION)`. The compiled formula is copied with other aggregates for columns, so the result is the
// very graph that spelling it out would give.
#include "metrics/define/binding.h"

typedef struct {
    RkFormulaScope *scope;
    const RkNode *call;
    struct {
        bool is_known;
        RkRef truth;
    } conditions[RK_PACKET_TYPES + 1]; // the last is for `elapsed`
    GHashTable *narrowed;              // by node of the formulas' graph
    GError *error;
} Narrowing;

static RkRef narrow(Narrowing *narrowing, RkRef formula);

static RkRef compile_condition(Narrowing *narrowing, const RkAggregate *aggregate)
{
    RkFormulaScope *scope = narrowing->scope;
    RkPackets *packets = scope->metrics->packets;
    const RkNode *condition = narrowing->call->where;
    if (aggregate->kind != RK_ACCUMULATOR_ELAPSED) {
        RkOperand test;
        return rk_compile_packet_part(scope, aggregate->type, condition, false, &test, &narrowing->error)
                   ? rk_value_holds(packets->graphs[aggregate->type], test.value)
                   : RK_FALSE;
    }
    RkFormulaScope inner = *scope;
    inner.conversion = RK_CONVERTED;
    inner.passes = 0;
    RkRef keep = RK_FALSE;
    rk_packets_compile_lenient(packets, aggregate->type, condition, &inner.scope, &keep, &narrowing->error);
    scope->passes = MAX(scope->passes, inner.passes + 1);
    return keep;
}

static RkRef condition_for(Narrowing *narrowing, const RkAggregate *aggregate)
{
    size_t index = aggregate->kind == RK_ACCUMULATOR_ELAPSED ? RK_PACKET_TYPES : aggregate->type;
    if (!narrowing->conditions[index].is_known)
        narrowing->conditions[index].truth = compile_condition(narrowing, aggregate);
    narrowing->conditions[index].is_known = true;
    return narrowing->conditions[index].truth;
}

// The aggregates of an `overall()` inside an aggregate are narrowed too, as a filter would narrow them.
static RkRef narrow_late(RkGraph *packets, RkRef leaf, void *narrowing)
{
    const RkOperation *operation = rk_graph_operation(packets, leaf);
    return operation->opcode == RK_OP_LATE ? rk_graph_late(packets, narrow(narrowing, operation->immediate.integer))
                                           : leaf;
}

static RkRef narrow_column(RkGraph *formulas, RkRef leaf, void *data)
{
    Narrowing *narrowing = data;
    RkMetrics *metrics = narrowing->scope->metrics;
    const RkOperation *operation = rk_graph_operation(formulas, leaf);
    if (operation->opcode != RK_OP_COLUMN || operation->immediate.integer < RK_COLUMN_AGGREGATES || narrowing->error)
        return leaf;
    if (metrics->aggregates->len >= RK_MAX_AGGREGATES) {
        rk_node_fail(narrowing->call, &narrowing->error, "this makes more than the limit of %d aggregates",
                     RK_MAX_AGGREGATES);
        return leaf;
    }
    size_t column = operation->immediate.integer - RK_COLUMN_AGGREGATES;
    RkAggregate aggregate = *(const RkAggregate *)metrics->aggregates->pdata[column / RK_READINGS];
    RkGraph *packets = metrics->packets->graphs[aggregate.type];
    RkRef added = condition_for(narrowing, &aggregate);
    aggregate.value = rk_graph_replace_leaves(packets, aggregate.value, narrow_late, narrowing);
    aggregate.condition = rk_graph_binary(
        packets, RK_OP_AND, rk_graph_replace_leaves(packets, aggregate.condition, narrow_late, narrowing), added);
    return rk_aggregate_column(metrics, &aggregate, column % RK_READINGS);
}

static RkRef narrow(Narrowing *narrowing, RkRef formula)
{
    void *known;
    if (g_hash_table_lookup_extended(narrowing->narrowed, GUINT_TO_POINTER(formula), NULL, &known))
        return GPOINTER_TO_UINT(known);
    RkRef result = rk_graph_replace_leaves(narrowing->scope->scope.graph, formula, narrow_column, narrowing);
    g_hash_table_insert(narrowing->narrowed, GUINT_TO_POINTER(formula), GUINT_TO_POINTER(result));
    return result;
}

bool rk_narrow(RkFormulaScope *scope, const RkNode *call, RkValue *value, GError **error)
{
    if (rk_graph_size(scope->scope.graph) > RK_EXPANSION_BUDGET / 10)
        return rk_node_fail(call, error, "the formulas have grown past the limit of %d operations",
                            RK_EXPANSION_BUDGET / 10);
    g_autoptr(GHashTable) narrowed = g_hash_table_new(NULL, NULL);
    Narrowing narrowing = {scope, call, .narrowed = narrowed};
    value->number = narrow(&narrowing, value->number);
    value->defined = narrow(&narrowing, value->defined);
    if (narrowing.error)
        return RK_PASS_ON(error, narrowing.error);
    // A sum of parts that were not recorded has no aggregate either.
    bool is_used = scope->entry->missing || value->defined == RK_FALSE;
    for (size_t i = 0; i < G_N_ELEMENTS(narrowing.conditions); i++)
        is_used |= narrowing.conditions[i].is_known;
    return is_used ||
           rk_node_fail(rk_node_child(call, 0), error, "this reads no packets, so `where` has nothing to test");
}
