/* The tokens of the metric language. Keywords ignore letter case, and the grammar also takes them as names. */
%option reentrant bison-bridge bison-locations
%option prefix="rk_yy" extra-type="RkParsing *"
%option 8bit caseless never-interactive nodefault noinput nounput noyywrap warn

%top{
#include "expr/parser.h"
}

%{
#define YYSTYPE RK_YYSTYPE
#define YYLTYPE RK_YYLTYPE

#define YY_USER_ACTION                                                 \
    *yylloc = (RkTextRange){yyextra->offset, yyextra->offset + yyleng};     \
    yyextra->offset += yyleng;

#define EMIT(token)                          \
    do {                                     \
        yyextra->last_end = yyextra->offset; \
        return token;                        \
    } while (0)

#define EMIT_NODE(token, make)                           \
    do {                                                 \
        *yylval = make(yyextra, *yylloc);                \
        EMIT(*yylval ? TOKEN_##token : TOKEN_RK_YYerror); \
    } while (0)

#define EMIT_WORD(token) EMIT_NODE(token, rk_parsing_name)

// Gives back all but the first `length` bytes of the match.
#define KEEP(length)                                              \
    do {                                                          \
        yylloc->end = yyextra->offset = yylloc->start + (length); \
        yyless((int)(yylloc->end - yylloc->start));               \
    } while (0)

G_STATIC_ASSERT(TOKEN_OR + RK_FORM_PREFIX == TOKEN_PREFIX);
%}

WORD    [a-z_][a-z0-9_]*
DECIMAL ([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?

%%

%{
    if (yyextra->first_token) {
        int token = yyextra->first_token;
        yyextra->first_token = 0;
        *yylloc = (RkTextRange){0, 0};
        return token;
    }
%}

[ \t\r\n\f\v]+      |
\\[ \t\r]*\n        |
#.*                 ;

define              EMIT_WORD(DEFINE);
let                 EMIT_WORD(LET);
group               EMIT_WORD(GROUP);
where               EMIT_WORD(WHERE);
unit                EMIT_WORD(UNIT);
title               EMIT_WORD(TITLE);
help                EMIT_WORD(HELP);
under               EMIT_WORD(UNDER);
needs               EMIT_WORD(NEEDS);
hidden              EMIT_WORD(HIDDEN);
chief               EMIT_WORD(CHIEF);
in                  EMIT_WORD(IN);
some                EMIT_WORD(SOME);
ordered             EMIT_WORD(ORDERED);
{WORD}              EMIT_WORD(WORD);
{WORD}\.{WORD}      EMIT_WORD(QUALIFIED);

{DECIMAL}{WORD}?    EMIT_NODE(NUMBER, rk_parsing_number);
{DECIMAL}%          {
                        if (!rk_is_percent_sign(yyextra->statement->source.text + yyextra->offset))
                            KEEP(yyleng - 1);
                        EMIT_NODE(NUMBER, rk_parsing_number);
                    }
\"([^"\\\n]|\\.)*\" EMIT_NODE(STRING, rk_parsing_string);

[-+*/%<>&^|!~?:=]{1,3} {
                        RkNodeKind kind;
                        RkForm form;
                        size_t length = rk_find_operator(yytext, &kind, &form);
                        KEEP(MAX(length, 1));
                        if (length == 0)
                            EMIT(yytext[0]);
                        *yylval = rk_parsing_node(yyextra, kind, *yylloc);
                        EMIT(kind == RK_NODE_ADD || kind == RK_NODE_SUBTRACT ? TOKEN_SIGN : TOKEN_OR + (int)form);
                    }
[,()]               EMIT(yytext[0]);

.                   {
                        rk_parsing_fail_character(yyextra, *yylloc);
                        return TOKEN_RK_YYerror;
                    }
<<EOF>>             {
                        *yylloc = (RkTextRange){yyextra->last_end, yyextra->last_end};
                        return TOKEN_YYEOF;
                    }
