// Expressions over metrics: what their names and calls mean.
#include "experiment/dataset/gaps.h"
#include "expr/program.h"
#include "metrics/define/binding.h"

static const RkValue undefined = {RK_FALSE, RK_FALSE, RK_FALSE};

static bool is_call(const RkNode *node, const char *name)
{
    return !node->qualifier && g_ascii_strcasecmp(node->text, name) == 0;
}

bool rk_call_takes_metrics(const RkNode *call)
{
    return is_call(call, "overall") || is_call(call, "parts");
}

static void note_traits(RkFormulaScope *scope, const RkNode *node, RkTraits traits)
{
    g_hash_table_insert(scope->traits, (gpointer)node, g_memdup2(&traits, sizeof traits));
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
    if (used) {
        rk_source_fail(scope->scope.source, node->span, error, "`%s` is text, and a formula needs numbers", node->text);
        return NULL;
    }
    RkSuggestion suggestion = {.wanted = node->text};
    rk_metrics_suggest(scope->metrics, &suggestion);
    const RkProperty *property = rk_dataset_find_property(scope->metrics->dataset, node->text);
    if (property && strcmp(property->name, node->text) == 0) {
        rk_source_fail(scope->scope.source, node->span, error,
                       "%s is a property of packets, so it needs an aggregate, as in sum(%s: %s)", property->name,
                       rk_schema_packet(g_bit_nth_lsf(property->packet_types, -1))->name, property->name);
        return NULL;
    }
    g_autofree char *advice = rk_suggestion_text(&suggestion, "; `analyze -metric_list` lists the metrics");
    rk_source_fail(scope->scope.source, node->span, error, "unknown metric `%s`%s", node->text, advice);
    return NULL;
}

static bool compile_name(RkScope *base, const RkNode *node, RkOperand *result, GError **error)
{
    RkFormulaScope *scope = (RkFormulaScope *)base;
    bool inclusive = g_strcmp0(node->qualifier, "i") == 0;
    if (node->qualifier && !inclusive && strcmp(node->qualifier, "e") != 0)
        return rk_source_fail(base->source, node->span, error,
                              "unknown flavor `%s`; write `e.` for exclusive or `i.` for inclusive", node->qualifier);
    const RkEntry *used = find_metric(scope, node, error);
    if (!used)
        return false;
    if (used->missing)
        note_missing(scope->entry, used->missing, used->lacks ? used->lacks : used->metric.name);

    RkAggregateReading reading = scope->reading;
    if (node->qualifier && reading != RK_READ_OVERALL)
        reading = inclusive ? RK_READ_INCLUSIVE : RK_READ_EXCLUSIVE;
    result->value = used->values[reading];
    RkTraits traits = used->traits;
    if (inclusive && traits.shape == RK_SHAPE_ADDITIVE)
        traits.shape = RK_SHAPE_OTHER;
    note_traits(scope, node, traits);
    return true;
}

static bool compile_overall(RkFormulaScope *scope, const RkNode *node, RkValue *result, RkTraits *traits,
                            GError **error)
{
    if (rk_node_child_count(node) != 1)
        return rk_source_fail(scope->scope.source, node->span, error, "`overall` takes one formula");
    RkFormulaScope inner = *scope;
    inner.reading = RK_READ_OVERALL;
    RkOperand operand;
    if (!rk_compile(&inner.scope, rk_node_child(node, 0), &operand, error))
        return false;
    *result = operand.value;
    *traits = rk_traits_of(rk_node_child(node, 0), scope->traits);
    traits->shape = RK_SHAPE_OVERALL;
    return true;
}

// The sum of those metrics that were recorded.
static bool compile_parts(RkFormulaScope *scope, const RkNode *node, RkValue *result, RkTraits *traits, GError **error)
{
    const RkEntry *first = NULL;
    size_t recorded = 0;
    for (size_t i = 0; i < rk_node_child_count(node); i++) {
        const RkNode *name = rk_node_child(node, i);
        if (name->kind != RK_NODE_NAME || name->qualifier)
            return rk_source_fail(scope->scope.source, name->span, error, "`parts` takes only names of metrics");
        const RkEntry *part = find_metric(scope, name, error);
        if (!part)
            return false;
        first = first ? first : part;
        if (part->missing)
            continue;
        RkValue value = part->values[scope->reading];
        *result = recorded ? rk_value_binary(scope->scope.graph, RK_NODE_ADD, *result, value) : value;
        *traits = recorded ? rk_traits_of_sum(*traits, part->traits) : part->traits;
        recorded++;
    }
    if (!first)
        return rk_source_fail(scope->scope.source, node->span, error, "`parts` takes at least one metric");
    if (!recorded)
        note_missing(scope->entry, first->missing, NULL);
    return true;
}

static bool names_fact(const RkNode *call, const char *fact)
{
    return rk_node_child_count(call) == 1 && rk_node_child(call, 0)->kind == RK_NODE_STRING &&
           strcmp(rk_node_child(call, 0)->text, fact) == 0;
}

static bool compile_run_fact(RkFormulaScope *scope, const RkNode *node, RkValue *result, RkTraits *traits,
                             GError **error)
{
    RkRunSummary summary = rk_dataset_summary(scope->metrics->dataset);
    bool has_java = rk_dataset_has_feature(scope->metrics->dataset, RK_COLLECTIONS_FEATURE);
    const struct {
        const char *name;
        double value;
        const char *advice;
    } facts[] = {
        {"duration", summary.duration, "this format does not keep it; an experiment of `collect` does"},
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
        *result = rk_value_finite(scope->scope.graph, rk_graph_real(scope->scope.graph, facts[i].value));
        *traits = (RkTraits){.shape = RK_SHAPE_OVERALL};
        return true;
    }
    return rk_source_fail(scope->scope.source, node->span, error,
                          "`run` takes \"duration\", \"exitstatus\", \"lost\" or \"gcduration\"");
}

static bool compile_function_fact(RkFormulaScope *scope, const RkNode *node, RkValue *result, RkTraits *traits,
                                  GError **error)
{
    bool is_size = names_fact(node, "size"), is_name = names_fact(node, "name");
    if (!is_size && !is_name && !names_fact(node, "address"))
        return rk_source_fail(scope->scope.source, node->span, error,
                              "`function` takes \"name\", \"size\" or \"address\"");
    RkGraph *graph = scope->scope.graph;
    if (!is_name && scope->reading != RK_READ_OVERALL)
        *result =
            rk_value_finite(graph, rk_graph_column(graph, is_size ? RK_COLUMN_SIZE : RK_COLUMN_ADDRESS, RK_TYPE_Real));
    *traits = (RkTraits){.shape = RK_SHAPE_STATIC,
                         .unit = is_name   ? RK_UNIT_TEXT
                                 : is_size ? RK_UNIT_BYTES
                                           : RK_UNIT_ADDRESS};
    return true;
}

static const struct {
    const char *name;
    bool (*compile)(RkFormulaScope *scope, const RkNode *node, RkValue *result, RkTraits *traits, GError **error);
} functions[] = {
    {"overall", compile_overall},
    {"parts", compile_parts},
    {"run", compile_run_fact},
    {"function", compile_function_fact},
};

static bool fail_unknown_call(const RkFormulaScope *scope, const RkNode *node, GError **error)
{
    const RkSourceText *source = scope->scope.source;
    if (is_call(node, "base") || is_call(node, "noise"))
        return rk_source_fail(source, node->span, error, "`%s` compares runs, so it can stand only in a check",
                              node->text);
    if (rk_metrics_look_up(scope->metrics, scope->entry, node->text))
        return rk_source_fail(source, node->span, error,
                              "one function's value can be read only in a check; a metric is worked out for each row");
    if (is_call(node, "FNAME"))
        return rk_source_fail(source, node->span, error, "FNAME tests packets, so it can stand only in an aggregate");
    RkSuggestion suggestion = {.wanted = is_call(node, "avg") || is_call(node, "average") ? "mean" : node->text};
    g_autoptr(GString) known = g_string_new("; there are ");
    for (size_t i = 0; rk_aggregate_name(i); i++) {
        rk_suggestion_offer(&suggestion, rk_aggregate_name(i));
        g_string_append_printf(known, "%s, ", rk_aggregate_name(i));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        rk_suggestion_offer(&suggestion, functions[i].name);
    g_autofree char *advice = rk_suggestion_text(&suggestion, g_string_append(known, "overall and parts")->str);
    return rk_source_fail(source, node->span, error, "unknown function `%s`%s", node->text, advice);
}

static bool dispatch_call(RkFormulaScope *scope, const RkNode *node, RkValue *result, RkTraits *traits, GError **error)
{
    if (!node->qualifier && rk_is_aggregate(node->text))
        return rk_compile_aggregate(scope, node, result, traits, error);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        if (!is_call(node, functions[i].name))
            continue;
        if (node->label || node->where)
            return rk_source_fail(scope->scope.source, (node->label ? node->label : node->where)->span, error,
                                  "only an aggregate takes a packet type or `where`");
        return functions[i].compile(scope, node, result, traits, error);
    }
    return fail_unknown_call(scope, node, error);
}

static bool compile_call(RkScope *base, const RkNode *node, RkOperand *result, GError **error)
{
    RkTraits traits = {.shape = RK_SHAPE_OTHER};
    result->value = undefined;
    if (!dispatch_call((RkFormulaScope *)base, node, &result->value, &traits, error))
        return false;
    note_traits((RkFormulaScope *)base, node, traits);
    return true;
}

static bool check_needs(const RkMetrics *metrics, RkEntry *entry, GError **error)
{
    const RkNode *needs = entry->statement->clauses[RK_CLAUSE_NEEDS];
    if (!needs)
        return true;
    // Packet types are in lower case; properties and codes in upper case.
    g_autofree char *written = rk_node_source(&entry->statement->source, needs);
    g_autofree char *upper = g_ascii_strup(written, -1);
    g_autofree char *lower = g_ascii_strdown(written, -1);
    const char *feature = rk_schema_feature_advice(lower) ? lower : upper;
    if (!rk_schema_feature_advice(feature))
        return rk_source_fail(&entry->statement->source, needs->span, error,
                              "`needs` takes a packet type, a property, or a code such as MSTATE.USER");
    const RkProperty *property = rk_schema_find(feature);
    bool recorded = rk_dataset_has_feature(metrics->dataset, feature);
    for (RkPacketType type = 0; property && type < RK_PACKET_TYPES; type++)
        recorded = recorded || (rk_dataset_has_feature(metrics->dataset, rk_schema_packet(type)->name) &&
                                rk_dataset_has_property(metrics->dataset, type, property));
    if (!recorded)
        note_missing(entry, rk_dataset_feature_advice(metrics->dataset, feature), NULL);
    return true;
}

static void apply_unit(RkGraph *graph, RkEntry *entry)
{
    const RkUnitClause *clause = rk_statement_unit(entry->statement);
    if (!clause)
        return;
    for (RkAggregateReading reading = 0; clause->per_second > 1 && !entry->traits.in_seconds && reading < RK_READINGS;
         reading++) {
        RkValue divisor = rk_value_defined(rk_graph_real(graph, clause->per_second));
        entry->values[reading] = rk_value_binary(graph, RK_NODE_DIVIDE, entry->values[reading], divisor);
    }
    entry->traits.unit = clause->unit;
    entry->traits.in_seconds = clause->unit == RK_UNIT_SECONDS;
}

bool rk_entry_compile(RkMetrics *metrics, RkEntry *entry, GError **error)
{
    if (!check_needs(metrics, entry, error))
        return false;
    g_autoptr(GHashTable) traits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    RkScope base = {.graph = metrics->formulas,
                    .source = &entry->statement->source,
                    .all_real = true,
                    .name = compile_name,
                    .call = compile_call};
    for (RkAggregateReading reading = 0; reading < RK_READINGS; reading++) {
        RkFormulaScope scope = {base, metrics, entry, reading, traits};
        RkOperand operand;
        if (!rk_compile(&scope.scope, entry->statement->expression, &operand, error))
            return false;
        entry->values[reading] = operand.value;
    }
    entry->traits = rk_traits_of(entry->statement->expression, traits);
    apply_unit(metrics->formulas, entry);
    entry->metric.unit = entry->traits.unit;
    entry->metric.adds_up = entry->traits.shape == RK_SHAPE_ADDITIVE;
    entry->metric.is_static = entry->traits.shape == RK_SHAPE_STATIC;
    return true;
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
            if (kind == RK_ACCUMULATOR_INTEGER_SUM || kind == RK_ACCUMULATOR_REAL_SUM)
                columns[RK_COLUMN_AGGREGATES + i * RK_READINGS + flavor] = &zero;
    }
    return rk_formula_evaluate(metrics->formulas, ((const RkEntry *)metric)->values[RK_EXCLUSIVE], columns);
}
