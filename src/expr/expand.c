// Arguments are expanded before the body that takes them, and are shared by their uses there.
#include "expr/expand.h"

#include "expr/parsing.h"

typedef struct {
    RkStatement *result;
    RkMacros *macros;
    size_t allowance; // how many more nodes macros may add
    int depth;        // of the recursion in `expand`
    GError **error;
} Expansion;

// A macro whose body is being expanded.
typedef struct Use Use;
struct Use {
    const RkStatement *macro;
    const RkNode *call; // its children are the expanded arguments
    const Use *outer;
    int depth;
};

static const RkNode *expand(Expansion *expansion, const RkNode *node, const Use *use);

RkMacros *rk_macros_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)rk_statement_unref);
}

void rk_macros_note(RkMacros *macros, RkStatement *statement)
{
    if (rk_statement_is_macro(statement))
        g_hash_table_replace(macros, statement->name->text, rk_statement_ref(statement));
    else if (statement->expression)
        g_hash_table_remove(macros, statement->name->text);
}

static RkNode *copy_node(const Expansion *expansion, const RkNode *node, const RkNode *via)
{
    RkNode *copy = g_memdup2(node, sizeof *node);
    copy->text = g_strdup(node->text);
    copy->qualifier = g_strdup(node->qualifier);
    copy->children = node->children ? g_ptr_array_copy(node->children, NULL, NULL) : NULL;
    copy->via = via;
    g_ptr_array_add(expansion->result->nodes, copy);
    return copy;
}

static const RkNode *fail_size(const Expansion *expansion, const RkNode *node)
{
    return rk_node_fail_null(node, expansion->error,
                             "this expands past the limit of %d terms in an expression, or %d in all definitions",
                             RK_MAX_EXPANSION, RK_EXPANSION_BUDGET);
}

static const RkNode *fail_depth(const Expansion *expansion, const RkNode *node)
{
    return rk_node_fail_null(node, expansion->error, "expanded, this is nested deeper than the limit of %d levels",
                             RK_MAX_NESTING);
}

// Counts `part`, which is NULL after an error, as a part of `whole`.
static const RkNode *adopt(const Expansion *expansion, RkNode *whole, const RkNode *part)
{
    if (!part)
        return NULL;
    whole->descendants += part->descendants + 1;
    whole->depth = MAX(whole->depth, part->depth + 1);
    if (whole->descendants > RK_MAX_EXPANSION)
        return fail_size(expansion, whole);
    return whole->depth > RK_MAX_NESTING ? fail_depth(expansion, whole) : part;
}

static const RkNode *argument_named(const Use *use, const RkNode *node)
{
    const RkNode *parameters = use && node->kind == RK_NODE_NAME ? use->macro->parameters : NULL;
    for (size_t i = 0; parameters && i < rk_node_child_count(parameters); i++)
        if (g_str_equal(rk_node_child(parameters, i)->text, node->text))
            return rk_node_child(use->call, i);
    return NULL;
}

// For a name that is never a macro's: a packet type, or the argument of a clause.
static const RkNode *substitute(const Expansion *expansion, const RkNode *node, const Use *use)
{
    const RkNode *argument = argument_named(use, node);
    RkNode *place = copy_node(expansion, node, use ? use->call : NULL);
    if (!argument)
        return place;
    RkNode *copy = copy_node(expansion, argument, argument->via ?: place);
    if (!node->qualifier)
        return copy;
    if (copy->kind == RK_NODE_NAME && !copy->qualifier) {
        copy->qualifier = g_strdup(node->qualifier);
        return copy;
    }
    return rk_node_fail_null(copy, expansion->error, "`%s.%s` needs a plain name here", node->qualifier, node->text);
}

static bool check_use(const Expansion *expansion, const Use *use)
{
    const RkNode *call = use->call;
    size_t wanted = use->macro->parameters ? rk_node_child_count(use->macro->parameters) : 0;
    if (call->qualifier)
        return rk_node_fail(call, expansion->error, "`%s` is no metric, so it has no flavor; define one with it",
                            call->text);
    if (call->label || call->where)
        return rk_node_fail(call, expansion->error,
                            "`%s` takes only arguments; one with a condition needs parentheses: (a where b)",
                            call->text);
    if (rk_node_child_count(call) != wanted)
        return rk_node_fail(call, expansion->error, "`%s` takes %zu argument%s, as %s:%d defines it", call->text,
                            wanted, wanted == 1 ? "" : "s", use->macro->source.origin, use->macro->source.line);
    for (const Use *outer = use->outer; outer; outer = outer->outer)
        if (outer->macro == use->macro)
            return rk_node_fail(call, expansion->error, "`%s` uses itself, and recursion is not allowed", call->text);
    return use->depth <= RK_MAX_MACRO_DEPTH ||
           rk_node_fail(call, expansion->error, "definitions use each other deeper than the limit of %d here",
                        RK_MAX_MACRO_DEPTH);
}

static const RkNode *expand_use(Expansion *expansion, RkStatement *macro, const RkNode *call, const Use *outer)
{
    Use use = {macro, call, outer, outer ? outer->depth + 1 : 1};
    if (!check_use(expansion, &use))
        return NULL;
    g_ptr_array_add(expansion->result->borrowed, rk_statement_ref(macro));
    const RkNode *body = expand(expansion, macro->expression, &use), *needs = macro->clauses[RK_CLAUSE_NEEDS];
    if (!body || (!needs && !macro->clauses[RK_CLAUSE_UNIT]))
        return body;
    RkNode *holder = copy_node(expansion, call, call->via);
    g_ptr_array_set_size(holder->children, 0);
    g_ptr_array_add(holder->children, rk_unconst(body));
    holder->descendants = holder->depth = 0;
    holder->unit = macro->clauses[RK_CLAUSE_UNIT];
    holder->needs = needs ? substitute(expansion, needs, &use) : NULL;
    return (!needs || holder->needs) && adopt(expansion, holder, body) ? holder : NULL;
}

static RkNode *expand_parts(Expansion *expansion, const RkNode *node, const Use *use)
{
    RkNode *copy = copy_node(expansion, node, use ? use->call : NULL);
    bool names_type = rk_node_is_call(node, "count") && !node->label;
    for (size_t i = 0; i < rk_node_child_count(node); i++) {
        const RkNode *child = rk_node_child(node, i);
        child = names_type && child->kind == RK_NODE_NAME ? substitute(expansion, child, use)
                                                          : expand(expansion, child, use);
        if (!adopt(expansion, copy, child))
            return NULL;
        copy->children->pdata[i] = rk_unconst(child);
    }
    if (node->label && !(copy->label = substitute(expansion, node->label, use)))
        return NULL;
    if (node->where && !(copy->where = adopt(expansion, copy, expand(expansion, node->where, use))))
        return NULL;
    return copy;
}

// A name is never a use of a macro with parameters, nor a call of one without, so a built-in of that name stays in
// reach.
static RkStatement *macro_used(RkMacros *macros, const RkNode *node)
{
    bool is_call = node->kind == RK_NODE_CALL;
    RkStatement *macro = is_call || node->kind == RK_NODE_NAME ? g_hash_table_lookup(macros, node->text) : NULL;
    return macro && is_call == (macro->parameters != NULL) ? macro : NULL;
}

static const RkNode *expand(Expansion *expansion, const RkNode *node, const Use *use)
{
    const RkNode *argument = argument_named(use, node);
    size_t cost = !use ? 0 : argument ? argument->descendants + 1 : 1;
    if (cost > expansion->allowance)
        return fail_size(expansion, use->call);
    expansion->allowance -= cost;
    if (argument)
        return substitute(expansion, node, use);
    if (expansion->depth > RK_MAX_NESTING + RK_MAX_MACRO_DEPTH)
        return fail_depth(expansion, use ? use->call : node);
    expansion->depth++;
    const RkNode *result = expand_parts(expansion, node, use);
    RkStatement *macro = result ? macro_used(expansion->macros, node) : NULL;
    if (macro)
        result = expand_use(expansion, macro, result, use);
    expansion->depth--;
    return result;
}

static bool uses_macro(RkMacros *macros, const RkStatement *statement)
{
    RK_EACH_POINTER (const RkNode, node, statement->nodes)
        if (node->text && macro_used(macros, node))
            return true;
    return false;
}

RkStatement *rk_statement_expand(RkStatement *statement, RkMacros *macros, size_t *budget, GError **error)
{
    if (!macros || !statement->expression || !uses_macro(macros, statement))
        return rk_statement_ref(statement);
    g_autoptr(RkStatement) result = rk_statement_new(&statement->source);
    g_ptr_array_add(result->borrowed, rk_statement_ref(statement));
    result->name = statement->name;
    memcpy(result->clauses, statement->clauses, sizeof result->clauses);

    size_t allowance = budget ? *budget : RK_EXPANSION_BUDGET;
    Expansion expansion = {result, macros, MIN(allowance, 2 * RK_MAX_EXPANSION), .error = error};
    allowance -= expansion.allowance;
    result->expression = expand(&expansion, statement->expression, NULL);
    if (budget)
        *budget = allowance + expansion.allowance;
    return result->expression ? g_steal_pointer(&result) : NULL;
}
