// The wording of syntax errors, and the layout of errors about a node.
#include "expr/parsing.h"

#include <string.h>

enum { SHOWN_USES = 4 };

bool rk_node_fail(const RkNode *node, GError **error, const char *format, ...)
{
    g_autofree char *cause = RK_FORMATTED(format);
    g_autoptr(GError) fault = NULL;
    rk_source_fail(node->source, node->span, &fault, "%s", cause);
    g_autoptr(GString) message = g_string_new(fault->message);
    int count = 0;
    for (const RkNode *use = node->via; use; use = use->via) {
        if (++count >= SHOWN_USES && use->via)
            continue;
        g_autoptr(GError) note = NULL;
        rk_source_fail(use->source, use->span, &note, "in this use of `%.60s`", use->text);
        g_string_append_printf(message, "\n%s", note->message);
    }
    g_set_error_literal(error, RK_SOURCE_ERROR, 0, message->str);
    return false;
}

bool rk_refuse_scalar_function(const RkNode *call, GError **error)
{
    size_t arity = call->qualifier ? 0 : rk_scalar_function_arity(call->text);
    return arity == 0 || rk_node_fail(call, error, "`%s` takes %s, as in %s(%s)", call->text,
                                      arity == 1 ? "one number" : "two numbers", call->text, arity == 1 ? "a" : "a, b");
}

void rk_parsing_fail(RkParsing *parsing, RkTextRange span, const char *format, ...)
{
    g_autofree char *message = RK_FORMATTED(format);
    if (!parsing->error)
        rk_source_fail(&parsing->statement->source, span, &parsing->error, "%s", message);
}

void rk_parsing_fail_nesting(RkParsing *parsing, RkTextRange span)
{
    rk_parsing_fail(parsing, span, "this is nested deeper than the limit of %d levels; split it up", RK_MAX_NESTING);
}

void rk_parsing_fail_character(RkParsing *parsing, RkTextRange span)
{
    gunichar character = g_utf8_get_char_validated(parsing->statement->source.text + span.start, -1);
    GUnicodeType type = g_unichar_type(character);
    if (character == '"')
        rk_parsing_fail(parsing, span, "this text has no closing quote");
    else if (character == '\'' || type == G_UNICODE_INITIAL_PUNCTUATION || type == G_UNICODE_FINAL_PUNCTUATION)
        rk_parsing_fail(parsing, span, "text goes in straight double quotes: \"like this\"");
    else if (!g_unichar_validate(character))
        rk_parsing_fail(parsing, span, "unexpected byte, which is not UTF-8");
    else if (character < 128 && g_ascii_isgraph(character))
        rk_parsing_fail(parsing, span, "unexpected `%c`", (char)character);
    else
        rk_parsing_fail(parsing, span, "unexpected character U+%04X; outside quotes, use ASCII only", character);
}

static const char *describe(RkExpected expected)
{
    if (expected.value)
        return "a value";
    if (expected.name)
        return "a name";
    if (expected.string)
        return "a text in double quotes";
    if (expected.assign)
        return "`=`, as in NAME = EXPR";
    if (expected.close)
        return expected.operator_ ? "an operator or `)`" : "`,` or `)`";
    if (expected.colon)
        return "an operator or `:`";
    if (expected.clause)
        return expected.operator_ ? "an operator or a clause" : "a clause";
    if (expected.operator_)
        return "an operator";
    return expected.in ? "`IN`" : "`define`, `let` or `group`";
}

static char *advise(const char *token, RkExpected expected)
{
    static const char *const clauses[] = {"unit", "title", "help", "hidden", "under", "needs"};
    if (expected.operator_ && strcmp(token, "=") == 0)
        return g_strdup("; did you mean `==`?");
    if (expected.operator_ && strcmp(token, ",") == 0)
        return g_strdup("; a list needs its parentheses");
    if (expected.operator_ && g_ascii_strcasecmp(token, "and") == 0)
        return g_strdup("; did you mean `&&`?");
    if (expected.operator_ && g_ascii_strcasecmp(token, "or") == 0)
        return g_strdup("; did you mean `||`?");
    RkSuggestion suggestion = {.wanted = token};
    for (size_t i = 0; expected.clause && i < G_N_ELEMENTS(clauses); i++)
        rk_suggestion_offer(&suggestion, clauses[i]);
    if (expected.close && g_ascii_strcasecmp(token, "where") != 0)
        rk_suggestion_offer(&suggestion, "where");
    return rk_suggestion_text(&suggestion, "");
}

void rk_parsing_fail_token(RkParsing *parsing, RkTextRange span, RkExpected expected)
{
    if (span.start == span.end) {
        rk_parsing_fail(parsing, span, "expected %s, but the line ends here", describe(expected));
        return;
    }
    g_autofree char *token = g_strndup(parsing->statement->source.text + span.start, span.end - span.start);
    g_autofree char *advice = advise(token, expected);
    rk_parsing_fail(parsing, span, "expected %s, but found `%.60s`%s", describe(expected), token, advice);
}
