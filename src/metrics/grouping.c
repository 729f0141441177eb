#include "metrics/grouping.h"

static bool compile_text(RkPackets *packets, RkPacketType type, const char *text, RkValue *value, GError **error)
{
    RkSource source = {"grouping", (char *)text, 1, 1};
    g_autoptr(RkStatement) statement = rk_statement_parse(&source, RK_SYNTAX_EXPRESSION, error);
    if (!statement)
        return false;
    const RkNode *node = statement->expression;
    if (!node)
        return rk_source_fail(&source, (RkSpan){0, 0}, error, "an expression is missing");

    // The language has no value for a text, but its number tells it from all others.
    const RkProperty *property = node->kind == RK_NODE_NAME && !node->qualifier ? rk_schema_find(node->text) : NULL;
    if (property && property->kind == RK_VALUE_TEXT && property->packet_types >> type & 1) {
        size_t count, column = property - rk_schema_properties(&count);
        *value = rk_value_defined(rk_graph_column(packets->graphs[type], column, RK_TYPE_Integer));
        return true;
    }
    RkOperand operand;
    g_autofree char *missing = NULL;
    if (!rk_packets_compile(packets, type, &statement->source, node, &operand, &missing, error))
        return false;
    *value = operand.value;
    return true;
}

bool rk_grouping_compile(const RkGrouping *grouping, RkPackets *packets, GArray *keys, RkRef *where, GError **error)
{
    RkGraph *graph = packets->graphs[grouping->type];
    RkValue value = rk_value_defined(RK_TRUE);
    if (grouping->where && !compile_text(packets, grouping->type, grouping->where, &value, error))
        return false;
    *where = rk_value_holds(graph, value);

    RkRef undefined = RK_FALSE;
    for (size_t i = 0; i < RK_MAX_KEYS && grouping->keys[i]; i++) {
        if (!compile_text(packets, grouping->type, grouping->keys[i], &value, error))
            return false;
        value = rk_value_to_integer(graph, value);
        RkRef key = rk_graph_select(graph, value.defined, value.number, RK_FALSE);
        g_array_append_val(keys, key);
        RkRef lacking = rk_graph_binary(graph, RK_OP_EQUAL, value.defined, RK_FALSE);
        undefined = rk_graph_binary(graph, RK_OP_PUSH_BIT, undefined, lacking);
    }
    g_array_prepend_val(keys, undefined);
    return true;
}
