#include "metrics/define/rcfile.h"
#include "metrics/define/statements.h"

static const char built_in_text[] =
#include "metrics/define/builtins.inc"
    ;

static const RkUnitClause units[] = {
    {"seconds", RK_UNIT_SECONDS, 1}, {"s", RK_UNIT_SECONDS, 1},    {"ms", RK_UNIT_SECONDS, 1e3},
    {"us", RK_UNIT_SECONDS, 1e6},    {"ns", RK_UNIT_SECONDS, 1e9}, {"ps", RK_UNIT_SECONDS, 1e12},
    {"bytes", RK_UNIT_BYTES, 0},     {"count", RK_UNIT_COUNT, 0},  {"ratio", RK_UNIT_RATIO, 0},
    {"percent", RK_UNIT_PERCENT, 0},
};

const RkUnitClause *rk_statement_unit(const RkStatement *statement)
{
    const RkNode *clause = statement->clauses[RK_CLAUSE_UNIT];
    for (size_t i = 0; clause && i < G_N_ELEMENTS(units); i++) {
        if (g_ascii_strcasecmp(units[i].name, clause->text) == 0)
            return &units[i];
    }
    return NULL;
}

static bool check_clauses(const RkStatement *statement, GError **error)
{
    for (RkClause clause = 0; !statement->expression && clause < RK_CLAUSES; clause++) {
        bool allowed = clause == RK_CLAUSE_TITLE || clause == RK_CLAUSE_HELP || clause == RK_CLAUSE_UNDER;
        if (statement->clauses[clause] && !allowed)
            return rk_source_fail(&statement->source, statement->clauses[clause]->span, error,
                                  "a group takes only `title`, `help` and `under`");
    }
    const RkNode *unit = statement->clauses[RK_CLAUSE_UNIT];
    if (!unit || rk_statement_unit(statement))
        return true;
    RkSuggestion suggestion = {.wanted = unit->text};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        rk_suggestion_offer(&suggestion, units[i].name);
    g_autofree char *advice =
        rk_suggestion_text(&suggestion, "; the units are ps, ns, us, ms, seconds, bytes, count, ratio and percent");
    return rk_source_fail(&statement->source, unit->span, error, "unknown unit `%s`%s", unit->text, advice);
}

static bool add_statement(GPtrArray *statements, const RkSourceText *source, RkSyntax syntax, GError **error)
{
    g_autoptr(RkStatement) statement = rk_statement_parse(source, syntax, error);
    if (!statement || !check_clauses(statement, error))
        return false;
    g_ptr_array_add(statements, g_steal_pointer(&statement));
    return true;
}

static bool starts_with_keyword(const char *line, const char *keyword)
{
    size_t length = strlen(keyword);
    return g_ascii_strncasecmp(line, keyword, length) == 0 && !g_ascii_isalnum(line[length]) && line[length] != '_';
}

static void setting_free(gpointer data)
{
    RkSetting *setting = data;
    g_free(setting->text);
    g_free(setting->file);
    g_free(setting);
}

static GPtrArray *add_text(GPtrArray *statements, const char *origin, const char *text, GError **error)
{
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(setting_free);
    g_autoptr(GString) written = g_string_new(NULL);
    g_autoptr(GString) joined = g_string_new(NULL);
    for (RkRcReader reader = {text, 1}; *reader.next;) {
        int line = reader.line;
        rk_rc_read_line(&reader, written, joined);
        const char *command = g_strstrip(joined->str);
        if (starts_with_keyword(command, "define") || starts_with_keyword(command, "group")) {
            RkSourceText source = {(char *)origin, written->str, line, 1};
            if (!add_statement(statements, &source, RK_SYNTAX_STATEMENT, error))
                return NULL;
        } else if (*command) {
            RkSetting setting = {g_strdup(command), g_strdup(origin), line, (int)strspn(written->str, " \t") + 1};
            g_ptr_array_add(settings, g_memdup2(&setting, sizeof setting));
        }
    }
    return g_steal_pointer(&settings);
}

RkDefinitions *rk_definitions_new(void)
{
    RkDefinitions *definitions = g_new(RkDefinitions, 1);
    definitions->built_in = g_ptr_array_new_with_free_func((GDestroyNotify)rk_statement_unref);
    definitions->users = g_ptr_array_new_with_free_func((GDestroyNotify)rk_statement_unref);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) settings = add_text(definitions->built_in, "builtins.rc", built_in_text, &error);
    g_assert_no_error(error);
    g_assert(settings->len == 0);
    return definitions;
}

void rk_definitions_free(RkDefinitions *definitions)
{
    g_ptr_array_unref(definitions->built_in);
    g_ptr_array_unref(definitions->users);
    g_free(definitions);
}

bool rk_definitions_add(RkDefinitions *definitions, const char *text, GError **error)
{
    RkSourceText source = {"-define", (char *)text, 1, 1};
    return add_statement(definitions->users, &source, RK_SYNTAX_DEFINITION, error);
}

GPtrArray *rk_definitions_load(RkDefinitions *definitions, const char *path, GError **error)
{
    g_autofree char *text = rk_rc_read_file(path, error);
    return text ? add_text(definitions->users, path, text, error) : NULL;
}

void rk_setting_error(const RkSetting *setting, size_t offset, size_t length, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    RkSourceText source = {setting->file, setting->text, setting->line, setting->column};
    rk_source_fail(&source, (RkTextRange){offset, offset + length}, error, "%s", message);
}
