#include "report/commands/settings/settings.h"

#include "report/base/error.h"
#include "report/table/columns.h"

#include <string.h>

static const char *unless_default(const char *text)
{
    return strcmp(text, "default") == 0 ? NULL : g_intern_string(text);
}

// Keeps `list` and `sort` if they give columns.
static bool try_columns(RkSession *session, const char *list, const char *sort, bool sort_by_default, GError **error)
{
    RkSettings before = session->settings;
    session->settings.metric_list = list;
    session->settings.sort = sort;
    session->settings.sort_by_default = sort_by_default;
    g_autoptr(RkColumns) columns = rk_columns_new(session, error);
    if (!columns)
        session->settings = before;
    return columns != NULL;
}

bool rk_set_metrics(RkSession *session, const char *list, GError **error)
{
    const char *lost_sort = session->sort_is_new ? session->settings.sort : NULL;
    const char *chosen = unless_default(list);
    if (!try_columns(session, chosen, NULL, chosen == NULL, error))
        return false;
    if (lost_sort)
        rk_session_warn(session, "-metrics resets the order, so -sort %s had no effect: put it after -metrics",
                        lost_sort);
    return true;
}

bool rk_set_sort(RkSession *session, const char *key, GError **error)
{
    if (!try_columns(session, session->settings.metric_list, unless_default(key), true, error))
        return false;
    session->sort_is_new = true;
    return true;
}

// gprofng's own rc file ends a list with a colon.
static bool add_defaults(RkSession *session, RkDefaults *defaults, const char *text, GError **error)
{
    g_autofree char *list = g_strndup(text, strlen(text) - g_str_has_suffix(text, ":"));
    if (!rk_metric_list_check(list, defaults == &session->default_sorts, error))
        return false;
    g_auto(GStrv) items = g_strsplit(list, ":", -1);
    for (char **spelt = items; *spelt; spelt++) {
        RkDefault item = {g_strdup(*spelt), g_strdup(session->origin)};
        g_array_insert_val(defaults->items, defaults->position++, item);
    }
    return true;
}

bool rk_set_default_metrics(RkSession *session, const char *list, GError **error)
{
    return add_defaults(session, &session->default_metrics, list, error);
}

bool rk_set_default_sort(RkSession *session, const char *keys, GError **error)
{
    return add_defaults(session, &session->default_sorts, keys, error);
}

bool rk_set_limit(RkSession *session, const char *rows, GError **error)
{
    gint64 limit = 0;
    if (!g_ascii_string_to_signed(rows, 10, 0, G_MAXINT64, &limit, NULL))
        return rk_refuse(error, "limit takes a number of rows, or 0 for all, not '%s'", rows);
    session->settings.limit = limit;
    return true;
}

bool rk_set_name(RkSession *session, const char *style, GError **error)
{
    static const char *const styles[] = {
        [RK_NAME_LONG] = "long", [RK_NAME_SHORT] = "short", [RK_NAME_MANGLED] = "mangled", NULL};
    g_auto(GStrv) parts = g_strsplit(style, ":", 2);
    int chosen = parts[0] ? rk_choice_of(parts[0], styles) : -1;
    int object = chosen >= 0 && parts[1] ? rk_choice_of(parts[1], (const char *[]){"nosoname", "soname", NULL}) : 0;
    if (chosen < 0 || object < 0)
        return rk_refuse(error, "name takes long, short or mangled, and then perhaps :soname or :nosoname, not '%s'",
                         style);
    session->settings.name_style = chosen;
    session->settings.name_has_object = object;
    return true;
}

bool rk_set_inline(RkSession *session, const char *choice, GError **error)
{
    int fold = rk_choose("inline", choice, (const char *[]){"on", "off", NULL}, error);
    if (fold >= 0)
        session->settings.fold_inlined = fold;
    return fold >= 0;
}

bool rk_set_async(RkSession *session, const char *choice, GError **error)
{
    int is_off = rk_choose("async", choice, (const char *[]){"on", "off", NULL}, error);
    if (is_off >= 0)
        session->settings.unspliced_stacks = is_off;
    return is_off >= 0;
}

static bool is_delimiter(const char *text)
{
    return strlen(text) == 1 && (text[0] == '\t' || (g_ascii_isprint(text[0]) && text[0] != '"'));
}

bool rk_set_print_mode(RkSession *session, const char *mode, GError **error)
{
    static const char *const formats[] = {[RK_PRINT_TEXT] = "text",
                                          [RK_PRINT_CSV] = "csv",
                                          [RK_PRINT_JSON] = "json",
                                          [RK_PRINT_HTML] = "html",
                                          [RK_PRINT_DELIMITED] = NULL};
    int format = is_delimiter(mode) ? RK_PRINT_DELIMITED : rk_choice_of(mode, formats);
    if (format < 0)
        return rk_refuse(
            error, "printmode takes text, csv, json, html or one character to put between fields, not '%s'", mode);
    session->settings.print_mode = (RkPrintMode){format, mode[0]};
    return true;
}

bool rk_set_definition(RkSession *session, const char *definition, GError **error)
{
    rk_session_definitions_changed(session);
    return rk_definitions_add(session->definitions, definition, error);
}

bool rk_parse_percent(const char *text, double *percent)
{
    char *end = NULL;
    double value = g_ascii_strtod(text, &end);
    bool is_valid = end != text && (!*end || g_str_equal(end, "%")) && value >= 0 && value <= 100;
    if (is_valid)
        *percent = value;
    return is_valid;
}
