// `IN`, `SOME IN` and `ORDERED IN` between functions and a packet's stack.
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

bool rk_is_pattern_call(const char *name)
{
    for (RkMembers members = 0; members < RK_MEMBER_KINDS; members++)
        if (g_ascii_strcasecmp(name, rk_member_words[members].call) == 0)
            return true;
    return false;
}

static bool is_stack(RkOperands operands)
{
    return operands.count == 1 && rk_is_stack_name(operands.items[0].node);
}

static bool add_functions(RkScope *scope, const RkOperand *operand, RkLookupTable *table, GError **error)
{
    const RkMemberWords *words = &rk_member_words[table->members];
    bool is_pattern = operand->kind == RK_OPERAND_SET && operand->node->kind == RK_NODE_CALL;
    if (is_pattern ? g_ascii_strcasecmp(operand->node->text, words->call) != 0 : table->members != RK_MEMBERS_FUNCTIONS)
        return rk_source_fail(scope->source, operand->node->span, error, "%s holds %ss; name them with %s(\"%s\")",
                              words->stack, words->noun, words->call, words->example);
    if (is_pattern) {
        const RkNode *string = rk_node_child(operand->node, 0);
        g_autoptr(GRegex) regex = rk_compile_pattern(scope->source, string, true, error);
        if (regex)
            rk_lookup_table_add_pattern(table, regex, string->text, 0);
        return regex;
    }
    const RkOperation *id = rk_graph_operation(scope->graph, operand->value.number);
    if (operand->kind != RK_OPERAND_NUMBER || id->opcode != RK_OP_CONSTANT || id->type == RK_TYPE_Real)
        return rk_source_fail(scope->source, operand->node->span, error,
                              "a stack holds functions; name them with FNAME(\"pattern\")");
    rk_lookup_table_add_pattern(table, NULL, NULL, id->immediate.integer);
    return true;
}

bool rk_compile_stack_test(RkScope *scope, const RkNode *node, RkNodeKind kind, RkOperands left, RkOperands right,
                           RkValue *result, GError **error)
{
    if (is_stack(left) == is_stack(right))
        return rk_source_fail(scope->source, node->span, error,
                              "one side must be STACK or LEAF, and the other functions, as in "
                              "FNAME(\"parse\") SOME IN STACK");
    bool stack_first = is_stack(left);
    RkOperands functions = stack_first ? right : left;
    const RkNode *stack_name = (stack_first ? left : right).items[0].node;
    RkMembers members = members_of(stack_name);
    bool leaf_only = kind == RK_NODE_EQUAL || is_named(stack_name, rk_member_words[members].leaf);

    RkLookupTableKind table_kind = RK_TABLE_SOME;
    if (kind == RK_NODE_IN)
        table_kind = stack_first ? RK_TABLE_ONLY : RK_TABLE_ALL;
    else if (kind == RK_NODE_ORDERED_IN && !stack_first)
        table_kind = RK_TABLE_ORDER;
    else if (kind == RK_NODE_ORDERED_IN && !leaf_only)
        return rk_source_fail(scope->source, node->span, error, "write the functions first, and STACK after `IN`");
    if (table_kind == RK_TABLE_ORDER && functions.count > RK_MAX_ORDERED_FUNCTIONS)
        return rk_source_fail(scope->source, node->span, error,
                              "this is longer than the limit of %d functions in order", RK_MAX_ORDERED_FUNCTIONS);

    g_autoptr(RkLookupTable) table = rk_lookup_table_new(table_kind, leaf_only);
    table->members = members;
    for (size_t i = 0; i < functions.count; i++) {
        if (!add_functions(scope, &functions.items[i], table, error))
            return false;
    }
    RkPacketScope *packet_scope = (RkPacketScope *)scope;
    g_autofree char *name = rk_node_source(scope->source, node);
    RkRef stack = rk_packets_stack(packet_scope->packets, packet_scope->type);
    *result = rk_value_defined(rk_packet_scope_gather(packet_scope, name, g_steal_pointer(&table), stack));
    return true;
}
