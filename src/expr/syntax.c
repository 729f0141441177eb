#include "expr/parsing.h"

#include "expr/parser.h"

#define YYSTYPE RK_YYSTYPE
#define YYLTYPE RK_YYLTYPE
#include "expr/scanner.h"

static void node_free(gpointer data)
{
    RkNode *node = data;
    g_free(node->text);
    g_free(node->qualifier);
    g_clear_pointer(&node->children, g_ptr_array_unref);
    g_free(node);
}

static void statement_clear(gpointer data)
{
    RkStatement *statement = data;
    g_free(rk_unconst(statement->source.origin));
    g_free(rk_unconst(statement->source.text));
    g_ptr_array_unref(statement->nodes);
    g_ptr_array_unref(statement->borrowed);
}

RkStatement *rk_statement_ref(RkStatement *statement)
{
    return g_rc_box_acquire(statement);
}

void rk_statement_unref(RkStatement *statement)
{
    g_rc_box_release_full(statement, statement_clear);
}

RkStatement *rk_statement_new(const RkSourceText *source)
{
    RkStatement *statement = g_rc_box_new0(RkStatement);
    statement->source = (RkSourceText){g_strdup(source->origin), g_strdup(source->text), source->line, source->column};
    statement->nodes = g_ptr_array_new_with_free_func(node_free);
    statement->borrowed = g_ptr_array_new_with_free_func((GDestroyNotify)rk_statement_unref);
    return statement;
}

RkStatement *rk_statement_parse(const RkSourceText *source, RkSyntax syntax, GError **error)
{
    static const int first_tokens[] = {TOKEN_START_EXPRESSION, TOKEN_START_DEFINITION, TOKEN_START_STATEMENT};
    if (strlen(source->text) > RK_MAX_STATEMENT_BYTES)
        return rk_source_fail_null(source, (RkTextRange){0, 0}, error,
                                   "this is longer than the limit of %d bytes; split it up", RK_MAX_STATEMENT_BYTES);
    g_autoptr(RkStatement) statement = rk_statement_new(source);
    RkParsing parsing = {.statement = statement, .first_token = first_tokens[syntax]};
    yyscan_t scanner;
    if (rk_yylex_init_extra(&parsing, &scanner))
        g_error("out of memory");
    rk_yy_scan_string(source->text, scanner);
    rk_yyparse(scanner, &parsing);
    rk_yylex_destroy(scanner);
    if (parsing.error) {
        g_propagate_error(error, parsing.error);
        return NULL;
    }
    return g_steal_pointer(&statement);
}

char *rk_node_source(const RkNode *node)
{
    return g_strndup(node->source->text + node->span.start, node->span.end - node->span.start);
}

bool rk_node_is_call(const RkNode *node, const char *name)
{
    return node->kind == RK_NODE_CALL && !node->qualifier && g_ascii_strcasecmp(node->text, name) == 0;
}

RkNode *rk_parsing_node(RkParsing *parsing, RkNodeKind kind, RkTextRange span)
{
    RkNode *node = RK_NEW((RkNode){.kind = kind, .source = &parsing->statement->source, .span = span});
    g_ptr_array_add(parsing->statement->nodes, node);
    return node;
}

RkNode *rk_parsing_name(RkParsing *parsing, RkTextRange span)
{
    RkNode *node = rk_parsing_node(parsing, RK_NODE_NAME, span);
    node->text = rk_node_source(node);
    char *dot = strchr(node->text, '.');
    if (dot) {
        *dot = '\0';
        node->qualifier = node->text;
        node->text = g_strdup(dot + 1);
    }
    return node;
}

// Only \" and \\ are escapes, so that a pattern's backslashes need no doubling.
RkNode *rk_parsing_string(RkParsing *parsing, RkTextRange span)
{
    const char *text = parsing->statement->source.text;
    GString *contents = g_string_new(NULL);
    for (size_t i = span.start + 1; i < span.end - 1; i++) {
        if (text[i] == '\\' && (text[i + 1] == '"' || text[i + 1] == '\\'))
            i++;
        g_string_append_c(contents, text[i]);
    }
    RkNode *node = rk_parsing_node(parsing, RK_NODE_STRING, span);
    node->text = g_string_free(contents, FALSE);
    return node;
}

bool rk_parsing_nest(RkParsing *parsing, RkNode *parent, const RkNode *child)
{
    parent->depth = MAX(parent->depth, child->depth + 1);
    if (parent->depth > RK_MAX_NESTING)
        rk_parsing_fail_nesting(parsing, parent->span);
    return parent->depth <= RK_MAX_NESTING;
}

bool rk_parsing_append(RkParsing *parsing, RkNode *parent, RkNode *child)
{
    if (!parent->children)
        parent->children = g_ptr_array_new();
    g_ptr_array_add(parent->children, child);
    return rk_parsing_nest(parsing, parent, child);
}

static const struct {
    const char *spelling;
    RkNodeKind kind;
    RkForm form;
} spellings[] = {
#define X(kind, spelling, form, ...) {spelling, RK_NODE_##kind, RK_FORM_##form},
    RK_OPERATORS(X, X, X, X, X)
#undef X
};

size_t rk_find_operator(const char *text, RkNodeKind *kind, RkForm *form)
{
    size_t longest = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        size_t length = strlen(spellings[i].spelling);
        if (strncmp(text, spellings[i].spelling, length) == 0 &&
            (length > longest || (length == longest && spellings[i].form < RK_FORM_PREFIX))) {
            longest = length;
            *kind = spellings[i].kind;
            *form = spellings[i].form;
        }
    }
    return longest;
}

void rk_recognize_function(RkNode *call)
{
    for (size_t i = 0; !call->qualifier && !call->label && !call->where && i < G_N_ELEMENTS(spellings); i++)
        if (spellings[i].form == RK_FORM_PREFIX + rk_node_child_count(call) &&
            g_ascii_strcasecmp(spellings[i].spelling, call->text) == 0)
            call->kind = spellings[i].kind;
}

size_t rk_scalar_function_arity(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (spellings[i].form > RK_FORM_PREFIX && g_ascii_strcasecmp(spellings[i].spelling, name) == 0)
            return spellings[i].form - RK_FORM_PREFIX;
    return 0;
}

void rk_scalar_functions_suggest(RkSuggestion *suggestion)
{
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (spellings[i].form > RK_FORM_PREFIX)
            rk_suggestion_offer(suggestion, spellings[i].spelling);
}

RkNode *rk_parsing_apply(RkParsing *parsing, RkNode *node, RkTextRange span, RkNode *a, RkNode *b, RkNode *c)
{
    node->span = span;
    RkNode *operands[] = {a, b, c};
    for (size_t i = 0; i < G_N_ELEMENTS(operands) && operands[i]; i++)
        if (!rk_parsing_append(parsing, node, operands[i]))
            return NULL;
    return node;
}

static bool is_order(RkNodeKind kind)
{
    return kind >= RK_NODE_LESS && kind <= RK_NODE_GREATER_EQUAL;
}

static bool is_equality(RkNodeKind kind)
{
    return kind == RK_NODE_EQUAL || kind == RK_NODE_NOT_EQUAL;
}

RkNode *rk_parsing_compare(RkParsing *parsing, RkNode *node, RkTextRange span, RkNode *a, RkNode *b)
{
    bool is_chain = is_order(node->kind) ? is_order(a->kind) : is_equality(node->kind) && is_equality(a->kind);
    if (!is_chain || a->is_parenthesised)
        return rk_parsing_apply(parsing, node, span, a, b, NULL);
    const char *text = parsing->statement->source.text;
    g_autofree char *first = rk_node_source(a), *middle = rk_node_source(rk_node_child(a, 1));
    g_autofree char *rest = g_strndup(text + node->span.start, span.end - node->span.start);
    rk_parsing_fail(parsing, span, "comparisons do not chain; write `%.60s && %.60s %.60s`", first, middle, rest);
    return NULL;
}

RkNode *rk_parsing_where(RkParsing *parsing, RkTextRange span, RkNode *formula, const RkNode *condition)
{
    RkNode *node = rk_parsing_node(parsing, RK_NODE_CALL, span);
    node->text = g_strdup("where");
    node->where = condition;
    return rk_parsing_append(parsing, node, formula) && rk_parsing_nest(parsing, node, condition) ? node : NULL;
}

bool rk_parsing_parameter(RkParsing *parsing, RkNode *list, RkNode *name)
{
    if (rk_node_child_count(list) == RK_MAX_PARAMETERS)
        rk_parsing_fail(parsing, name->span, "this is more than the limit of %d parameters", RK_MAX_PARAMETERS);
    for (size_t i = 0; i < rk_node_child_count(list); i++)
        if (g_str_equal(rk_node_child(list, i)->text, name->text))
            rk_parsing_fail(parsing, name->span, "there is a parameter `%.60s` already", name->text);
    return !parsing->error && rk_parsing_append(parsing, list, name);
}

bool rk_parsing_clause(RkParsing *parsing, RkClause clause, RkTextRange span, const RkNode *argument)
{
    if (parsing->statement->clauses[clause]) {
        rk_parsing_fail(parsing, span, "this clause was given already");
        return false;
    }
    parsing->statement->clauses[clause] = argument;
    return true;
}
