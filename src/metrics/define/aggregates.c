// The aggregates, as formulas of accumulators.
#include "experiment/dataset/gaps.h"
#include "metrics/define/binding.h"

typedef struct Call Call;

// A row of `functions`.
typedef struct {
    const char *name;
    const char *example;
    RkValue (*compile)(const Call *call);
    bool adds_up;
    bool counts;        // it needs no value, and its unit is a count and not the value's
    bool counts_values; // its unit is a count, and its value may be a text
    bool takes_percent; // as a second argument
    RkTakes takes;
} Function;

// One use of an aggregate.
struct Call {
    RkFormulaScope *scope;
    const RkNode *node;
    const Function *function;
    RkPacketType type;
    RkGraph *graph; // of that type
    RkOperand value;
    RkRef condition;
    double percent;
};

size_t rk_aggregate_number(const RkMetrics *metrics, const RkAggregate *aggregate)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(metrics->aggregate_numbers, aggregate));
}

static bool read_packet_type(Call *call, GError **error)
{
    const RkNode *node = call->node, *type = node->label;
    bool fits = rk_node_child_count(node) == (call->function->takes_percent ? 2 : 1);
    if (fits && !type && call->function->counts && rk_node_child(node, 0)->kind == RK_NODE_NAME)
        type = rk_node_child(node, 0);
    if (!fits || !type || type->kind != RK_NODE_NAME || type->qualifier)
        return rk_node_fail(node, error, "`%s` aggregates packets of one type, as in %s%s", call->function->name,
                            call->function->example,
                            rk_scalar_function_arity(node->text) ? ", or takes two numbers" : "");

    RkSuggestion suggestion = {.wanted = type->text};
    for (call->type = 0; call->type < RK_PACKET_TYPES; call->type++) {
        if (g_ascii_strcasecmp(rk_schema_packet(call->type)->name, type->text) == 0)
            return true;
        rk_suggestion_offer(&suggestion, rk_schema_packet(call->type)->name);
    }
    g_autofree char *advice =
        rk_suggestion_text(&suggestion, "; there are clock, hwc, heap, io, sync, mpi, race, deadlock and snapshot");
    return rk_node_fail(type, error, "unknown packet type `%s`%s", type->text, advice);
}

static bool read_percent(Call *call, GError **error)
{
    const RkNode *node = rk_node_child(call->node, 1);
    call->percent = node->number.real * (node->source->text[node->span.end - 1] == '%' ? 100 : 1);
    if (node->kind != RK_NODE_NUMBER || node->number.unit != RK_LITERAL_PLAIN || call->percent > 100)
        return rk_node_fail(node, error, "a percentile is a number from 0 to 100");
    return true;
}

bool rk_compile_packet_part(RkFormulaScope *scope, RkPacketType type, const RkNode *node, bool takes_text,
                            RkOperand *result, GError **error)
{
    RkFormulaScope inner = *scope;
    inner.conversion = RK_CONVERTED;
    inner.passes = 0;
    RkAggregateContext context = {&inner.scope, takes_text, NULL};
    const char *type_name = rk_schema_packet(type)->name;
    if (!rk_dataset_has_feature(scope->metrics->dataset, type_name))
        context.missing = g_strdup(rk_dataset_feature_advice(scope->metrics->dataset, type_name));
    *result = (RkOperand){.value = rk_value_defined(RK_TRUE)};
    bool is_sound = !node || rk_packets_compile(scope->metrics->packets, type, node, &context, result, error);
    if (!scope->entry->missing)
        scope->entry->missing = g_steal_pointer(&context.missing);
    g_free(context.missing);
    scope->passes = MAX(scope->passes, inner.passes + 1);
    return is_sound;
}

static bool read_arguments(Call *call, GError **error)
{
    RkMetrics *metrics = call->scope->metrics;
    const RkNode *node = call->node, *value = node->label ? rk_node_child(node, 0) : NULL;
    RkOperand where;
    if (!rk_compile_packet_part(call->scope, call->type, value, call->function->counts_values, &call->value, error) ||
        !rk_compile_packet_part(call->scope, call->type, node->where, false, &where, error))
        return false;
    call->graph = metrics->packets->graphs[call->type];
    call->condition =
        rk_graph_binary(call->graph, RK_OP_AND, call->value.value.defined, rk_value_holds(call->graph, where.value));
    return !call->function->takes_percent || read_percent(call, error);
}

RkRef rk_aggregate_column(RkMetrics *metrics, const RkAggregate *aggregate, RkAggregateReading reading)
{
    if (!g_hash_table_contains(metrics->aggregate_numbers, aggregate)) {
        RkAggregate *copy = g_memdup2(aggregate, sizeof *aggregate);
        g_hash_table_insert(metrics->aggregate_numbers, copy, GSIZE_TO_POINTER(metrics->aggregates->len));
        g_ptr_array_add(metrics->aggregates, copy);
    }
    size_t column = RK_COLUMN_AGGREGATES + rk_aggregate_number(metrics, aggregate) * RK_READINGS + reading;
    return rk_graph_column(metrics->formulas, column, RK_TYPE_Real);
}

// The formulas' column for an accumulator of `value`.
static RkValue accumulator(const Call *call, RkAccumulatorKind kind, RkRef value)
{
    RkMetrics *metrics = call->scope->metrics;
    RkAggregate aggregate = {
        call->type,           kind, value, call->condition, kind == RK_ACCUMULATOR_HISTOGRAM ? call->percent : 0,
        call->function->takes};
    RkRef ref = rk_aggregate_column(metrics, &aggregate, call->scope->reading);
    return kind == RK_ACCUMULATOR_INTEGER_SUM ? rk_value_defined(ref) : rk_value_finite(metrics->formulas, ref);
}

static RkValue sum(const Call *call)
{
    RkRef value = call->value.value.number;
    return accumulator(
        call, rk_graph_is_real(call->graph, value) ? RK_ACCUMULATOR_REAL_SUM : RK_ACCUMULATOR_INTEGER_SUM, value);
}

static RkValue maximum(const Call *call)
{
    return accumulator(call, RK_ACCUMULATOR_MAXIMUM, rk_value_to_real(call->graph, call->value.value).number);
}

static RkValue minimum(const Call *call)
{
    RkValue negated = rk_value_unary(call->graph, RK_NODE_NEGATE, rk_value_to_real(call->graph, call->value.value));
    RkValue highest = accumulator(call, RK_ACCUMULATOR_MAXIMUM, negated.number);
    return rk_value_unary(call->scope->scope.graph, RK_NODE_NEGATE, highest);
}

// A bucket may reach past the values in it, so the exact extremes bound it.
static RkValue percentile(const Call *call)
{
    RkGraph *graph = call->scope->scope.graph;
    RkValue low = minimum(call), high = maximum(call);
    if (call->percent == 0 || call->percent == 100)
        return call->percent == 0 ? low : high;
    RkValue bucket =
        accumulator(call, RK_ACCUMULATOR_HISTOGRAM, rk_value_to_real(call->graph, call->value.value).number);
    bucket = rk_value_choose(graph, rk_value_binary(graph, RK_NODE_LESS, bucket, low), low, bucket);
    return rk_value_choose(graph, rk_value_binary(graph, RK_NODE_GREATER, bucket, high), high, bucket);
}

static RkValue count(const Call *call)
{
    return accumulator(call, RK_ACCUMULATOR_INTEGER_SUM, RK_TRUE);
}

static RkValue mean(const Call *call)
{
    RkValue total = sum(call);
    return rk_value_binary(call->scope->scope.graph, RK_NODE_DIVIDE, total, count(call));
}

// Rounding in the squares would give equal values a spread, so half their range bounds it.
static RkValue deviation(const Call *call)
{
    RkGraph *graph = call->scope->scope.graph;
    RkValue value = rk_value_to_real(call->graph, call->value.value);
    RkValue square = rk_value_binary(call->graph, RK_NODE_MULTIPLY, value, value);
    Call squares = *call;
    squares.value.value.number =
        rk_graph_select(call->graph, square.defined, square.number, rk_graph_real(call->graph, G_MAXDOUBLE));
    RkValue middle = mean(call), zero = rk_value_defined(rk_graph_real(graph, 0));
    RkValue variance = rk_value_binary(graph, RK_NODE_SUBTRACT, mean(&squares),
                                       rk_value_binary(graph, RK_NODE_MULTIPLY, middle, middle));
    RkValue range = rk_value_binary(graph, RK_NODE_SUBTRACT, maximum(call), minimum(call));
    return rk_value_binary(
        graph, RK_NODE_MINIMUM,
        rk_value_unary(graph, RK_NODE_SQUARE_ROOT, rk_value_binary(graph, RK_NODE_MAXIMUM, variance, zero)),
        rk_value_binary(graph, RK_NODE_DIVIDE, range, rk_value_defined(rk_graph_real(graph, 2))));
}

// Values are told apart by their bits, and adding 0 makes -0 the same as 0.
static RkValue distinct(const Call *call)
{
    RkRef value = call->value.value.number;
    if (rk_graph_is_real(call->graph, value))
        value = rk_graph_binary(call->graph, RK_OP_REAL_ADD, value, rk_graph_real(call->graph, 0));
    return accumulator(call, RK_ACCUMULATOR_DISTINCT, value);
}

static const Function functions[] = {
    {"sum", "sum(heap: HSIZE where ALLOCATED)", sum, .adds_up = true},
    {"count", "count(heap where ALLOCATED)", count, .adds_up = true, .counts = true},
    {"min", "min(heap: HSIZE where ALLOCATED)", .compile = minimum},
    {"max", "max(heap: HSIZE where ALLOCATED)", .compile = maximum},
    {"mean", "mean(heap: HSIZE where ALLOCATED)", mean, .takes = RK_TAKES_UNCUT},
    {"percentile", "percentile(heap: HSIZE, 99 where ALLOCATED)", percentile, .takes_percent = true},
    {"stddev", "stddev(heap: HSIZE where ALLOCATED)", deviation, .takes = RK_TAKES_UNCUT},
    {"distinct", "distinct(io: IOFNAME)", distinct, .counts_values = true},
};

const char *rk_aggregate_name(size_t index)
{
    return index < G_N_ELEMENTS(functions) ? functions[index].name : NULL;
}

static const Function *find_function(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_ascii_strcasecmp(functions[i].name, name) == 0)
            return &functions[i];
    return NULL;
}

bool rk_is_aggregate(const char *name)
{
    return find_function(name) != NULL;
}

bool rk_compile_aggregate(RkFormulaScope *scope, const RkNode *node, RkOperand *result, RkTraits *traits,
                          GError **error)
{
    Call call = {.scope = scope, .node = node, .function = find_function(node->text)};
    if (!read_packet_type(&call, error) || !read_arguments(&call, error))
        return false;
    result->value = call.function->compile(&call);
    *traits = (RkTraits){.shape = call.function->adds_up ? RK_SHAPE_ADDITIVE : RK_SHAPE_OTHER};
    if (call.function->counts || call.function->counts_values) {
        traits->unit = RK_UNIT_COUNT;
        result->dimension.is_pure = true;
        return true;
    }
    RkDimension dimension = rk_dimension_known(call.value.dimension);
    bool is_bare = rk_node_child(node, 0)->kind == RK_NODE_NAME;
    if (call.value.time == RK_TIME_LITERAL && !dimension.time)
        dimension = (RkDimension){.time = 1, .decades = 9};
    result->dimension = (RkDimension){dimension.time, .bytes = dimension.bytes};
    if (scope->conversion == RK_AS_WRITTEN && !is_bare && call.value.time != RK_TIME_LITERAL)
        return true;
    RkGraph *graph = scope->scope.graph;
    if (dimension.decades)
        result->value.number =
            rk_graph_binary(graph, dimension.decades > 0 ? RK_OP_REAL_DIVIDE : RK_OP_REAL_MULTIPLY,
                            result->value.number, rk_graph_real(graph, pow(10, abs(dimension.decades))));
    traits->unit = rk_unit_of(dimension, *traits);
    traits->in_seconds = traits->unit == RK_UNIT_SECONDS;
    return true;
}
