/* The grammar of the metric language. The statement owns every node, so nothing needs a destructor. */
%require "3.6"
%define api.pure full
%define api.prefix {rk_yy}
%define api.token.prefix {TOKEN_}
%define api.value.type {RkNode *}
%define api.location.type {RkTextRange}
%define parse.error custom
%define parse.lac full
%locations
%expect 0
%param {void *scanner}
%parse-param {RkParsing *parsing}

%code requires {
#include "expr/parsing.h"
}

%code {
int rk_yylex(RK_YYSTYPE *value, RK_YYLTYPE *span, void *scanner);

#define YYLLOC_DEFAULT(span, parts, count) \
    ((span) = (RkTextRange){(count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end, YYRHSLOC(parts, count).end})

#define CHECK(success) \
    do {               \
        if (!(success)) \
            YYABORT;   \
    } while (0)

#define APPLY(result, node, span, a, b, c) CHECK(result = rk_parsing_apply(parsing, node, span, a, b, c))
#define MAKE(result, kind, span, a, b, c) APPLY(result, rk_parsing_node(parsing, RK_NODE_##kind, span), span, a, b, c)
#define CLAUSE(clause, span, argument) CHECK(rk_parsing_clause(parsing, RK_CLAUSE_##clause, span, argument))

// Syntax errors go to yyreport_syntax_error, so this is called only when the parser's stack is full.
static void rk_yyerror(const RkTextRange *span, G_GNUC_UNUSED void *scanner, RkParsing *parsing,
                       G_GNUC_UNUSED const char *message)
{
    rk_parsing_fail_nesting(parsing, *span);
}
}

/* With a custom report of errors, nothing reads their count, and newer compilers warn of that. */
%initial-action { (void)yynerrs; }

%token START_EXPRESSION START_DEFINITION START_STATEMENT
%token NUMBER STRING WORD QUALIFIED
%token DEFINE LET GROUP WHERE UNIT TITLE HELP UNDER NEEDS HIDDEN CHIEF

/* One for each RkForm of operators.h, numbered in its order. The value is the operator's node. */
%token OR 300 AND 301 BIT_OR 302 BIT_XOR 303 BIT_AND 304 EQUALITY 305 ORDER 306 SHIFT 307 SUM 308 PRODUCT 309 PREFIX 310
%token SIGN /* `+` or `-`, which may also be a prefix */

%right '?' ':'
%left OR
%left AND
%left BIT_OR
%left BIT_XOR
%left BIT_AND
%left EQUALITY
%left ORDER IN SOME ORDERED
%left SHIFT
%left SUM SIGN
%left PRODUCT
%precedence PREFIX

%%

input
    : START_EXPRESSION
    | START_EXPRESSION expression        { parsing->statement->expression = $2; }
    | START_DEFINITION definition
    | START_DEFINITION let
    | START_STATEMENT let
    | START_STATEMENT DEFINE definition
    | START_STATEMENT GROUP word clauses { parsing->statement->name = $3; }
    ;

definition
    : head '=' body clauses {
        parsing->statement->expression = $3;
        parsing->statement->body_end = @3.end;
    }
    ;

let
    : LET head '=' body {
        parsing->statement->is_let = true;
        parsing->statement->expression = $4;
        parsing->statement->body_end = @4.end;
    }
    ;

head
    : word { parsing->statement->name = $1; }
    | word '(' parameters ')' {
        parsing->statement->name = $1;
        parsing->statement->parameters = $3;
    }
    ;

parameters
    : word                { MAKE($$, LIST, @$, $1, NULL, NULL); }
    | parameters ',' word { $$ = $1; CHECK(rk_parsing_parameter(parsing, $$, $3)); }
    ;

body
    : expression
    | expression WHERE expression { CHECK($$ = rk_parsing_where(parsing, @$, $1, $3)); }
    ;

clauses
    : %empty { $$ = NULL; }
    | clauses clause
    ;

clause
    : UNIT word    { CLAUSE(UNIT, @$, $2); }
    | TITLE STRING { CLAUSE(TITLE, @$, $2); }
    | HELP STRING  { CLAUSE(HELP, @$, $2); }
    | UNDER word   { CLAUSE(UNDER, @$, $2); }
    | NEEDS name   { CLAUSE(NEEDS, @$, $2); }
    | HIDDEN       { CLAUSE(HIDDEN, @$, $1); }
    | CHIEF        { CLAUSE(CHIEF, @$, $1); }
    ;

word: WORD | DEFINE | LET | GROUP | WHERE | UNIT | TITLE | HELP | UNDER | NEEDS | HIDDEN | CHIEF | IN | SOME | ORDERED ;

name: word | QUALIFIED ;

expression
    : NUMBER
    | STRING
    | name
    | name '(' arguments ')' {
        $$ = $3;
        $$->kind = RK_NODE_CALL;
        $$->span = @$;
        $$->text = g_steal_pointer(&$1->text);
        $$->qualifier = g_steal_pointer(&$1->qualifier);
        rk_recognize_function($$);
    }
    | '(' list ')' {
        $2->span = @$;
        $$ = $2->children->len == 1 ? g_ptr_array_index($2->children, 0) : $2;
        $$->depth = $2->depth;
        $$->is_parenthesised = true;
    }
    | '(' expression WHERE expression ')' { CHECK($$ = rk_parsing_where(parsing, @$, $2, $4)); }
    | SIGN expression %prec PREFIX {
        $$ = $2;
        if ($1->kind == RK_NODE_SUBTRACT)
            MAKE($$, NEGATE, @$, $2, NULL, NULL);
    }
    | PREFIX expression                        { APPLY($$, $1, @$, $2, NULL, NULL); }
    | expression PRODUCT expression            { APPLY($$, $2, @$, $1, $3, NULL); }
    | expression SIGN expression               { APPLY($$, $2, @$, $1, $3, NULL); }
    | expression SUM expression                { APPLY($$, $2, @$, $1, $3, NULL); }
    | expression SHIFT expression              { APPLY($$, $2, @$, $1, $3, NULL); }
    | expression ORDER expression              { CHECK($$ = rk_parsing_compare(parsing, $2, @$, $1, $3)); }
    | expression EQUALITY expression           { CHECK($$ = rk_parsing_compare(parsing, $2, @$, $1, $3)); }
    | expression BIT_AND expression            { APPLY($$, $2, @$, $1, $3, NULL); }
    | expression BIT_XOR expression            { APPLY($$, $2, @$, $1, $3, NULL); }
    | expression BIT_OR expression             { APPLY($$, $2, @$, $1, $3, NULL); }
    | expression AND expression                { APPLY($$, $2, @$, $1, $3, NULL); }
    | expression OR expression                 { APPLY($$, $2, @$, $1, $3, NULL); }
    | expression IN expression                 { MAKE($$, IN, @$, $1, $3, NULL); }
    | expression SOME IN expression            { MAKE($$, SOME_IN, @$, $1, $4, NULL); }
    | expression ORDERED IN expression         { MAKE($$, ORDERED_IN, @$, $1, $4, NULL); }
    | expression '?' expression ':' expression { MAKE($$, CHOICE, @$, $1, $3, $5); }
    ;

list
    : expression          { MAKE($$, LIST, @$, $1, NULL, NULL); }
    | list ',' expression { $$ = $1; CHECK(rk_parsing_append(parsing, $$, $3)); }
    ;

arguments
    : %empty { $$ = rk_parsing_node(parsing, RK_NODE_LIST, @$); }
    | labelled_list
    | labelled_list WHERE expression { $$ = $1; $$->where = $3; CHECK(rk_parsing_nest(parsing, $$, $3)); }
    ;

labelled_list
    : list
    | name ':' list { $$ = $3; $$->label = $1; }
    ;

%%

static int yyreport_syntax_error(const yypcontext_t *context, G_GNUC_UNUSED void *scanner, RkParsing *parsing)
{
    yysymbol_kind_t symbols[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
    bool expects[YYNTOKENS] = {false};
    for (int i = 0; i < count; i++)
        expects[symbols[i]] = true;
    RkExpected expected = {
        .value = expects[YYSYMBOL_NUMBER],
        .name = expects[YYSYMBOL_WORD],
        .string = expects[YYSYMBOL_STRING],
        .clause = expects[YYSYMBOL_TITLE] && !expects[YYSYMBOL_WORD],
        .assign = expects[YYTRANSLATE('=')],
        .close = expects[YYTRANSLATE(')')],
        .colon = expects[YYTRANSLATE(':')],
        .in = expects[YYSYMBOL_IN],
        .operator_ = expects[YYSYMBOL_AND],
    };
    rk_parsing_fail_token(parsing, *yypcontext_location(context), expected);
    return 0;
}
