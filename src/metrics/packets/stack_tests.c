// `IN`, `SOME IN`, `ORDERED IN` and `CALLS`, between functions and a packet's stack.
#include "metrics/packets/packet_scope.h"

#include <string.h>

static bool is_named(const RkNode *node, const char *name)
{
    return node->kind == RK_NODE_NAME && !node->qualifier && g_ascii_strcasecmp(node->text, name) == 0;
}

// RK_MEMBER_KINDS if the node is no stack. gprofng has one for each of its view modes, which differ only for Java and
// OpenMP.
static RkMembers members_of(const RkNode *node)
{
    if (node->kind != RK_NODE_NAME || node->qualifier)
        return RK_MEMBER_KINDS;
    const char *modeless = node->text + (strchr("UXMuxm", node->text[0]) != NULL);
    RkMembers members = 0;
    while (members < RK_MEMBER_KINDS && g_ascii_strcasecmp(modeless, rk_member_words[members].stack) != 0 &&
           !is_named(node, rk_member_words[members].leaf))
        members++;
    return members;
}

bool rk_is_stack_name(const RkNode *node)
{
    return members_of(node) != RK_MEMBER_KINDS;
}

bool rk_is_stack_of_functions(const RkNode *node)
{
    return members_of(node) == RK_MEMBERS_FUNCTIONS;
}

static RkNameKind kind_of_name(const char *call)
{
    RkNameKind by = RK_NAME_KINDS - 1;
    while (by != RK_BY_NAME && g_ascii_strcasecmp(call, rk_pattern_call(RK_MEMBERS_FUNCTIONS, by)) != 0)
        by--;
    return by;
}

bool rk_is_pattern_call(const char *name)
{
    for (RkMembers members = 0; members < RK_MEMBER_KINDS; members++)
        if (g_ascii_strcasecmp(name, rk_member_words[members].call) == 0)
            return true;
    return kind_of_name(name) != RK_BY_NAME;
}

static bool is_stack(RkOperands operands)
{
    return operands.count == 1 &&
           (rk_is_stack_name(operands.items[0].node) || is_named(operands.items[0].node, "WAKERSTACK"));
}

static bool add_pattern(const RkNode *call, size_t step, RkLookupTable *table, GError **error)
{
    const RkMemberWords *words = &rk_member_words[table->members];
    RkNameKind by = table->members == RK_MEMBERS_FUNCTIONS && call->text ? kind_of_name(call->text) : RK_BY_NAME;
    if (!rk_node_is_call(call, rk_pattern_call(table->members, by)) || rk_node_child_count(call) != 1 || call->label ||
        call->where)
        return rk_node_fail(call, error, "%s holds %ss; name them with %s(\"%s\")", words->stack, words->noun,
                            words->call, words->example);
    const RkNode *string = rk_node_child(call, 0);
    g_autoptr(GRegex) regex = rk_compile_pattern(string, true, error);
    if (regex)
        rk_lookup_table_add_pattern(table, (RkPattern){regex, string->text, .by = by, .step = step});
    return regex;
}

static bool add_functions(RkScope *scope, const RkOperand *operand, size_t step, RkLookupTable *table, GError **error)
{
    if ((operand->kind == RK_OPERAND_SET && operand->node->kind == RK_NODE_CALL) ||
        table->members != RK_MEMBERS_FUNCTIONS)
        return add_pattern(operand->node, step, table, error);
    const RkOperation *id = rk_graph_operation(scope->graph, operand->value.number);
    if (operand->kind != RK_OPERAND_NUMBER || id->opcode != RK_OP_CONSTANT || id->type == RK_TYPE_Real)
        return rk_node_fail(operand->node, error, "a stack holds functions; name them with FNAME(\"pattern\")");
    rk_lookup_table_add_pattern(table, (RkPattern){.id = id->immediate.integer, .step = step});
    return true;
}

// The table is named by what it tests and not by the text, which in a macro is the same for every argument.
static RkValue gather(RkPacketScope *scope, RkLookupTable *table, RkValue stack)
{
    static const char *const tests[] = {[RK_TABLE_SOME] = "SOME IN",
                                        [RK_TABLE_ALL] = "IN",
                                        [RK_TABLE_ONLY] = "AND NO OTHERS IN",
                                        [RK_TABLE_ORDER] = "ORDERED IN",
                                        [RK_TABLE_CALLS] = "AT ANY DEPTH IN"};
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0; i < table->patterns->len; i++) {
        const RkPattern *pattern = &g_array_index(table->patterns, RkPattern, i);
        g_string_append(name, i == 0 ? "" : pattern->step == pattern[-1].step ? " or " : ", ");
        g_autofree char *text = pattern->text ? g_strescape(pattern->text, NULL) : NULL;
        if (text)
            g_string_append_printf(name, "%s(\"%s\")", rk_pattern_call(table->members, pattern->by), text);
        else
            g_string_append_printf(name, "%" G_GINT64_FORMAT, pattern->id);
    }
    const RkMemberWords *words = &rk_member_words[table->members];
    g_string_append_printf(name, " %s %s", tests[table->kind], table->leaf_only ? words->leaf : words->stack);
    stack.number = rk_packet_scope_gather(scope, name->str, table, stack.number);
    return stack;
}

static RkValue own_stack(RkPacketScope *scope)
{
    return rk_value_defined(rk_packets_stack(scope->packets, scope->type));
}

bool rk_compile_calls(RkPacketScope *scope, const RkNode *node, RkValue *result, GError **error)
{
    size_t steps = rk_node_child_count(node);
    if (steps < 2 || steps > RK_MAX_ORDERED_FUNCTIONS || node->label || node->where)
        return rk_node_fail(node, error, "CALLS takes from 2 to %d functions, as in CALLS(FNAME(\"a\"), FNAME(\"b\"))",
                            RK_MAX_ORDERED_FUNCTIONS);
    g_autoptr(RkLookupTable) table = rk_lookup_table_new(RK_TABLE_CALLS, false);
    for (size_t step = 0; step < steps; step++) {
        const RkNode *argument = rk_node_child(node, step);
        bool is_list = argument->kind == RK_NODE_LIST;
        for (size_t i = 0; i < (is_list ? rk_node_child_count(argument) : 1); i++)
            if (!add_pattern(is_list ? rk_node_child(argument, i) : argument, step, table, error))
                return false;
    }
    *result = gather(scope, g_steal_pointer(&table), own_stack(scope));
    return true;
}

bool rk_compile_stack_test(RkScope *scope, const RkNode *node, RkNodeKind kind, RkOperands left, RkOperands right,
                           RkValue *result, GError **error)
{
    if (is_stack(left) == is_stack(right))
        return rk_node_fail(node, error,
                            "one side must be STACK or LEAF, and the other functions, as in "
                            "FNAME(\"parse\") SOME IN STACK");
    bool stack_first = is_stack(left);
    RkOperands functions = stack_first ? right : left;
    const RkOperand *stack = (stack_first ? left : right).items;
    bool is_own = rk_is_stack_name(stack->node);
    RkMembers members = is_own ? members_of(stack->node) : RK_MEMBERS_FUNCTIONS;
    bool leaf_only = kind == RK_NODE_EQUAL || is_named(stack->node, rk_member_words[members].leaf);

    RkLookupTableKind table_kind = RK_TABLE_SOME;
    if (kind == RK_NODE_IN)
        table_kind = stack_first ? RK_TABLE_ONLY : RK_TABLE_ALL;
    else if (kind == RK_NODE_ORDERED_IN && !stack_first)
        table_kind = RK_TABLE_ORDER;
    else if (kind == RK_NODE_ORDERED_IN && !leaf_only)
        return rk_node_fail(node, error, "write the functions first, and STACK after `IN`");
    if (table_kind == RK_TABLE_ORDER && functions.count > RK_MAX_ORDERED_FUNCTIONS)
        return rk_node_fail(node, error, "this is longer than the limit of %d functions in order",
                            RK_MAX_ORDERED_FUNCTIONS);

    g_autoptr(RkLookupTable) table = rk_lookup_table_new(table_kind, leaf_only);
    table->members = members;
    for (size_t i = 0; i < functions.count; i++) {
        if (!add_functions(scope, &functions.items[i], i, table, error))
            return false;
    }
    *result = gather((RkPacketScope *)scope, g_steal_pointer(&table),
                     is_own ? own_stack((RkPacketScope *)scope) : stack->value);
    return true;
}
