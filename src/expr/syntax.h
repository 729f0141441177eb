// The syntax trees of expressions and definitions. Nothing here knows what a name means.
#pragma once

#include "expr/operators.h"
#include "expr/source.h"

#include <stdint.h>

// Whatever walks a tree may recurse, because of these limits.
enum { RK_MAX_NESTING = 1000, RK_MAX_STATEMENT_BYTES = 65536, RK_MAX_PARAMETERS = 32 };

typedef enum {
    RK_NODE_NUMBER,
    RK_NODE_STRING,
    RK_NODE_NAME,
    RK_NODE_CALL,
    RK_NODE_LIST,
    RK_NODE_CHOICE, // a ? b : c
    RK_NODE_IN,
    RK_NODE_SOME_IN,
    RK_NODE_ORDERED_IN,
#define X(kind, ...) RK_NODE_##kind,
    RK_OPERATORS(X, X, X, X, X)
#undef X
} RkNodeKind;

typedef enum { RK_LITERAL_PLAIN, RK_LITERAL_BYTES, RK_LITERAL_NANOSECONDS } RkLiteralUnit;

typedef struct {
    bool is_real;
    int64_t integer; // unless it is real
    double real;     // always
    RkLiteralUnit unit;
} RkLiteral;

typedef enum {
    RK_CLAUSE_UNIT,
    RK_CLAUSE_TITLE,
    RK_CLAUSE_HELP,
    RK_CLAUSE_UNDER,
    RK_CLAUSE_NEEDS,
    RK_CLAUSE_HIDDEN,
    RK_CLAUSE_CHIEF,
    RK_CLAUSES,
} RkClause;

// `(FORMULA where CONDITION)` is a call of "where".
typedef struct RkNode RkNode;
struct RkNode {
    RkNodeKind kind;
    const RkSourceText *source;
    RkTextRange span;
    int depth;
    bool is_parenthesised;
    RkLiteral number;
    char *text;          // a name, a called name, or a string's contents
    char *qualifier;     // the "e" of `e.user`, or NULL
    GPtrArray *children; // operands, arguments or members; NULL for a number, string or name
    const RkNode *label; // of a call: the `heap` of `sum(heap: ...)`, or NULL
    const RkNode *where; // of a call, or NULL

    // Set by expansion (expand.h).
    const RkNode *via;          // the use of a macro or parameter that brought it here, or NULL
    size_t descendants;         // counting a shared one each time
    const RkNode *unit, *needs; // a call with either has one child, a macro's body, to which these clauses apply
};

static inline const RkNode *rk_node_child(const RkNode *node, size_t index)
{
    return g_ptr_array_index(node->children, index);
}

static inline size_t rk_node_child_count(const RkNode *node)
{
    return node->children ? node->children->len : 0;
}

typedef enum {
    RK_SYNTAX_EXPRESSION,
    RK_SYNTAX_DEFINITION, // NAME = EXPR CLAUSE..., with any parameters after the name; or a `let`
    RK_SYNTAX_STATEMENT,  // `define` and a definition, a `let`, or `group NAME CLAUSE...`
} RkSyntax;

// Immutable and reference-counted. It owns its source and all its nodes.
typedef struct {
    RkSourceText source;
    const RkNode *name;                // NULL for an expression
    const RkNode *expression;          // NULL for a group, or for a blank expression
    const RkNode *clauses[RK_CLAUSES]; // each one's argument, or its keyword if it takes none; NULL if not given
    size_t body_end;                   // where "NAME = EXPR" ends in the source
    const RkNode *parameters;          // a list of names, or NULL
    bool is_let;
    GPtrArray *nodes;
    GPtrArray *borrowed; // the statements that an expansion's nodes point into
} RkStatement;

// A macro is a `let`, or a definition with parameters: it is no metric, but is put in the place of each use.
static inline bool rk_statement_is_macro(const RkStatement *statement)
{
    return statement->is_let || statement->parameters;
}

// Copies `source`.
RkStatement *rk_statement_parse(const RkSourceText *source, RkSyntax syntax, GError **error);
RkStatement *rk_statement_ref(RkStatement *statement);
void rk_statement_unref(RkStatement *statement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkStatement, rk_statement_unref)

// A node as it was written. The caller frees it.
char *rk_node_source(const RkNode *node);

// Whether it is a call of that name, in any letter case.
bool rk_node_is_call(const RkNode *node, const char *name);

// As `rk_source_fail`. For a node that came out of a macro, it also shows the uses that led there.
bool rk_node_fail(const RkNode *node, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
#define rk_node_fail_null(...) (rk_node_fail(__VA_ARGS__), NULL)

// How many arguments the scalar function of that name takes; 0 if there is none.
size_t rk_scalar_function_arity(const char *name);
void rk_scalar_functions_suggest(RkSuggestion *suggestion);

// Fails, if the call has a scalar function's name, by saying how that is written.
bool rk_refuse_scalar_function(const RkNode *call, GError **error);
