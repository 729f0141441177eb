// Expressions over metrics: what their names and calls mean.
#include "experiment/dataset/gaps.h"
#include "experiment/latency/path_cache.h"
#include "expr/program.h"
#include "metrics/define/binding.h"
#include "metrics/packets/spans.h"

static const RkValue undefined = {RK_FALSE, RK_FALSE, RK_FALSE};

// The result of a call.
typedef struct {
    RkOperand operand;
    RkTraits traits;
    int passes;
} Compiled;

bool rk_call_takes_metrics(const RkNode *call)
{
    return call->unit || call->needs || rk_node_is_call(call, "overall") || rk_node_is_call(call, "parts") ||
           rk_node_is_call(call, "where");
}

static void note_traits(RkFormulaScope *scope, const RkNode *node, RkTraits traits)
{
    g_hash_table_insert(scope->traits[scope->conversion], rk_unconst(node), g_memdup2(&traits, sizeof traits));
}

// The first reason stands.
static void note_missing(RkEntry *entry, const char *reason, const char *lacks)
{
    if (!entry->missing) {
        entry->missing = g_strdup(reason);
        entry->lacks = lacks;
    }
}

static const RkEntry *find_metric(const RkFormulaScope *scope, const RkNode *node, GError **error)
{
    const RkEntry *used = rk_metrics_look_up(scope->metrics, scope->entry, node->text);
    if (used && used->metric.unit != RK_UNIT_TEXT)
        return used;
    if (used)
        return rk_node_fail_null(node, error, "`%s` is text, and a formula needs numbers", node->text);
    if (g_hash_table_contains(rk_metrics_macros(scope->metrics, scope->entry->metric.built_in), node->text))
        return rk_node_fail_null(node, error, "`%s` has parameters, so it needs arguments in parentheses", node->text);
    RkSuggestion suggestion = {.wanted = node->text};
    rk_metrics_suggest(scope->metrics, &suggestion);
    const RkProperty *property = rk_dataset_find_property(scope->metrics->dataset, node->text);
    if (property && strcmp(property->name, node->text) == 0)
        return rk_node_fail_null(
            node, error, "%s is a property of packets, so it needs an aggregate, as in sum(%s: %s)", property->name,
            rk_schema_packet(g_bit_nth_lsf(property->packet_types, -1))->name, property->name);
    g_autofree char *advice = rk_suggestion_text(&suggestion, "; `analyze -metric_list` lists the metrics");
    return rk_node_fail_null(node, error, "unknown metric `%s`%s", node->text, advice);
}

static RkTraits read_metric(RkFormulaScope *scope, const RkEntry *used, RkAggregateReading reading, RkOperand *result)
{
    bool is_converted = scope->conversion == RK_CONVERTED;
    result->value = (is_converted ? used->values : used->values_as_written)[reading];
    result->dimension = used->dimension;
    scope->passes = MAX(scope->passes, used->passes);
    return is_converted ? used->traits : used->traits_as_written;
}

static bool compile_formula(RkFormulaScope *scope, const RkNode *node, RkOperand *result, RkTraits *traits,
                            GError **error)
{
    if (!rk_compile(&scope->scope, node, result, error))
        return false;
    *traits = rk_traits_of(node, scope->traits[scope->conversion]);
    return true;
}

static bool compile_name(RkScope *base, const RkNode *node, RkOperand *result, GError **error)
{
    RkFormulaScope *scope = (RkFormulaScope *)base;
    bool inclusive = g_strcmp0(node->qualifier, "i") == 0;
    if (node->qualifier && !inclusive && strcmp(node->qualifier, "e") != 0)
        return rk_node_fail(node, error, "unknown flavor `%s`; write `e.` for exclusive or `i.` for inclusive",
                            node->qualifier);
    const RkEntry *used = find_metric(scope, node, error);
    if (!used)
        return false;
    if (used->missing)
        note_missing(scope->entry, used->missing, used->lacks ? used->lacks : used->metric.name);

    RkAggregateReading reading = scope->reading;
    if (node->qualifier && reading != RK_READ_OVERALL)
        reading = inclusive ? RK_READ_INCLUSIVE : RK_READ_EXCLUSIVE;
    RkTraits traits = read_metric(scope, used, reading, result);
    if (inclusive && traits.shape == RK_SHAPE_ADDITIVE)
        traits.shape = RK_SHAPE_OTHER;
    note_traits(scope, node, traits);
    return true;
}

static bool compile_overall(RkFormulaScope *scope, const RkNode *node, RkOperand *result, RkTraits *traits,
                            GError **error)
{
    if (rk_node_child_count(node) != 1)
        return rk_node_fail(node, error, "`overall` takes one formula");
    RkAggregateReading outer = scope->reading;
    scope->reading = RK_READ_OVERALL;
    bool is_sound = compile_formula(scope, rk_node_child(node, 0), result, traits, error);
    scope->reading = outer;
    traits->shape = RK_SHAPE_OVERALL;
    return is_sound;
}

// The sum of those metrics that were recorded.
static bool compile_parts(RkFormulaScope *scope, const RkNode *node, RkOperand *result, RkTraits *traits,
                          GError **error)
{
    const RkEntry *first = NULL;
    size_t recorded = 0;
    for (size_t i = 0; i < rk_node_child_count(node); i++) {
        const RkNode *name = rk_node_child(node, i);
        if (name->kind != RK_NODE_NAME || name->qualifier)
            return rk_node_fail(name, error, "`parts` takes only names of metrics");
        const RkEntry *part = find_metric(scope, name, error);
        if (!part)
            return false;
        first = first ? first : part;
        if (part->missing)
            continue;
        RkOperand own;
        RkTraits own_traits = read_metric(scope, part, scope->reading, &own);
        if (!rk_dimensions_agree(result->dimension, own.dimension)) {
            g_autofree char *unit = rk_dimension_text(own.dimension), *others = rk_dimension_text(result->dimension);
            return rk_node_fail(name, error, "this is %s, which cannot be added to %s", unit, others);
        }
        result->value =
            recorded ? rk_value_binary(scope->scope.graph, RK_NODE_ADD, result->value, own.value) : own.value;
        result->dimension =
            recorded ? rk_dimension_of_result(RK_UNITS_SUM, result->dimension, own.dimension) : own.dimension;
        *traits = recorded ? rk_traits_of_sum(*traits, own_traits) : own_traits;
        recorded++;
    }
    if (!first)
        return rk_node_fail(node, error, "`parts` takes at least one metric");
    if (!recorded) {
        note_missing(scope->entry, first->missing, NULL);
        result->dimension = first->dimension; // so that its uses are checked all the same
    }
    return true;
}

static bool names_fact(const RkNode *call, const char *fact)
{
    return rk_node_child_count(call) == 1 && rk_node_child(call, 0)->kind == RK_NODE_STRING &&
           strcmp(rk_node_child(call, 0)->text, fact) == 0;
}

static void compile_elapsed(RkFormulaScope *scope, RkOperand *result, RkTraits *traits)
{
    if (!rk_spans_cover_all_time(scope->metrics->dataset))
        note_missing(scope->entry,
                     "it takes the thread times of `collect -p on` in every experiment; `duration` is the whole run's",
                     NULL);
    RkAggregate aggregate = {RK_PACKET_CLOCK, RK_ACCUMULATOR_ELAPSED, .condition = RK_TRUE};
    result->value =
        rk_value_finite(scope->scope.graph, rk_aggregate_column(scope->metrics, &aggregate, scope->reading));
    *traits = (RkTraits){.shape = RK_SHAPE_OTHER};
    scope->passes = MAX(scope->passes, 1);
}

static bool compile_run_fact(RkFormulaScope *scope, const RkNode *node, RkOperand *result, RkTraits *traits,
                             GError **error)
{
    if (names_fact(node, "elapsed")) {
        compile_elapsed(scope, result, traits);
        return true;
    }
    RkRunSummary summary = rk_dataset_summary(scope->metrics->dataset);
    bool has_java = rk_dataset_has_feature(scope->metrics->dataset, RK_COLLECTIONS_FEATURE);
    double predicted = NAN;
    if (names_fact(node, "predicted") && rk_dataset_has_feature(scope->metrics->dataset, "wakeup") &&
        !rk_path_cache_predict(scope->metrics->dataset, &predicted, error))
        return false;
    const struct {
        const char *name;
        double value;
        const char *advice;
    } facts[] = {
        {"duration", summary.duration, "this format does not keep it; an experiment of `collect` does"},
        {"predicted", predicted, "record every run with `collect -w on`"},
        {"exitstatus", summary.exit_status, "only a run whose end `collect` saw has it"},
        {"lost", summary.lost, "this format does not keep it; an experiment of `collect` does"},
        {"gcduration", has_java ? summary.gc_duration : NAN,
         "only a Java machine that `collect` started has it, if Reckon was built with a JDK"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        if (!names_fact(node, facts[i].name))
            continue;
        if (isnan(facts[i].value))
            note_missing(scope->entry, facts[i].advice, NULL);
        result->value = rk_value_finite(scope->scope.graph, rk_graph_real(scope->scope.graph, facts[i].value));
        *traits = (RkTraits){.shape = RK_SHAPE_OVERALL, .has_duration = names_fact(node, "duration")};
        return true;
    }
    return rk_node_fail(
        node, error,
        "`run` takes \"duration\", \"elapsed\", \"predicted\", \"exitstatus\", \"lost\" or \"gcduration\"");
}

static bool compile_function_fact(RkFormulaScope *scope, const RkNode *node, RkOperand *result, RkTraits *traits,
                                  GError **error)
{
    bool is_size = names_fact(node, "size"), is_name = names_fact(node, "name");
    if (!is_size && !is_name && !names_fact(node, "address"))
        return rk_node_fail(node, error, "`function` takes \"name\", \"size\" or \"address\"");
    RkGraph *graph = scope->scope.graph;
    if (!is_name && scope->reading != RK_READ_OVERALL)
        result->value =
            rk_value_finite(graph, rk_graph_column(graph, is_size ? RK_COLUMN_SIZE : RK_COLUMN_ADDRESS, RK_TYPE_Real));
    result->dimension.bytes = is_size;
    *traits = (RkTraits){.shape = RK_SHAPE_STATIC,
                         .unit = is_name   ? RK_UNIT_TEXT
                                 : is_size ? RK_UNIT_BYTES
                                           : RK_UNIT_ADDRESS};
    return true;
}

static const struct {
    const char *name;
    bool (*compile)(RkFormulaScope *scope, const RkNode *node, RkOperand *result, RkTraits *traits, GError **error);
} functions[] = {
    {"overall", compile_overall},
    {"parts", compile_parts},
    {"run", compile_run_fact},
    {"function", compile_function_fact},
};

static bool fail_unknown_call(const RkFormulaScope *scope, const RkNode *node, GError **error)
{
    if (rk_node_is_call(node, "base") || rk_node_is_call(node, "noise"))
        return rk_node_fail(node, error, "`%s` compares runs, so it can stand only in a check", node->text);
    if (rk_metrics_look_up(scope->metrics, scope->entry, node->text))
        return rk_node_fail(node, error,
                            "one function's value can be read only in a check; a metric is worked out for each row");
    if (rk_node_is_call(node, "FNAME") || rk_node_is_call(node, "OBJECT") || rk_node_is_call(node, "FILE") ||
        rk_node_is_call(node, "CALLS"))
        return rk_node_fail(node, error, "%s tests packets, so it can stand only in an aggregate or after `where`",
                            node->text);
    if (!rk_refuse_scalar_function(node, error))
        return false;
    RkSuggestion suggestion = {.wanted = rk_node_is_call(node, "avg") || rk_node_is_call(node, "average") ? "mean"
                                                                                                          : node->text};
    g_autoptr(GString) known = g_string_new("; there are ");
    for (size_t i = 0; rk_aggregate_name(i); i++) {
        rk_suggestion_offer(&suggestion, rk_aggregate_name(i));
        g_string_append_printf(known, "%s, ", rk_aggregate_name(i));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        rk_suggestion_offer(&suggestion, functions[i].name);
    rk_scalar_functions_suggest(&suggestion);
    g_autoptr(GList) macros = g_list_sort(g_hash_table_get_keys(scope->metrics->users_macros), (GCompareFunc)strcmp);
    for (const GList *macro = macros; macro; macro = macro->next)
        rk_suggestion_offer(&suggestion, macro->data);
    g_autofree char *advice = rk_suggestion_text(
        &suggestion, g_string_append(known, "abs, sqrt, log2, floor, otherwise, overall and parts")->str);
    return rk_node_fail(node, error, "unknown function `%s`%s", node->text, advice);
}

static bool check_needs(const RkMetrics *metrics, RkEntry *entry, const RkNode *needs, GError **error)
{
    if (!needs)
        return true;
    // Packet types are in lower case; properties and codes in upper case.
    g_autofree char *written = needs->kind != RK_NODE_NAME ? g_strdup("")
                               : needs->qualifier          ? g_strconcat(needs->qualifier, ".", needs->text, NULL)
                                                           : g_strdup(needs->text);
    g_autofree char *upper = g_ascii_strup(written, -1);
    g_autofree char *lower = g_ascii_strdown(written, -1);
    const char *feature = rk_schema_feature_advice(lower) ? lower : upper;
    if (!rk_schema_feature_advice(feature))
        return rk_node_fail(needs, error, "`needs` takes a packet type, a property, or a code such as MSTATE.USER");
    const RkProperty *property = rk_schema_find(feature);
    bool recorded = rk_dataset_has_feature(metrics->dataset, feature);
    for (RkPacketType type = 0; property && type < RK_PACKET_TYPES; type++)
        recorded = recorded || (rk_dataset_has_feature(metrics->dataset, rk_schema_packet(type)->name) &&
                                rk_dataset_has_property(metrics->dataset, type, property));
    if (!recorded)
        note_missing(entry, rk_dataset_feature_advice(metrics->dataset, feature), NULL);
    return true;
}

static bool is_pure(RkUnit unit)
{
    return unit == RK_UNIT_COUNT || unit == RK_UNIT_RATIO || unit == RK_UNIT_PERCENT;
}

// `unit` is the argument of a clause, or NULL. One that does not just confirm what follows from the formula says what
// its bare numbers count.
static bool compile_in_unit(RkFormulaScope *scope, const RkNode *node, const RkNode *unit, RkOperand *result,
                            RkTraits *traits, GError **error)
{
    const RkUnitClause *clause = rk_unit_clause(unit);
    if (!clause)
        return compile_formula(scope, node, result, traits, error);
    RkConversion outer = scope->conversion;
    RkDimension dimension = {clause->unit == RK_UNIT_SECONDS, clause->unit == RK_UNIT_BYTES,
                             .is_pure = is_pure(clause->unit)};
    scope->conversion = RK_CONVERTED;
    if (!compile_formula(scope, node, result, traits, error))
        return false;
    scope->conversion = RK_AS_WRITTEN;
    if ((clause->per_second > 1 || result->dimension.time != dimension.time) &&
        !compile_formula(scope, node, result, traits, error))
        return false;
    scope->conversion = outer;
    RkGraph *graph = scope->scope.graph;
    if (clause->per_second > 1 && !traits->in_seconds)
        result->value = rk_value_binary(graph, RK_NODE_DIVIDE, result->value,
                                        rk_value_defined(rk_graph_real(graph, clause->per_second)));
    result->dimension = dimension;
    traits->unit = clause->unit;
    traits->in_seconds = clause->unit == RK_UNIT_SECONDS;
    return true;
}

static bool dispatch_call(RkFormulaScope *scope, const RkNode *node, RkOperand *result, RkTraits *traits,
                          GError **error)
{
    if (node->unit || node->needs)
        return check_needs(scope->metrics, scope->entry, node->needs, error) &&
               compile_in_unit(scope, rk_node_child(node, 0), node->unit, result, traits, error);
    if (rk_node_is_call(node, "where") && node->where && !node->label && rk_node_child_count(node) == 1)
        return compile_formula(scope, rk_node_child(node, 0), result, traits, error) &&
               rk_narrow(scope, node, &result->value, error);
    if (!node->qualifier && rk_is_aggregate(node->text))
        return rk_compile_aggregate(scope, node, result, traits, error);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (!rk_node_is_call(node, functions[i].name))
            continue;
        if (node->label || node->where)
            return rk_node_fail((node->label ? node->label : node->where), error,
                                "only an aggregate takes a packet type or `where`; a formula with a condition needs "
                                "parentheses of its own");
        return functions[i].compile(scope, node, result, traits, error);
    }
    return fail_unknown_call(scope, node, error);
}

static bool compile_call(RkScope *base, const RkNode *node, RkOperand *result, GError **error)
{
    RkFormulaScope *scope = (RkFormulaScope *)base;
    GHashTable *calls = scope->calls[scope->conversion][scope->reading];
    int outer_passes = scope->passes;
    if (!g_hash_table_contains(calls, node)) {
        Compiled compiled = {.operand.value = undefined, .traits.shape = RK_SHAPE_OTHER};
        scope->passes = 0;
        if (!dispatch_call(scope, node, &compiled.operand, &compiled.traits, error))
            return false;
        if ((compiled.passes = scope->passes) > RK_MAX_PASSES)
            return rk_node_fail(node, error,
                                "overall() inside aggregates makes this need more than the limit of %d passes",
                                RK_MAX_PASSES);
        g_hash_table_insert(calls, rk_unconst(node), g_memdup2(&compiled, sizeof compiled));
    }
    const Compiled *compiled = g_hash_table_lookup(calls, node);
    *result = compiled->operand;
    scope->passes = MAX(outer_passes, compiled->passes);
    note_traits(scope, node, compiled->traits);
    return true;
}

static bool compile_entry(RkFormulaScope *scope, GError **error)
{
    RkEntry *entry = scope->entry;
    const RkStatement *statement = entry->expanded;
    for (scope->conversion = 0; scope->conversion < RK_CONVERSIONS; scope->conversion++) {
        bool is_converted = scope->conversion == RK_CONVERTED;
        for (scope->reading = 0; scope->reading < RK_READINGS; scope->reading++) {
            RkOperand operand;
            if (!compile_in_unit(scope, statement->expression, statement->clauses[RK_CLAUSE_UNIT], &operand,
                                 is_converted ? &entry->traits : &entry->traits_as_written, error))
                return false;
            (is_converted ? entry->values : entry->values_as_written)[scope->reading] = operand.value;
            entry->dimension = operand.dimension;
        }
    }
    entry->passes = scope->passes;
    entry->metric.unit = entry->traits.unit = rk_unit_of(entry->dimension, entry->traits);
    entry->dimension.is_pure = is_pure(entry->metric.unit);
    entry->metric.adds_up = entry->traits.shape == RK_SHAPE_ADDITIVE;
    entry->metric.is_static = entry->traits.shape == RK_SHAPE_STATIC;
    return true;
}

bool rk_entry_compile(RkMetrics *metrics, RkEntry *entry, GError **error)
{
    if (!check_needs(metrics, entry, entry->expanded->clauses[RK_CLAUSE_NEEDS], error))
        return false;
    RkScope base = {.graph = metrics->formulas, .all_real = true, .name = compile_name, .call = compile_call};
    RkFormulaScope scope = {base, metrics, .entry = entry};
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (RkConversion conversion = 0; conversion < RK_CONVERSIONS; conversion++) {
        g_ptr_array_add(tables, scope.traits[conversion] = g_hash_table_new_full(NULL, NULL, NULL, g_free));
        for (RkAggregateReading reading = 0; reading < RK_READINGS; reading++)
            g_ptr_array_add(tables, scope.calls[conversion][reading] = g_hash_table_new_full(NULL, NULL, NULL, g_free));
    }
    return compile_entry(&scope, error);
}

double rk_formula_evaluate(const RkGraph *graph, RkValue value, const double *const *columns)
{
    g_autoptr(RkProgram) program = rk_program_new(graph, (RkRef[]){value.number, value.defined}, 2, NULL);
    g_autoptr(RkMachine) machine = rk_machine_new(program);
    rk_machine_run(machine, (RkInput){(const RkInteger *const *)columns, NULL}, 0, 1);
    const RkReal *number = rk_machine_output(machine, 0);
    return *(const RkTruth *)rk_machine_output(machine, 1) ? *number + 0.0 : NAN; // never -0
}

double rk_metrics_empty_value(const RkMetrics *metrics, const RkMetric *metric)
{
    return rk_metrics_empty_value_in(metrics, metric, NULL);
}

double rk_metrics_empty_value_in(const RkMetrics *metrics, const RkMetric *metric, const RkFunction *function)
{
    static const double zero = 0, unknown = NAN;
    if (metric->adds_up)
        return 0;
    size_t count = RK_COLUMN_AGGREGATES + metrics->aggregates->len * RK_READINGS;
    g_autofree const double **columns = g_new(const double *, count);
    for (size_t i = 0; i < count; i++)
        columns[i] = &unknown;
    const double size = rk_static_value(function, RK_COLUMN_SIZE),
                 address = rk_static_value(function, RK_COLUMN_ADDRESS);
    columns[RK_COLUMN_SIZE] = &size;
    columns[RK_COLUMN_ADDRESS] = &address;
    for (size_t i = 0; i < metrics->aggregates->len; i++) {
        RkAccumulatorKind kind = ((const RkAggregate *)metrics->aggregates->pdata[i])->kind;
        for (RkFlavor flavor = 0; flavor < RK_FLAVORS; flavor++)
            if (kind == RK_ACCUMULATOR_INTEGER_SUM || kind == RK_ACCUMULATOR_REAL_SUM ||
                kind == RK_ACCUMULATOR_DISTINCT)
                columns[RK_COLUMN_AGGREGATES + i * RK_READINGS + flavor] = &zero;
    }
    return rk_formula_evaluate(metrics->formulas, ((const RkEntry *)metric)->values[RK_EXCLUSIVE], columns);
}
