#include "report/commands/settings/settings.h"

#include "report/base/error.h"

bool rk_set_compare(RkSession *session, const char *mode, GError **error)
{
    RkCompareMode chosen = RK_COMPARE_OFF;
    while (chosen < RK_COMPARE_MODES && g_ascii_strcasecmp(mode, rk_compare_mode_name(chosen)) != 0)
        chosen++;
    if (chosen == RK_COMPARE_MODES)
        return rk_refuse(error, "compare takes on, delta, ratio or off, not '%s'", mode);
    session->settings.compare.mode = chosen;
    if (chosen == RK_COMPARE_OFF)
        session->settings.compare.by = session->settings.compare.legend = NULL;
    return true;
}

static const char *kept_unless_blank(const char *text)
{
    g_autofree char *stripped = g_strstrip(g_strdup(text));
    return *stripped ? g_intern_string(stripped) : NULL;
}

bool rk_set_compare_by(RkSession *session, const char *expression, GError **error)
{
    const char *kept = kept_unless_blank(expression);
    const RkDataset *dataset = rk_session_dataset(session, error);
    if (!dataset)
        return false;
    const RkProperty *property = kept ? rk_dataset_find_property(dataset, kept) : NULL;
    bool is_text = property && property->kind == RK_VALUE_TEXT;
    g_autoptr(RkFilter) trial = rk_filter_new(dataset, rk_definitions_macros(session->definitions), "-compare_by",
                                              is_text ? "" : expression, error);
    if (trial)
        session->settings.compare.by = kept;
    return trial != NULL;
}

bool rk_set_legend(RkSession *session, const char *names, G_GNUC_UNUSED GError **error)
{
    session->settings.compare.legend = kept_unless_blank(names);
    return true;
}

bool rk_set_partial(RkSession *session, G_GNUC_UNUSED const char *argument, G_GNUC_UNUSED GError **error)
{
    session->settings.accepts_partial = true;
    return true;
}
