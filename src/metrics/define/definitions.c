#include "metrics/define/includes.h"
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

const RkUnitClause *rk_unit_clause(const RkNode *clause)
{
    for (size_t i = 0; clause && i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(units[i].name, clause->text) == 0)
            return &units[i];
    return NULL;
}

static bool check_clauses(const RkStatement *statement, GError **error)
{
    for (RkClause clause = 0; !statement->expression && clause < RK_CLAUSES; clause++) {
        bool allowed = clause == RK_CLAUSE_TITLE || clause == RK_CLAUSE_HELP || clause == RK_CLAUSE_UNDER;
        if (statement->clauses[clause] && !allowed)
            return rk_node_fail(statement->clauses[clause], error, "a group takes only `title`, `help` and `under`");
    }
    const RkNode *unit = statement->clauses[RK_CLAUSE_UNIT];
    if (!unit || rk_unit_clause(unit))
        return true;
    RkSuggestion suggestion = {.wanted = unit->text};
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        rk_suggestion_offer(&suggestion, units[i].name);
    g_autofree char *advice =
        rk_suggestion_text(&suggestion, "; the units are ps, ns, us, ms, seconds, bytes, count, ratio and percent");
    return rk_node_fail(unit, error, "unknown unit `%s`%s", unit->text, advice);
}

// Reports group and filter by properties, and a macro must not change what they mean.
static bool check_macro_name(const RkStatement *statement, GError **error)
{
    const RkNode *name = statement->name;
    const RkProperty *property = rk_schema_find(name->text);
    bool is_taken = statement->parameters ? rk_scalar_function_arity(name->text) || g_str_equal(name->text, "where")
                                          : statement->is_let && property && g_str_equal(property->name, name->text);
    return !is_taken || rk_node_fail(name, error, "`%s` is %s; choose another name", name->text,
                                     statement->parameters ? "part of the language" : "a property of packets");
}

// Where the statements of a text go.
typedef struct {
    GPtrArray *statements;
    RkMacros *macros; // or NULL
    GPtrArray *settings;
    RkIncludes includes;
} Loader;

static bool add_statement(const Loader *loader, const RkSourceText *source, RkSyntax syntax, GError **error)
{
    g_autoptr(RkStatement) statement = rk_statement_parse(source, syntax, error);
    if (!statement || !check_clauses(statement, error) || !check_macro_name(statement, error))
        return false;
    if (loader->macros)
        rk_macros_note(loader->macros, statement);
    g_ptr_array_add(loader->statements, g_steal_pointer(&statement));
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

static bool add_text(Loader *loader, const char *origin, const char *text, GError **error);

static bool include(Loader *loader, const RkSourceText *line, GError **error)
{
    g_autofree char *path = NULL, *text = rk_include_read(&loader->includes, line, &path, error);
    loader->includes.depth++;
    bool is_read = text && add_text(loader, path, text, error);
    loader->includes.depth--;
    return is_read;
}

static bool add_text(Loader *loader, const char *origin, const char *text, GError **error)
{
    g_autoptr(GString) written = g_string_new(NULL);
    g_autoptr(GString) joined = g_string_new(NULL);
    loader->includes.open[loader->includes.depth] = origin;
    for (RkRcReader reader = {text, 1}; *reader.next;) {
        int line = reader.line;
        rk_rc_read_line(&reader, written, joined);
        char *command = g_strstrip(joined->str);
        int column = (int)strspn(written->str, " \t") + 1;
        if (starts_with_keyword(command, "define") || starts_with_keyword(command, "let") ||
            starts_with_keyword(command, "group")) {
            if (!add_statement(loader, &(RkSourceText){origin, written->str, line, 1}, RK_SYNTAX_STATEMENT, error))
                return false;
        } else if (starts_with_keyword(command, "include")) {
            if (!include(loader, &(RkSourceText){origin, command, line, column}, error))
                return false;
        } else if (*command) {
            RkSetting setting = {g_strdup(command), g_strdup(origin), line, column};
            g_ptr_array_add(loader->settings, g_memdup2(&setting, sizeof setting));
        }
    }
    return true;
}

RkDefinitions *rk_definitions_new(void)
{
    RkDefinitions *definitions = g_new(RkDefinitions, 1);
    definitions->built_in = g_ptr_array_new_with_free_func((GDestroyNotify)rk_statement_unref);
    definitions->users = g_ptr_array_new_with_free_func((GDestroyNotify)rk_statement_unref);
    definitions->macros = rk_macros_new();
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(setting_free);
    add_text(&(Loader){definitions->built_in, .settings = settings}, "builtins.rc", built_in_text, &error);
    g_assert_no_error(error);
    g_assert(settings->len == 0);
    return definitions;
}

void rk_definitions_free(RkDefinitions *definitions)
{
    g_ptr_array_unref(definitions->built_in);
    g_ptr_array_unref(definitions->users);
    g_hash_table_unref(definitions->macros);
    g_free(definitions);
}

RkMacros *rk_definitions_macros(const RkDefinitions *definitions)
{
    return definitions->macros;
}

bool rk_definitions_add(RkDefinitions *definitions, const char *text, GError **error)
{
    RkSourceText source = {"-define", text, 1, 1};
    return add_statement(&(Loader){definitions->users, .macros = definitions->macros}, &source, RK_SYNTAX_DEFINITION,
                         error);
}

GPtrArray *rk_definitions_load(RkDefinitions *definitions, const char *path, GError **error)
{
    bool is_shipped = path[0] == '<' && g_str_has_suffix(path, ">");
    g_autofree char *text = is_shipped ? g_strconcat("include ", path, NULL) : rk_rc_read_file(path, error);
    g_autoptr(GPtrArray) settings = g_ptr_array_new_with_free_func(setting_free);
    Loader loader = {definitions->users, definitions->macros, .settings = settings};
    return text && add_text(&loader, is_shipped ? "-rc" : path, text, error) ? g_steal_pointer(&settings) : NULL;
}

void rk_setting_error(const RkSetting *setting, size_t offset, size_t length, GError **error, const char *format, ...)
{
    g_autofree char *message = RK_FORMATTED(format);
    RkSourceText source = {setting->file, setting->text, setting->line, setting->column};
    rk_source_fail(&source, (RkTextRange){offset, offset + length}, error, "%s", message);
}
