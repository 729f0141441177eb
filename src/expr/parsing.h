// What the scanner and the grammar share while they read one statement. Private to src/expr.
#pragma once

#include "expr/syntax.h"

typedef struct {
    RkStatement *statement;
    int first_token; // tells the grammar which syntax to expect; 0 once it has been sent
    size_t offset;   // of the next byte to scan
    size_t last_end; // of the last token
    GError *error;   // the first
} RkParsing;

void rk_parsing_fail(RkParsing *parsing, RkTextRange span, const char *format, ...) G_GNUC_PRINTF(3, 4);
void rk_parsing_fail_nesting(RkParsing *parsing, RkTextRange span);

// The statement owns every node. Those that can fail return NULL or false, with the error set.
RkNode *rk_parsing_node(RkParsing *parsing, RkNodeKind kind, RkTextRange span);
RkNode *rk_parsing_name(RkParsing *parsing, RkTextRange span);
RkNode *rk_parsing_string(RkParsing *parsing, RkTextRange span);
RkNode *rk_parsing_number(RkParsing *parsing, RkTextRange span);
// Gives `node` its span and its operands, of which the later ones may be NULL.
RkNode *rk_parsing_apply(RkParsing *parsing, RkNode *node, RkTextRange span, RkNode *a, RkNode *b, RkNode *c);
bool rk_parsing_nest(RkParsing *parsing, RkNode *parent, const RkNode *child);
bool rk_parsing_append(RkParsing *parsing, RkNode *parent, RkNode *child);
bool rk_parsing_clause(RkParsing *parsing, RkClause clause, RkTextRange span, const RkNode *argument);

// The same for a comparison. Refuses a chain, such as `1 < a < 9`.
RkNode *rk_parsing_compare(RkParsing *parsing, RkNode *node, RkTextRange span, RkNode *a, RkNode *b);
RkNode *rk_parsing_where(RkParsing *parsing, RkTextRange span, RkNode *formula, const RkNode *condition);
bool rk_parsing_parameter(RkParsing *parsing, RkNode *list, RkNode *name);

// One without nodes. Copies `source`.
RkStatement *rk_statement_new(const RkSourceText *source);

// The longest operator that `text` starts with, infix rather than prefix. Returns its length, or 0.
size_t rk_find_operator(const char *text, RkNodeKind *kind, RkForm *form);

// Makes a call that fits a scalar function a node of that function's kind.
void rk_recognize_function(RkNode *call);

// Whether a `%` that touches a number, and is followed by `rest`, makes it a percentage.
bool rk_is_percent_sign(const char *rest);

void rk_parsing_fail_character(RkParsing *parsing, RkTextRange span);

// What the grammar would have taken in place of a token.
typedef struct {
    bool value;
    bool name;
    bool string;
    bool clause;
    bool assign;
    bool close;
    bool colon;
    bool in;
    bool operator_;
} RkExpected;

void rk_parsing_fail_token(RkParsing *parsing, RkTextRange span, RkExpected expected);
