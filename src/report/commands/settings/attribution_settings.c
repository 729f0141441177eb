#include "report/commands/settings/settings.h"

#include "report/base/error.h"

bool rk_set_skip(RkSession *session, const char *pattern, GError **error)
{
    return rk_hiding_skip(session->hiding, pattern, session->is_in_rc, error);
}

bool rk_set_plumbing(RkSession *session, const char *choice, GError **error)
{
    int chosen = rk_choose("plumbing", choice, (const char *[]){"auto", "on", "off", NULL}, error);
    if (chosen >= 0)
        session->hiding->plumbing = chosen;
    return chosen >= 0;
}

bool rk_set_view_mode(RkSession *session, const char *mode, GError **error)
{
    int chosen = rk_choose("viewmode", mode, (const char *[]){"user", "expert", "machine", NULL}, error);
    if (chosen >= 0)
        session->hiding->view_mode = chosen;
    return chosen >= 0;
}

static bool set_objects(RkSession *session, const char *names, RkObjectMode mode)
{
    rk_hiding_set_objects(session->hiding, names, mode, session->is_in_rc);
    return true;
}

bool rk_set_object_show(RkSession *session, const char *names, G_GNUC_UNUSED GError **error)
{
    return set_objects(session, names, RK_OBJECT_SHOWN);
}

bool rk_set_object_hide(RkSession *session, const char *names, G_GNUC_UNUSED GError **error)
{
    return set_objects(session, names, RK_OBJECT_HIDDEN);
}

bool rk_set_object_api(RkSession *session, const char *names, G_GNUC_UNUSED GError **error)
{
    return set_objects(session, names, RK_OBJECT_API);
}

bool rk_set_object_select(RkSession *session, const char *names, G_GNUC_UNUSED GError **error)
{
    return set_objects(session, "all", RK_OBJECT_HIDDEN) && set_objects(session, names, RK_OBJECT_SHOWN);
}

bool rk_set_objects_default(RkSession *session, G_GNUC_UNUSED const char *argument, G_GNUC_UNUSED GError **error)
{
    rk_hiding_restore_objects(session->hiding);
    return true;
}

bool rk_set_tree_threshold(RkSession *session, const char *percent, GError **error)
{
    double value;
    if (!rk_parse_percent(percent, &value))
        return rk_refuse(error, "tree_threshold takes a percentage from 0 to 100, not '%s'", percent);
    session->settings.tree.threshold = value / 100;
    return true;
}

bool rk_set_tree_depth(RkSession *session, const char *depth, GError **error)
{
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(depth, 10, 0, G_MAXINT, &value, NULL))
        return rk_refuse(error, "tree_depth takes a number of levels, or 0 for all, not '%s'", depth);
    session->settings.tree.max_depth = value ? value : SIZE_MAX;
    return true;
}
