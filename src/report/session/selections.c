#include "report/session/selections.h"

#include "report/base/error.h"

#include <inttypes.h>
#include <string.h>

// In gprofng a filter and selections replace each other. Here those that lead up to the same report combine.
static bool is_replaced(const RkSession *session, RkConditionKind old, RkConditionKind new)
{
    return old != RK_CONDITION_DESCENDANTS && new != RK_CONDITION_DESCENDANTS &&
           (old == RK_CONDITION_FILTER) != (new == RK_CONDITION_FILTER) && session->conditions[old].is_used;
}

// An empty `text` keeps every packet.
static bool set_condition(RkSession *session, RkConditionKind kind, const char *text, GError **error)
{
    RkCondition before[RK_CONDITIONS];
    memcpy(before, session->conditions, sizeof before);
    for (RkConditionKind other = 0; other < RK_CONDITIONS; other++)
        if (is_replaced(session, other, kind))
            session->conditions[other] = (RkCondition){0};
    session->conditions[kind] = (RkCondition){.text = *text ? g_strdup(text) : NULL};
    if (!rk_session_apply_conditions(session, error)) {
        g_free(session->conditions[kind].text);
        memcpy(session->conditions, before, sizeof before);
        return false;
    }
    for (RkConditionKind other = 0; other < RK_CONDITIONS; other++)
        if (before[other].text != session->conditions[other].text)
            g_free(before[other].text);
    return true;
}

bool rk_set_filter(RkSession *session, const char *expression, GError **error)
{
    // Alone, so that an error points into what the user wrote.
    const RkDataset *dataset = rk_session_dataset(session, error);
    g_autoptr(RkFilter) alone =
        dataset ? rk_filter_new(dataset, rk_definitions_macros(session->definitions), "-filters", expression, error)
                : NULL;
    g_autofree char *text = g_strstrip(g_strdup(expression));
    return alone && set_condition(session, RK_CONDITION_FILTER, text, error);
}

static bool parse_number(char *text, gint64 *number)
{
    return g_ascii_string_to_signed(g_strstrip(text), 10, 0, G_MAXINT64, number, NULL);
}

// The test of `property` that a list stands for: "" for all, and NULL if it is no list.
static char *test_of(const char *property, char *list)
{
    if (g_ascii_strcasecmp(g_strstrip(list), "all") == 0)
        return g_strdup("");
    g_autoptr(GString) test = g_string_new(NULL);
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) ends = g_strsplit(*item, "-", 2);
        gint64 low = 0, high = 0;
        if (!ends[0] || !parse_number(ends[0], &low) || !parse_number(ends[ends[1] != NULL], &high) || low > high)
            return NULL;
        g_string_append(test, test->len > 0 ? " || " : "");
        if (low == high)
            g_string_append_printf(test, "%s == %" PRId64, property, low);
        else
            g_string_append_printf(test, "%s >= %" PRId64 " && %s <= %" PRId64, property, low, property, high);
    }
    return test->len > 0 ? g_strdup(test->str) : NULL;
}

static char *test_of_part(const char *property, const char *part)
{
    g_auto(GStrv) lists = g_strsplit(part, ":", 2);
    if (!lists[0] || !lists[1])
        return lists[0] ? test_of(property, lists[0]) : NULL;
    g_autofree char *processes = test_of("EXPID", lists[0]), *items = test_of(property, lists[1]);
    if (!processes || !items)
        return NULL;
    return *processes && *items ? g_strdup_printf("(%s) && (%s)", processes, items)
                                : g_strconcat(processes, items, NULL);
}

char *rk_selection_condition(const char *property, const char *list, GError **error)
{
    g_autoptr(GString) condition = g_string_new(NULL);
    g_auto(GStrv) parts = g_strsplit(list, "+", -1);
    bool is_list = parts[0] != NULL, keeps_all = false;
    for (char **part = parts; is_list && *part; part++) {
        g_autofree char *test = test_of_part(property, *part);
        is_list = test != NULL;
        keeps_all |= test && !*test;
        g_string_append_printf(condition, "%s%s", condition->len > 0 ? " || " : "", test ? test : "");
    }
    if (is_list)
        return g_strdup(keeps_all ? "" : condition->str);
    return rk_refuse_null(
        error, "a selection is all, or a list such as 1,3-5, or 2:1,3-5 for process 2 alone; not '%s'", list);
}

static bool select_by(RkSession *session, RkConditionKind kind, const char *property, const char *list, GError **error)
{
    g_autofree char *condition = rk_selection_condition(property, list, error);
    return condition && set_condition(session, kind, condition, error);
}

bool rk_selections_narrow(RkSession *session, const char *condition, RkNarrowing *narrowing, GError **error)
{
    if (!*condition)
        return true;
    narrowing->session = session;
    session->conditions[RK_CONDITION_REPORT].text = g_strdup(condition);
    return rk_session_apply_conditions(session, error);
}

void rk_narrowing_clear(RkNarrowing *narrowing)
{
    if (!narrowing->session)
        return;
    g_clear_pointer(&narrowing->session->conditions[RK_CONDITION_REPORT].text, g_free);
    rk_session_apply_conditions(narrowing->session, NULL);
}

bool rk_select_threads(RkSession *session, const char *list, GError **error)
{
    return select_by(session, RK_CONDITION_THREADS, "THRID", list, error);
}

bool rk_select_cpus(RkSession *session, const char *list, GError **error)
{
    return select_by(session, RK_CONDITION_CPUS, "CPUID", list, error);
}

bool rk_select_samples(RkSession *session, const char *list, GError **error)
{
    return select_by(session, RK_CONDITION_SAMPLES, "SAMPLE_MAP", list, error);
}

bool rk_select_descendants(RkSession *session, const char *choice, GError **error)
{
    bool is_on = g_ascii_strcasecmp(choice, "on") == 0;
    if (is_on || g_ascii_strcasecmp(choice, "off") == 0)
        return set_condition(session, RK_CONDITION_DESCENDANTS, is_on ? "" : "!DESCENDANT", error);
    if (choice[0] != '=')
        return rk_refuse(error, "en_desc takes on, off or =REGEX, not '%s'", choice);
    g_autoptr(GRegex) pattern = g_regex_new(choice + 1, G_REGEX_RAW, 0, error);
    if (!pattern)
        return false;
    g_autoptr(GString) condition = g_string_new(choice + 1);
    g_string_replace(condition, "\"", "\\x22", 0);
    g_string_append_c(g_string_prepend(condition, "!DESCENDANT || PROCNAME =~ \""), '"');
    return set_condition(session, RK_CONDITION_DESCENDANTS, condition->str, error);
}
