#include "expr/compile.h"

static bool compile_any(RkScope *scope, const RkNode *node, RkOperand *result, GError **error);

static RkOperand literal(RkScope *scope, RkLiteral literal)
{
    bool is_time = literal.unit == RK_LITERAL_NANOSECONDS;
    RkOperand result = {.dimension = {.time = is_time, .bytes = literal.unit == RK_LITERAL_BYTES}};
    if (scope->all_real) {
        result.value = rk_value_defined(rk_graph_real(scope->graph, literal.real / (is_time ? 1e9 : 1)));
        return result;
    }
    result.value = rk_value_defined(literal.is_real ? rk_graph_real(scope->graph, literal.real)
                                                    : rk_graph_integer(scope->graph, literal.integer));
    result.time = is_time ? RK_TIME_LITERAL : RK_TIME_NONE;
    result.dimension.decades = is_time ? 9 : 0;
    static const double conversions[] = {1e3, 1e6, 1e9, 1e12, 1e-3, 1e-6, 1e-9, 0x1p10, 0x1p20, 0x1p30};
    for (size_t i = 0; literal.unit == RK_LITERAL_PLAIN && i < G_N_ELEMENTS(conversions); i++)
        result.dimension.is_converted |= literal.real == conversions[i];
    return result;
}

static bool need_number(RkOperand *operand, GError **error)
{
    if (operand->kind == RK_OPERAND_SET && operand->is_also_number)
        operand->kind = RK_OPERAND_NUMBER;
    if (operand->kind == RK_OPERAND_NUMBER)
        return true;
    return rk_node_fail(operand->node, error, "a number is needed here, but this is %s",
                        operand->kind == RK_OPERAND_SET ? "a list; test it with `SOME IN`"
                                                        : "text, which is compared with `==` or `=~`");
}

bool rk_compile(RkScope *scope, const RkNode *node, RkOperand *result, GError **error)
{
    return compile_any(scope, node, result, error) && need_number(result, error);
}

bool rk_compile_number_or_text(RkScope *scope, const RkNode *node, RkOperand *result, GError **error)
{
    return compile_any(scope, node, result, error) && (result->kind == RK_OPERAND_TEXT || need_number(result, error));
}

static bool need_integer(RkScope *scope, RkOperand *operand, GError **error)
{
    if (!scope->all_real && rk_graph_is_real(scope->graph, operand->value.number))
        return rk_node_fail(operand->node, error,
                            "shifts and bitwise operators need integers, but this is a real number");
    operand->value = rk_value_to_integer(scope->graph, operand->value);
    return true;
}

static RkValue to_microseconds(RkGraph *graph, RkValue nanoseconds)
{
    const RkOperation *operation = rk_graph_operation(graph, nanoseconds.number);
    bool is_whole = operation->opcode == RK_OP_CONSTANT && operation->type != RK_TYPE_Real &&
                    operation->immediate.integer % 1000 == 0;
    RkRef thousand = is_whole ? rk_graph_integer(graph, 1000) : rk_graph_real(graph, 1000);
    return rk_value_binary(graph, RK_NODE_DIVIDE, nanoseconds, rk_value_defined(thousand));
}

static bool convert_time_literal(RkScope *scope, RkOperand *operand, const RkOperand *other, GError **error)
{
    if (operand->time != RK_TIME_LITERAL || other->time == RK_TIME_LITERAL)
        return true;
    if (other->time == RK_TIME_NONE && other->value.number != RK_FALSE) {
        g_autofree char *text = rk_node_source(other->node);
        return rk_node_fail(operand->node, error,
                            "this is a time, but `%.60s` has no time unit to convert it to; write a plain number",
                            text);
    }
    if (other->time == RK_TIME_MICROSECONDS) {
        operand->value = to_microseconds(scope->graph, operand->value);
        operand->dimension.decades -= 3;
    }
    if (other->time != RK_TIME_NONE)
        operand->time = other->time;
    return true;
}

// For operands that must be of one unit. Only literals convert: properties keep their values.
static bool unify_times(RkScope *scope, RkOperand *a, RkOperand *b, RkTimeUnit *common, GError **error)
{
    if (!convert_time_literal(scope, a, b, error) || !convert_time_literal(scope, b, a, error))
        return false;
    *common = !a->time || !b->time || a->time == b->time ? MAX(a->time, b->time) : RK_TIME_NONE;
    return true;
}

static bool time_of_result(RkScope *scope, RkUnitRule rule, RkOperand *a, RkOperand *b, RkTimeUnit *time,
                           GError **error)
{
    *time = RK_TIME_NONE;
    if ((rule == RK_UNITS_PRODUCT && (!a->time || !b->time)) || (rule == RK_UNITS_QUOTIENT && !b->time)) {
        *time = MAX(a->time, b->time);
        return true;
    }
    bool is_kept = rule == RK_UNITS_SHARED || rule == RK_UNITS_SUM || rule == RK_UNITS_REMAINDER;
    RkTimeUnit dropped;
    return rule == RK_UNITS_NONE || unify_times(scope, a, b, is_kept ? time : &dropped, error);
}

static bool fail_dimensions(const RkOperand *a, const RkOperand *b, GError **error)
{
    g_autofree char *first = rk_node_source(a->node), *first_unit = rk_dimension_text(a->dimension);
    g_autofree char *second_unit = rk_dimension_text(b->dimension);
    bool is_scale = a->dimension.time == b->dimension.time && a->dimension.bytes == b->dimension.bytes;
    return rk_node_fail(b->node, error, "this is %s, but `%.60s` is %s, so they cannot be added or compared%s",
                        second_unit, first, first_unit, is_scale ? "; multiply the microseconds by 1000" : "");
}

// Sets the units of `result`.
static bool find_units(RkScope *scope, RkUnitRule rule, RkOperand *a, RkOperand *b, RkOperand *result, GError **error)
{
    if (!time_of_result(scope, rule, a, b, &result->time, error))
        return false;
    bool must_agree = rule == RK_UNITS_COMPARED || rule == RK_UNITS_SHARED || rule == RK_UNITS_SUM;
    if (must_agree && !rk_dimensions_agree(a->dimension, b->dimension))
        return fail_dimensions(a, b, error);
    result->dimension = rk_dimension_of_result(rule, a->dimension, b->dimension);
    return rule != RK_UNITS_COMPARED || !scope->check_comparison ||
           scope->check_comparison(scope, a->node, b->node, error);
}

static bool need_operands(RkScope *scope, RkNodeKind kind, RkOperand *a, RkOperand *b, RkOperand *result,
                          GError **error)
{
    const RkOperator *row = rk_operator(kind);
    *result = (RkOperand){.kind = RK_OPERAND_NUMBER};
    return need_number(a, error) && need_number(b, error) &&
           (row->operands != RK_OPERANDS_INTEGERS ||
            (need_integer(scope, a, error) && need_integer(scope, b, error))) &&
           find_units(scope, row->units, a, b, result, error);
}

static bool arithmetic(RkScope *scope, RkNodeKind kind, RkOperand a, RkOperand b, RkOperand *result, GError **error)
{
    if (!need_operands(scope, kind, &a, &b, result, error))
        return false;
    result->value = rk_value_binary(scope->graph, kind, a.value, b.value);
    return true;
}

static bool is_textual(const RkOperand *operand)
{
    return operand->kind == RK_OPERAND_TEXT || operand->kind == RK_OPERAND_STRING;
}

static bool equality(RkScope *scope, const RkOperand *a, const RkOperand *b, RkValue *result, GError **error)
{
    if (is_textual(a) != is_textual(b))
        return rk_node_fail(b->node, error, "text cannot be compared with a number%s",
                            a->kind == RK_OPERAND_TEXT ? "; put it in double quotes" : "");
    if (!is_textual(a)) {
        RkOperand equal;
        if (!arithmetic(scope, RK_NODE_EQUAL, *a, *b, &equal, error))
            return false;
        *result = equal.value;
    } else if (a->kind == RK_OPERAND_STRING && b->kind == RK_OPERAND_STRING) {
        *result = rk_value_defined(strcmp(a->node->text, b->node->text) == 0 ? RK_TRUE : RK_FALSE);
    } else if (a->kind == b->kind) {
        *result = rk_value_binary(scope->graph, RK_NODE_EQUAL, a->value, b->value);
    } else {
        const RkOperand *text = a->kind == RK_OPERAND_TEXT ? a : b, *string = text == a ? b : a;
        *result = text->value;
        result->number = scope->text_equals(scope, text->value.number, string->node->text);
    }
    return true;
}

GRegex *rk_compile_pattern(const RkNode *node, bool whole, GError **error)
{
    if (node->kind != RK_NODE_STRING)
        return rk_node_fail_null(node, error, "a pattern in double quotes is needed here");
    g_autoptr(GError) fault = NULL;
    GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY;
    GRegex *pattern = g_regex_new(node->text, flags, 0, &fault);
    if (pattern && whole) {
        g_regex_unref(pattern);
        g_autofree char *anchored = g_strdup_printf("^(?:%s)$", node->text);
        pattern = g_regex_new(anchored, flags, 0, &fault);
    }
    if (!pattern) {
        const char *cause = g_strrstr(fault->message, ": ");
        rk_node_fail(node, error, "this is not a regular expression: %s", cause ? cause + 2 : fault->message);
    }
    return pattern;
}

static bool match(RkScope *scope, const RkOperand *text, const RkOperand *string, RkValue *result, GError **error)
{
    if (text->kind != RK_OPERAND_TEXT)
        return rk_node_fail(text->node, error, "only a text property can be matched");
    g_autoptr(GRegex) pattern = rk_compile_pattern(string->node, false, error);
    if (!pattern)
        return false;
    *result = text->value;
    result->number = scope->text_matches(scope, text->value.number, pattern);
    return true;
}

// Whether `left` is a run of adjacent members of `right`.
static bool run_within(RkScope *scope, RkOperands left, RkOperands right, RkValue *result, GError **error)
{
    *result = rk_value_defined(RK_FALSE);
    for (size_t start = 0; start + left.count <= right.count; start++) {
        RkValue all = rk_value_defined(RK_TRUE), equal = {0};
        for (size_t i = 0; i < left.count; i++) {
            if (!equality(scope, &left.items[i], &right.items[start + i], &equal, error))
                return false;
            all = rk_value_binary(scope->graph, RK_NODE_AND, all, equal);
        }
        *result = rk_value_binary(scope->graph, RK_NODE_OR, *result, all);
    }
    return true;
}

static bool has_set(RkOperands operands)
{
    for (size_t i = 0; i < operands.count; i++)
        if (operands.items[i].kind == RK_OPERAND_SET)
            return true;
    return false;
}

static bool compile_members(RkScope *scope, const RkNode *node, GArray *members, GError **error)
{
    bool is_list = node->kind == RK_NODE_LIST;
    g_array_set_size(members, is_list ? rk_node_child_count(node) : 1);
    for (size_t i = 0; i < members->len; i++)
        if (!compile_any(scope, is_list ? rk_node_child(node, i) : node, &g_array_index(members, RkOperand, i), error))
            return false;
    return true;
}

static bool membership(RkScope *scope, const RkNode *node, RkValue *result, GError **error)
{
    g_autoptr(GArray) first = g_array_new(FALSE, TRUE, sizeof(RkOperand));
    g_autoptr(GArray) second = g_array_new(FALSE, TRUE, sizeof(RkOperand));
    if (!compile_members(scope, rk_node_child(node, 0), first, error) ||
        !compile_members(scope, rk_node_child(node, 1), second, error))
        return false;
    RkOperands left = {(RkOperand *)first->data, first->len}, right = {(RkOperand *)second->data, second->len};
    if (has_set(left) || has_set(right))
        return scope->membership(scope, node, node->kind, left, right, result, error);
    if (left.count * right.count > RK_MAX_LIST_PAIRS)
        return rk_node_fail(node, error, "these lists make more than the limit of %d pairs", RK_MAX_LIST_PAIRS);
    if (node->kind == RK_NODE_ORDERED_IN)
        return run_within(scope, left, right, result, error);

    bool needs_all = node->kind == RK_NODE_IN;
    *result = rk_value_defined(needs_all ? RK_TRUE : RK_FALSE);
    for (size_t i = 0; i < left.count; i++) {
        RkValue found;
        if (!run_within(scope, (RkOperands){&left.items[i], 1}, right, &found, error))
            return false;
        *result = rk_value_binary(scope->graph, needs_all ? RK_NODE_AND : RK_NODE_OR, *result, found);
    }
    return true;
}

// `==`, `!=`, `=~` and `!~`, which take more than numbers.
static bool likeness(RkScope *scope, const RkNode *node, const RkOperand *a, const RkOperand *b, RkValue *result,
                     GError **error)
{
    bool done;
    if (node->kind == RK_NODE_MATCH || node->kind == RK_NODE_NOT_MATCH)
        done = match(scope, a, b, result, error);
    else if (a->kind == RK_OPERAND_SET && b->kind == RK_OPERAND_SET)
        done = scope->membership(scope, node, RK_NODE_EQUAL, (RkOperands){a, 1}, (RkOperands){b, 1}, result, error);
    else
        done = equality(scope, a, b, result, error);
    if (done && (node->kind == RK_NODE_NOT_EQUAL || node->kind == RK_NODE_NOT_MATCH))
        *result = rk_value_unary(scope->graph, RK_NODE_NOT, *result);
    return done;
}

static bool binary(RkScope *scope, const RkNode *node, RkOperand *result, GError **error)
{
    RkOperand a, b;
    if (!compile_any(scope, rk_node_child(node, 0), &a, error) ||
        !compile_any(scope, rk_node_child(node, 1), &b, error))
        return false;
    if (node->kind == RK_NODE_EQUAL || node->kind == RK_NODE_NOT_EQUAL || node->kind == RK_NODE_MATCH ||
        node->kind == RK_NODE_NOT_MATCH)
        return likeness(scope, node, &a, &b, &result->value, error);
    return arithmetic(scope, node->kind, a, b, result, error);
}

static bool unary(RkScope *scope, const RkNode *node, RkOperand *result, GError **error)
{
    const RkNode *operand = rk_node_child(node, 0);
    // The lowest integer is the one whose digits alone do not fit.
    if (node->kind == RK_NODE_NEGATE && operand->kind == RK_NODE_NUMBER && !scope->all_real &&
        operand->number.integer == INT64_MIN && operand->number.unit == RK_LITERAL_PLAIN) {
        result->value = rk_value_defined(rk_graph_integer(scope->graph, INT64_MIN));
        return true;
    }
    RkOperand a;
    if (!compile_any(scope, operand, &a, error) || !need_operands(scope, node->kind, &a, &a, result, error))
        return false;
    result->value = rk_value_unary(scope->graph, node->kind, a.value);
    return true;
}

static bool choice(RkScope *scope, const RkNode *node, RkOperand *result, GError **error)
{
    RkOperand condition, a, b;
    if (!rk_compile(scope, rk_node_child(node, 0), &condition, error) ||
        !rk_compile(scope, rk_node_child(node, 1), &a, error) ||
        !rk_compile(scope, rk_node_child(node, 2), &b, error) ||
        !find_units(scope, RK_UNITS_SHARED, &a, &b, result, error))
        return false;
    result->value = rk_value_choose(scope->graph, condition.value, a.value, b.value);
    return true;
}

static bool compile_node(RkScope *scope, const RkNode *node, RkOperand *result, GError **error)
{
    switch (node->kind) {
    case RK_NODE_NUMBER:
        *result = literal(scope, node->number);
        return true;
    case RK_NODE_STRING:
        result->kind = RK_OPERAND_STRING;
        return true;
    case RK_NODE_NAME:
        return scope->name(scope, node, result, error);
    case RK_NODE_CALL:
        return scope->call(scope, node, result, error);
    case RK_NODE_LIST:
        return rk_node_fail(node, error, "a list can stand only beside `IN`");
    case RK_NODE_CHOICE:
        return choice(scope, node, result, error);
    case RK_NODE_IN:
    case RK_NODE_SOME_IN:
    case RK_NODE_ORDERED_IN:
        return membership(scope, node, &result->value, error);
    default:
        return (rk_node_child_count(node) == 1 ? unary : binary)(scope, node, result, error);
    }
}

static bool compile_any(RkScope *scope, const RkNode *node, RkOperand *result, GError **error)
{
    *result = (RkOperand){.kind = RK_OPERAND_NUMBER};
    bool compiled = compile_node(scope, node, result, error);
    result->node = node;
    if (compiled && scope->all_real)
        result->value = rk_value_to_real(scope->graph, result->value);
    return compiled;
}
