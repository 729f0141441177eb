#include "metrics/packets/grouping.h"

#include "metrics/packets/packet_scope.h"
#include "metrics/packets/system_codes.h"

typedef struct {
    RkPackets *packets;
    RkPacketType type;
    GArray *strings; // of RkCode: those that the key chooses among
} Compiler;

static const RkProperty *property_named(const RkPackets *packets, const RkNode *node)
{
    return node->kind == RK_NODE_NAME && !node->qualifier ? rk_dataset_find_property(packets->dataset, node->text)
                                                          : NULL;
}

static bool chooses_strings(const RkNode *node)
{
    return node->kind == RK_NODE_STRING || (node->kind == RK_NODE_CHOICE && chooses_strings(rk_node_child(node, 1)) &&
                                            chooses_strings(rk_node_child(node, 2)));
}

static void clear_code(void *code)
{
    g_free(rk_unconst(((RkCode *)code)->name));
}

// Of RkCode, whose names it owns.
static GArray *codes_new(void)
{
    GArray *codes = g_array_new(FALSE, FALSE, sizeof(RkCode));
    g_array_set_clear_func(codes, clear_code);
    return codes;
}

static int64_t number_string(GArray *strings, const char *text)
{
    int64_t number = 0;
    while (number < strings->len && !g_str_equal(g_array_index(strings, RkCode, number).name, text))
        number++;
    if (number == strings->len)
        g_array_append_vals(strings, &(RkCode){g_strdup(text), number}, 1);
    return number;
}

static bool compile_number(const Compiler *compiler, const RkNode *node, RkValue *value, GError **error)
{
    RkOperand operand;
    if (!rk_packets_compile(compiler->packets, compiler->type, node, NULL, &operand, error))
        return false;
    *value = operand.value;
    return true;
}

// The language has no value for a text, but a number that tells it from all others is enough here.
static bool compile_key(const Compiler *compiler, const RkNode *node, RkValue *value, GError **error)
{
    RkGraph *graph = compiler->packets->graphs[compiler->type];
    const RkProperty *property = property_named(compiler->packets, node);
    if (property && property->kind == RK_VALUE_TEXT) {
        *value = rk_value_defined(rk_packets_column(compiler->packets, compiler->type, property->name));
        value->defined = property->packet_types >> compiler->type & 1 ? RK_TRUE : RK_FALSE;
    } else if (node->kind == RK_NODE_STRING) {
        *value = rk_value_defined(rk_graph_integer(graph, number_string(compiler->strings, node->text)));
    } else if (chooses_strings(node)) {
        RkValue condition, yes, no;
        if (!compile_number(compiler, rk_node_child(node, 0), &condition, error) ||
            !compile_key(compiler, rk_node_child(node, 1), &yes, error) ||
            !compile_key(compiler, rk_node_child(node, 2), &no, error))
            return false;
        *value = rk_value_choose(graph, condition, yes, no);
    } else {
        return compile_number(compiler, node, value, error);
    }
    return true;
}

static RkStatement *parse(const char *origin, const char *text, GError **error)
{
    RkSourceText source = {origin, text, 1, 1};
    g_autoptr(RkStatement) statement = rk_statement_parse(&source, RK_SYNTAX_EXPRESSION, error);
    if (statement && !statement->expression)
        return rk_source_fail_null(&source, (RkTextRange){0, 0}, error, "an expression is missing");
    return g_steal_pointer(&statement);
}

static bool compile_text(RkPackets *packets, RkPacketType type, const char *text, RkValue *value, GError **error)
{
    g_autoptr(RkStatement) written = parse("grouping", text, error);
    g_autoptr(RkStatement) statement = written ? rk_statement_expand(written, packets->macros, NULL, error) : NULL;
    g_autoptr(GArray) strings = codes_new();
    return statement && compile_key(&(Compiler){packets, type, strings}, statement->expression, value, error);
}

// Stacks that differ only in frames which are left out are one group.
static RkRef shown_stack(RkPackets *packets, RkPacketType type)
{
    RkPacketScope scope = {.scope.graph = packets->graphs[type], .packets = packets, .type = type};
    return rk_packet_scope_gather(&scope, "the stack as shown", rk_lookup_table_new(RK_TABLE_SHOWN, false),
                                  rk_packets_stack(packets, type));
}

bool rk_grouping_compile(const RkGrouping *grouping, RkPackets *packets, RkPacketType type, RkGroupNodes *nodes,
                         GError **error)
{
    RkGraph *graph = packets->graphs[type];
    RkValue value = rk_value_defined(RK_TRUE);
    if (grouping->where && !compile_text(packets, type, grouping->where, &value, error))
        return false;
    *nodes = (RkGroupNodes){.tuple = {RK_FALSE}, .width = 1, .where = rk_value_holds(graph, value)};

    for (size_t i = 0; i < RK_MAX_KEYS && grouping->keys[i]; i++) {
        if (!compile_text(packets, type, grouping->keys[i], &value, error))
            return false;
        value = rk_value_to_integer(graph, value);
        if (value.number == rk_packets_stack(packets, type))
            value.number = shown_stack(packets, type);
        nodes->tuple[nodes->width++] = rk_graph_select(graph, value.defined, value.number, RK_FALSE);
        RkRef lacking = rk_graph_binary(graph, RK_OP_EQUAL, value.defined, RK_FALSE);
        nodes->tuple[0] = rk_graph_binary(graph, RK_OP_PUSH_BIT, nodes->tuple[0], lacking);
    }
    return true;
}

// Users' keys

static void key_free(void *data)
{
    RkKey *key = data;
    g_free(key->expression);
    g_array_unref(key->names);
    g_free(key);
}

static RkKeyKind kind_of(const RkPackets *packets, const RkNode *node, const GArray *names)
{
    const RkProperty *property = property_named(packets, node);
    if (names->len > 0)
        return RK_KEY_NAMED;
    if (property && (property->kind == RK_VALUE_TEXT || property->kind == RK_VALUE_STACK))
        return property->kind == RK_VALUE_TEXT ? RK_KEY_TEXT : RK_KEY_STACK;
    return node->kind == RK_NODE_NAME && rk_is_stack_of_functions(node) ? RK_KEY_FUNCTION : RK_KEY_NUMBER;
}

static bool describe(RkKey *key, RkPackets *packets, const RkNode *node, GError **error)
{
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        RkValue value;
        if (!compile_key(&(Compiler){packets, type, key->names}, node, &value, error))
            return false;
        if (value.defined != RK_FALSE && rk_dataset_has_feature(packets->dataset, rk_schema_packet(type)->name))
            key->packet_types |= 1U << type;
    }
    const RkProperty *property = property_named(packets, node);
    for (const RkCode *code = property ? rk_codes_of(packets->dataset, property) : NULL; code && code->name; code++)
        g_array_append_vals(key->names, &(RkCode){g_strdup(code->name), code->value}, 1);
    key->kind = kind_of(packets, node, key->names);
    return true;
}

// Here a list needs no parentheses.
static RkStatement *parse_keys(const char *origin, const char *text, GError **error)
{
    g_autofree char *wrapped = g_strdup_printf("(%s)", text);
    return parse(origin, text, NULL) ?: parse(origin, wrapped, NULL) ?: parse(origin, text, error);
}

GPtrArray *rk_keys_parse(const RkDataset *dataset, RkMacros *macros, const char *origin, const char *text,
                         GError **error)
{
    g_autoptr(RkStatement) statement = parse_keys(origin, text, error);
    g_autoptr(RkStatement) expanded = statement ? rk_statement_expand(statement, macros, NULL, error) : NULL;
    if (!expanded)
        return NULL;
    g_autoptr(RkPackets) scratch = rk_packets_new(dataset);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(key_free);
    const RkNode *whole = statement->expression;
    bool is_list = whole->kind == RK_NODE_LIST;
    for (size_t i = 0; i < (is_list ? rk_node_child_count(whole) : 1); i++) {
        const RkNode *node = is_list ? rk_node_child(whole, i) : whole;
        RkKey *key = RK_NEW((RkKey){is_list ? rk_node_source(node) : g_strstrip(g_strdup(statement->source.text)),
                                    .names = codes_new()});
        g_ptr_array_add(keys, key);
        if (!describe(key, scratch, is_list ? rk_node_child(expanded->expression, i) : expanded->expression, error))
            return NULL;
    }
    return g_steal_pointer(&keys);
}

bool rk_keys_check(const char *origin, const char *text, GError **error)
{
    g_autoptr(RkStatement) statement = parse_keys(origin, text, error);
    return statement != NULL;
}
