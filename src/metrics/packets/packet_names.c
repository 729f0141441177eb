// What names and calls mean in an expression over packets.
#include "experiment/dataset/recordings.h"
#include "experiment/dataset/regions.h"
#include "metrics/packets/packet_scope.h"
#include "metrics/packets/system_codes.h"

static const RkValue lacking = {.defined = RK_FALSE, .absent = RK_TRUE};

static bool fail_foreign_property(const RkPacketScope *scope, const RkNode *node, const RkProperty *property,
                                  GError **error)
{
    g_autoptr(GString) owners = g_string_new(NULL);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        if (property->packet_types >> type & 1)
            g_string_append_printf(owners, "%s`%s`", owners->len ? " and " : "", rk_schema_packet(type)->name);
    }
    return rk_node_fail(node, error, "`%s` packets have no %s; %s packets do", rk_schema_packet(scope->type)->name,
                        property->name, owners->str);
}

static char *explain_missing(const RkProperty *property, RkPacketType type)
{
    // The option that records the packets themselves is no help, since they are there.
    const char *advice = rk_schema_feature_advice(property->name);
    const char *general = rk_schema_feature_advice(rk_schema_packet(g_bit_nth_lsf(property->packet_types, -1))->name);
    bool helps = g_strcmp0(advice, general) != 0;
    return g_strdup_printf("this experiment's `%s` packets have no %s%s%s", rk_schema_packet(type)->name,
                           property->name, helps ? "; " : "", helps ? advice : "");
}

static bool compile_property(RkPacketScope *scope, const RkNode *node, const RkProperty *property, RkOperand *result,
                             GError **error)
{
    bool in_schema = property->packet_types >> scope->type & 1;
    if (!in_schema && scope->missing)
        return fail_foreign_property(scope, node, property, error);
    result->kind = property->kind == RK_VALUE_TEXT ? RK_OPERAND_TEXT : RK_OPERAND_NUMBER;
    result->time = property->kind == RK_VALUE_NANOSECONDS    ? RK_TIME_NANOSECONDS
                   : property->kind == RK_VALUE_MICROSECONDS ? RK_TIME_MICROSECONDS
                                                             : RK_TIME_NONE;
    result->dimension = (RkDimension){result->time != RK_TIME_NONE, property->kind == RK_VALUE_BYTES,
                                      .decades = !result->time                          ? 0
                                                 : result->time == RK_TIME_MICROSECONDS ? 6
                                                                                        : 9};
    size_t column = rk_packets_column_number(scope->packets, property);
    result->value = rk_value_defined(rk_graph_column(scope->scope.graph, column, RK_TYPE_Integer));
    if (scope->packets->stands_for_threads
            ? !rk_property_is_of_thread(property)
            : !in_schema || !rk_dataset_has_property(scope->packets->dataset, scope->type, property)) {
        result->value.defined = RK_FALSE;
        result->value.absent = RK_TRUE;
        if (scope->missing && !*scope->missing)
            *scope->missing = explain_missing(property, scope->type);
    } else if (property->kind != RK_VALUE_TEXT && property->kind != RK_VALUE_STACK) {
        result->value.defined = rk_graph_present(scope->scope.graph, column);
    }
    return true;
}

// REGION_TIME, or with a `name` REGION_TIME("name"). Outside such a region it is undefined.
static bool compile_region_time(RkPacketScope *scope, const RkNode *node, const char *name, RkOperand *result,
                                GError **error)
{
    const RkDataset *dataset = scope->packets->dataset;
    const RkProperty *innermost = rk_dataset_find_property(dataset, "REGION_TIME");
    const RkProperty *property = name ? rk_regions_time_property(dataset, name) : innermost;
    if (!property)
        return rk_node_fail(node, error, "REGION_TIME can be asked of at most %d names", RK_MOST_TIMED_REGIONS);
    if (!compile_property(scope, node, innermost, result, error))
        return false;
    RkGraph *graph = scope->scope.graph;
    size_t column = rk_packets_column_number(scope->packets, property);
    RkRef length = rk_graph_column(graph, column, RK_TYPE_Integer);
    if (result->value.absent == RK_TRUE)
        return true;
    result->value = rk_value_defined(length);
    result->value.defined = rk_graph_binary(graph, RK_OP_AND, rk_graph_present(graph, column),
                                            rk_graph_binary(graph, RK_OP_LESS, rk_graph_integer(graph, -1), length));
    return true;
}

// The property that has this code, or NULL. A code may be qualified by it: MSTATE.USER.
static const RkProperty *find_owner(const RkNode *node)
{
    RK_EACH_OF (property, rk_schema_properties) {
        if ((!node->qualifier || g_ascii_strcasecmp(property->name, node->qualifier) == 0) &&
            (rk_code_named(property->codes, node->text) || rk_is_system_code(property, node->text)))
            return property;
    }
    return NULL;
}

static bool find_code(const RkDataset *dataset, const RkNode *node, int64_t *value)
{
    // A system call that only other architectures have is a number that no packet has.
    static const RkCode truths[] = {{"FALSE", 0}, {"TRUE", 1}, {NULL, 0}}, foreign_call = {NULL, -2};
    const RkProperty *owner = find_owner(node);
    const RkCode *code = owner             ? rk_system_code_alias(node->text)
                         : node->qualifier ? NULL
                                           : rk_code_named(truths, node->text);
    if (owner && !code)
        code = rk_code_named(rk_codes_of(dataset, owner), node->text) ?: &foreign_call;
    *value = code ? code->value : 0;
    return code != NULL;
}

static bool fail_unknown_name(const RkPacketScope *scope, const RkNode *node, GError **error)
{
    g_autofree char *name = rk_node_source(node);
    RkSuggestion suggestion = {.wanted = name};
    RK_EACH_OF (property, rk_dataset_properties, scope->packets->dataset) {
        if (scope->missing && !(property->packet_types >> scope->type & 1))
            continue;
        rk_suggestion_offer(&suggestion, property->name);
        for (const RkCode *code = rk_codes_of(scope->packets->dataset, property); code && code->name; code++)
            rk_suggestion_offer(&suggestion, code->name);
    }
    rk_suggestion_offer(&suggestion, "STACK");
    rk_suggestion_offer(&suggestion, "LEAF");
    g_autofree char *advice = rk_suggestion_text(
        &suggestion, "; names here are those that `analyze -describe` lists, not metrics, and text needs quotes");
    return rk_node_fail(node, error, "unknown property `%s`%s", name, advice);
}

static bool compile_name(RkScope *base, const RkNode *node, RkOperand *result, GError **error)
{
    RkPacketScope *scope = (RkPacketScope *)base;
    if (rk_is_stack_name(node) && scope->packets->stands_for_threads) {
        *result = (RkOperand){.kind = RK_OPERAND_SET, .value = lacking, .is_also_number = true};
        return true;
    }
    if (rk_is_stack_name(node)) {
        RkRef stack = rk_packets_stack(scope->packets, scope->type);
        RkRef leaf = rk_packet_scope_gather(scope, "LEAF", rk_lookup_table_new(RK_TABLE_LEAF, true), stack);
        *result = (RkOperand){
            .kind = RK_OPERAND_SET, .value = rk_value_defined(leaf), .is_also_number = rk_is_stack_of_functions(node)};
        return true;
    }
    const RkProperty *property = node->qualifier ? NULL : rk_dataset_find_property(scope->packets->dataset, node->text);
    if (property && g_str_equal(property->name, "REGION_TIME"))
        return compile_region_time(scope, node, NULL, result, error);
    if (property)
        return compile_property(scope, node, property, result, error);
    int64_t code;
    if (!find_code(scope->packets->dataset, node, &code))
        return fail_unknown_name(scope, node, error);
    const RkProperty *owner = find_owner(node);
    if (owner && !rk_codes_of(scope->packets->dataset, owner))
        return rk_node_fail(node, error,
                            "system calls have names only where all experiments are of x86-64, or all of "
                            "AArch64; write the number");
    result->value = rk_value_defined(rk_graph_integer(base->graph, code));
    return true;
}

// The HWCTAG of the counter with that name, or -1.
static int64_t find_counter(RkPacketScope *scope, const char *name)
{
    size_t count;
    const RkCounter *counters = rk_dataset_counters(scope->packets->dataset, &count);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(counters[i].name, name) == 0)
            return (int64_t)i;
    }
    if (scope->missing) {
        g_autofree char *event = g_strdelimit(g_strdup(name), "_", '-');
        g_free(*scope->missing);
        *scope->missing = strcmp(name, "samples") == 0
                              ? g_strdup("only imported profiles have it; `collect -p on` records `totalcpu`")
                              : g_strdup_printf("record it with `collect -h %s`", event);
    }
    return -1;
}

// Seconds may miss a whole number of nanoseconds by a rounding, and EVT_TIME == overall(longest) must still hold.
static RkValue to_nanoseconds(RkGraph *graph, RkValue seconds, int power)
{
    RkValue exact =
        rk_value_binary(graph, RK_NODE_MULTIPLY, seconds, rk_value_defined(rk_graph_real(graph, pow(1e9, power))));
    RkValue whole = rk_value_unary(
        graph, RK_NODE_FLOOR, rk_value_binary(graph, RK_NODE_ADD, exact, rk_value_defined(rk_graph_real(graph, 0.5))));
    RkValue miss = rk_value_unary(graph, RK_NODE_ABSOLUTE, rk_value_binary(graph, RK_NODE_SUBTRACT, exact, whole));
    RkValue rounding = rk_value_binary(graph, RK_NODE_MULTIPLY, rk_value_unary(graph, RK_NODE_ABSOLUTE, exact),
                                       rk_value_defined(rk_graph_real(graph, 1e-15)));
    return rk_value_choose(graph, rk_value_binary(graph, RK_NODE_LESS, miss, rounding), whole, exact);
}

// A time behaves as a time literal does: it takes the unit of what it meets.
static bool compile_overall(const RkPacketScope *scope, const RkNode *node, RkOperand *result, GError **error)
{
    if (!scope->formulas)
        return rk_node_fail(node, error, "`overall` stands only in a metric, as in (m where HSIZE > overall(typical))");
    RkGraph *formulas = scope->formulas->graph;
    if (!rk_compile(scope->formulas, node, result, error))
        return false;
    RkValue value =
        result->dimension.time ? to_nanoseconds(formulas, result->value, result->dimension.time) : result->value;
    result->value =
        rk_value_finite(scope->scope.graph, rk_graph_late(scope->scope.graph, rk_value_or_nan(formulas, value)));
    result->time = result->dimension.time == 1 ? RK_TIME_LITERAL : RK_TIME_NONE;
    result->dimension =
        (RkDimension){result->dimension.time, result->dimension.bytes, .decades = 9 * result->dimension.time};
    return true;
}

static bool compile_call(RkScope *base, const RkNode *node, RkOperand *result, GError **error)
{
    if (rk_node_is_call(node, "overall"))
        return compile_overall((RkPacketScope *)base, node, result, error);
    if (rk_node_is_call(node, "CALLS")) {
        result->value = lacking;
        return ((RkPacketScope *)base)->packets->stands_for_threads ||
               rk_compile_calls((RkPacketScope *)base, node, &result->value, error);
    }
    if (rk_node_is_call(node, "where"))
        return rk_node_fail(node, error, "`where` follows a formula of metrics; between tests of a packet write `&&`");
    if (node->label && rk_scalar_function_arity(node->text))
        return rk_node_fail(node, error, "an aggregate can stand inside another only within overall()");
    if (!rk_refuse_scalar_function(node, error))
        return false;
    bool is_counter = g_ascii_strcasecmp(node->text, "COUNTER") == 0;
    bool is_region = g_ascii_strcasecmp(node->text, "REGION_TIME") == 0;
    if (g_ascii_strcasecmp(node->text, "FILEIOVFD") == 0)
        return rk_node_fail(node, error, "a file is chosen by its name: IOFNAME =~ \"REGEX\"");
    if (node->qualifier || (!is_counter && !is_region && !rk_is_pattern_call(node->text)))
        return rk_node_fail(node, error,
                            "`%s` cannot be called on a packet; the functions here are "
                            "abs, sqrt, log2, floor, min, max, otherwise, overall, FNAME, OBJECT, FILE, CALLS, LINE, "
                            "PC, COUNTER and REGION_TIME",
                            node->text);
    if (rk_node_child_count(node) != 1 || node->label || node->where || rk_node_child(node, 0)->kind != RK_NODE_STRING)
        return rk_node_fail(node, error, "%s takes one text in double quotes", node->text);
    if (is_region)
        return compile_region_time((RkPacketScope *)base, node, rk_node_child(node, 0)->text, result, error);
    if (is_counter) {
        int64_t tag = find_counter((RkPacketScope *)base, rk_node_child(node, 0)->text);
        result->value = rk_value_defined(rk_graph_integer(base->graph, tag));
    } else {
        result->kind = RK_OPERAND_SET;
    }
    return true;
}

static RkRef text_equals(RkScope *base, RkRef text, const char *string)
{
    const RkCatalog *catalog = rk_dataset_catalog(((RkPacketScope *)base)->packets->dataset);
    for (size_t i = 0, count = rk_catalog_text_count(catalog); i < count; i++) {
        if (strcmp(rk_catalog_text(catalog, i), string) == 0)
            return rk_graph_binary(base->graph, RK_OP_EQUAL, text, rk_graph_integer(base->graph, (int64_t)i));
    }
    return RK_FALSE;
}

static RkRef text_matches(RkScope *base, RkRef text, GRegex *pattern)
{
    RkLookupTable *table = rk_lookup_table_new(RK_TABLE_TEXT, false);
    rk_lookup_table_add_pattern(table, (RkPattern){.regex = pattern});
    g_autofree char *name = g_strdup_printf("=~ \"%s\"", g_regex_get_pattern(pattern));
    return rk_packet_scope_gather((RkPacketScope *)base, name, table, text);
}

static bool test_stack(RkScope *base, const RkNode *node, RkNodeKind kind, RkOperands left, RkOperands right,
                       RkValue *result, GError **error)
{
    *result = lacking;
    return ((RkPacketScope *)base)->packets->stands_for_threads ||
           rk_compile_stack_test(base, node, kind, left, right, result, error);
}

static bool refuse_foreign_code(const RkDataset *dataset, const RkNode *tested, const RkNode *code, GError **error)
{
    if (tested->kind != RK_NODE_NAME || tested->qualifier || code->kind != RK_NODE_NAME ||
        (!code->qualifier && rk_dataset_find_property(dataset, code->text)))
        return true;
    const RkProperty *property = rk_dataset_find_property(dataset, tested->text), *owner = find_owner(code);
    if (!property || !owner ||
        g_str_equal(owner->name, g_str_equal(property->name, "DLHELDTYPE") ? "STYPE" : property->name))
        return true;
    RkSuggestion suggestion = {.wanted = code->text};
    for (const RkCode *own = rk_codes_of(dataset, property); own && own->name; own++)
        rk_suggestion_offer(&suggestion, own->name);
    g_autofree char *other =
        suggestion.best ? g_strdup_printf(", or %s with %s", property->name, suggestion.best) : NULL;
    return rk_node_fail(code, error, "%s is a code of %s, not of %s; compare %s with it%s", code->text, owner->name,
                        property->name, owner->name, other ?: "");
}

static bool check_comparison(RkScope *base, const RkNode *one, const RkNode *other, GError **error)
{
    const RkDataset *dataset = ((RkPacketScope *)base)->packets->dataset;
    return refuse_foreign_code(dataset, one, other, error) && refuse_foreign_code(dataset, other, one, error);
}

// Whether the expression reads the packet. Leaves any code that is spelt like a metric in `code`.
static bool reads_packet(const RkDataset *dataset, const RkNode *node, const RkNode **code)
{
    if (node->kind == RK_NODE_NAME && !rk_is_stack_name(node) &&
        (node->qualifier || !rk_dataset_find_property(dataset, node->text))) {
        if (!node->qualifier && g_ascii_islower(node->text[0]) && find_owner(node))
            *code = node;
        return false;
    }
    if (rk_node_is_call(node, "overall"))
        return false;
    bool reads = node->kind == RK_NODE_NAME || rk_node_is_call(node, "CALLS");
    for (size_t i = 0; !reads && i < rk_node_child_count(node); i++)
        reads = reads_packet(dataset, rk_node_child(node, i), code);
    return reads;
}

// In `where sleep > 5ms` the user means the metric, but it would be the code 7, and so hold for all packets or none.
static bool refuse_lone_codes(const RkDataset *dataset, const RkNode *node, GError **error)
{
    if (node->kind == RK_NODE_AND || node->kind == RK_NODE_OR) {
        return refuse_lone_codes(dataset, rk_node_child(node, 0), error) &&
               refuse_lone_codes(dataset, rk_node_child(node, 1), error);
    }
    const RkNode *code = NULL;
    if (reads_packet(dataset, node, &code) || !code)
        return true;
    g_autofree char *upper = g_ascii_strup(code->text, -1);
    return rk_node_fail(code, error,
                        "here `%s` is a code, the same for every packet, and not a metric; test it as in %s == %s",
                        code->text, find_owner(code)->name, upper);
}

static RkPacketScope scope_of(RkPackets *packets, RkPacketType type, char **missing, RkScope *formulas)
{
    RkScope base = {.graph = packets->graphs[type],
                    .name = compile_name,
                    .call = compile_call,
                    .check_comparison = check_comparison,
                    .text_equals = text_equals,
                    .text_matches = text_matches,
                    .membership = test_stack};
    return (RkPacketScope){base, packets, type, missing, formulas};
}

bool rk_packets_compile(RkPackets *packets, RkPacketType type, const RkNode *node, RkAggregateContext *context,
                        RkOperand *result, GError **error)
{
    RkPacketScope scope =
        scope_of(packets, type, context ? &context->missing : NULL, context ? context->formulas : NULL);
    return refuse_lone_codes(packets->dataset, node, error) &&
           (context && context->takes_text ? rk_compile_number_or_text : rk_compile)(&scope.scope, node, result, error);
}

bool rk_packets_compile_lenient(RkPackets *packets, RkPacketType type, const RkNode *node, RkScope *formulas,
                                RkRef *keep, GError **error)
{
    RkPacketScope scope = scope_of(packets, type, NULL, formulas);
    RkOperand condition;
    if (!refuse_lone_codes(packets->dataset, node, error) || !rk_compile(&scope.scope, node, &condition, error))
        return false;
    RkGraph *graph = packets->graphs[type];
    *keep = rk_graph_binary(graph, RK_OP_OR, rk_value_holds(graph, condition.value), condition.value.absent);
    return true;
}

bool rk_packets_compile_filter(RkPackets *packets, RkPacketType type, const RkStatement *filter, RkRef *keep,
                               GError **error)
{
    *keep = RK_TRUE;
    return !filter || !filter->expression ||
           rk_packets_compile_lenient(packets, type, filter->expression, NULL, keep, error);
}
