// A check is compiled twice: once to find its terms, and once with their values, when it folds to a constant.
#include "metrics/query/check.h"

#include "base/idioms.h"
#include "metrics/define/binding.h"

struct RkCheck {
    RkMetrics *metrics;
    RkStatement *statement;
    RkGraph *graph;
    bool compares;
    GArray *terms;
    GHashTable *numbers; // of the terms, by node
    GHashTable *traits;  // of names and calls, by node
};

typedef struct {
    RkScope scope;
    RkCheck *check;
    bool in_base;
} Scope;

static bool names_function(const RkCheck *check, const RkNode *node)
{
    return node->kind == RK_NODE_CALL && rk_node_child_count(node) == 1 && !node->label && !node->where &&
           rk_node_child(node, 0)->kind == RK_NODE_STRING && !rk_node_is_call(node, "run") &&
           !rk_node_is_call(node, "FNAME") && !g_hash_table_contains(check->metrics->users_macros, node->text);
}

// The metric that `node` spells, or reads for one function.
static const RkEntry *bind_metric(const RkCheck *check, const RkNode *node, GError **error)
{
    const RkSourceText *whole = &check->statement->source;
    g_autofree char *text = rk_node_source(node);
    if (names_function(check, node))
        text[strcspn(text, "(")] = '\0';
    RkSourceText source = {whole->origin, text, whole->line, whole->column + (int)node->span.start};
    g_autoptr(RkStatement) statement = rk_statement_parse(&source, RK_SYNTAX_EXPRESSION, error);
    if (!statement)
        return NULL;
    RkEntry *entry = rk_metrics_add_private(check->metrics, statement, statement->source.text, false);
    const RkNode *name = statement->expression;
    if (name->kind == RK_NODE_NAME && rk_metrics_look_up(check->metrics, entry, name->text) &&
        !rk_metrics_find(check->metrics, name->text, error))
        return NULL;
    return rk_entry_if_usable(check->metrics, entry, error) ? entry : NULL;
}

static void note_traits(const RkCheck *check, const RkNode *node, RkTraits traits)
{
    g_hash_table_insert(check->traits, rk_unconst(node), g_memdup2(&traits, sizeof traits));
}

static bool compile_term(RkCheck *check, const RkNode *node, RkTermKind kind, RkOperand *result, GError **error)
{
    if (!g_hash_table_contains(check->numbers, node)) {
        const RkEntry *entry = bind_metric(check, node, error);
        if (!entry)
            return false;
        RkTerm term = {kind, &entry->metric, names_function(check, node) ? rk_node_child(node, 0)->text : NULL,
                       g_strcmp0(node->qualifier, "i") == 0 ? RK_INCLUSIVE : RK_EXCLUSIVE, NAN};
        g_hash_table_insert(check->numbers, rk_unconst(node), GUINT_TO_POINTER(check->terms->len));
        g_array_append_val(check->terms, term);
        note_traits(check, node, entry->traits);
    }
    const RkTerm *term =
        &g_array_index(check->terms, RkTerm, GPOINTER_TO_UINT(g_hash_table_lookup(check->numbers, node)));
    result->dimension = ((const RkEntry *)term->metric)->dimension;
    result->value = rk_value_finite(check->graph, rk_graph_real(check->graph, term->value));
    return true;
}

// Whether any part of it means something only in a check.
static bool needs_check(const RkCheck *check, const RkNode *node)
{
    bool needs = names_function(check, node) || rk_node_is_call(node, "base") || rk_node_is_call(node, "noise");
    for (size_t i = 0; !needs && node->kind != RK_NODE_CALL && i < rk_node_child_count(node); i++)
        needs = needs_check(check, rk_node_child(node, i));
    return needs;
}

static bool compile_comparison(const Scope *scope, const RkNode *node, RkOperand *result, GError **error)
{
    if (rk_node_child_count(node) != 1 || node->label || node->where)
        return rk_node_fail(node, error, "`%s` takes one formula, as in %s(totalcpu)", node->text, node->text);
    if (!scope->check->compares)
        return rk_node_fail(node, error,
                            "`%s` needs a comparison: put -compare on before -check, and name two experiments",
                            node->text);
    const RkNode *inner = rk_node_child(node, 0);
    bool is_base = rk_node_is_call(node, "base");
    if (!is_base && !names_function(scope->check, inner) && needs_check(scope->check, inner))
        return rk_node_fail(inner, error,
                            "`noise` takes a formula of the whole run's metrics, or one metric of one function");
    Scope in_base = {scope->scope, scope->check, true};
    if (!(is_base ? rk_compile(&in_base.scope, inner, result, error)
                  : compile_term(scope->check, inner, RK_TERM_NOISE, result, error)))
        return false;
    const RkTraits *of_term = g_hash_table_lookup(scope->check->traits, inner);
    note_traits(scope->check, node, of_term ? *of_term : rk_traits_of(inner, scope->check->traits));
    return true;
}

static bool compile_leaf(RkScope *base, const RkNode *node, RkOperand *result, GError **error)
{
    const Scope *scope = (Scope *)base;
    if (rk_node_is_call(node, "base") || rk_node_is_call(node, "noise"))
        return compile_comparison(scope, node, result, error);
    return compile_term(scope->check, node, scope->in_base ? RK_TERM_BASE : RK_TERM_LATEST, result, error);
}

static bool evaluate(RkCheck *check, const RkNode *node, double *value, RkDimension *dimension, GError **error)
{
    Scope scope = {{check->graph, true, .name = compile_leaf, .call = compile_leaf}, check, false};
    RkOperand operand;
    if (!rk_compile(&scope.scope, node, &operand, error))
        return false;
    if (dimension)
        *dimension = operand.dimension;
    *value = rk_formula_evaluate(check->graph, operand.value, NULL);
    return true;
}

RkCheck *rk_check_new(RkMetrics *metrics, const char *text, bool compares, GError **error)
{
    RkSourceText source = {"-check", rk_unconst(text), 1, 1};
    RkStatement *statement = rk_statement_parse(&source, RK_SYNTAX_EXPRESSION, error);
    if (!statement)
        return NULL;
    g_autoptr(RkCheck) check = g_new(RkCheck, 1);
    *check = (RkCheck){metrics,
                       statement,
                       rk_graph_new(),
                       compares,
                       g_array_new(FALSE, FALSE, sizeof(RkTerm)),
                       g_hash_table_new(NULL, NULL),
                       g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    double unused = 0;
    bool is_sound = statement->expression ? evaluate(check, statement->expression, &unused, NULL, error)
                                          : rk_source_fail(&source, (RkTextRange){0, 0}, error,
                                                           "a condition is missing, such as heapleakbytes == 0");
    return is_sound ? g_steal_pointer(&check) : NULL;
}

void rk_check_free(RkCheck *check)
{
    g_hash_table_unref(check->traits);
    g_hash_table_unref(check->numbers);
    g_array_unref(check->terms);
    rk_graph_free(check->graph);
    rk_statement_unref(check->statement);
    g_free(check);
}

RkTerm *rk_check_terms(RkCheck *check, size_t *count)
{
    *count = check->terms->len;
    return (RkTerm *)check->terms->data;
}

static const char *relation_of(const RkNode *node)
{
    const RkOperator *row = rk_operator(node->kind);
    return row->units == RK_UNITS_COMPARED && rk_node_child(node, 0)->kind != RK_NODE_STRING ? row->spelling : NULL;
}

static bool combines(const RkNode *node)
{
    return node->kind == RK_NODE_AND || node->kind == RK_NODE_OR || node->kind == RK_NODE_NOT;
}

static void add_verdicts(RkCheck *check, const RkNode *node, GArray *verdicts)
{
    double value = NAN;
    evaluate(check, node, &value, NULL, NULL);
    RkVerdict verdict = {rk_node_source(node), !isnan(value) && value != 0, !isnan(value),
                         .relation = relation_of(node)};
    verdict.side_count = verdict.relation ? 2 : !combines(node);
    for (int i = 0; i < verdict.side_count; i++) {
        const RkNode *side = verdict.relation ? rk_node_child(node, i) : node;
        RkDimension dimension = {0};
        evaluate(check, side, &verdict.sides[i], &dimension, NULL);
        verdict.units[i] = rk_unit_of(dimension, rk_traits_of(side, check->traits));
    }
    // A bare number is of the kind that it is compared with.
    for (int i = 0; i < 2; i++)
        if (verdict.units[i] == RK_UNIT_NONE)
            verdict.units[i] = verdict.units[1 - i];
    if (verdicts->len == 0 || !combines(node))
        g_array_append_val(verdicts, verdict);
    else
        g_free(verdict.text);
    for (size_t i = 0; combines(node) && i < rk_node_child_count(node); i++)
        add_verdicts(check, rk_node_child(node, i), verdicts);
}

static void clear_verdict(void *verdict)
{
    g_free(((RkVerdict *)verdict)->text);
}

GArray *rk_check_judge(RkCheck *check)
{
    GArray *verdicts = g_array_new(FALSE, FALSE, sizeof(RkVerdict));
    g_array_set_clear_func(verdicts, clear_verdict);
    add_verdicts(check, check->statement->expression, verdicts);
    return verdicts;
}
