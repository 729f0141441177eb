#include "report/commands/settings/settings.h"

#include "report/base/error.h"
#include "report/render/text.h"
#include "report/session/output_guard.h"

#include <string.h>
#include <sys/stat.h>

static gboolean is_same_file(const void *left, const void *right)
{
    struct stat a, b;
    return strcmp(left, right) == 0 ||
           (stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

static GPtrArray *copy_paths(const RkSession *session)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < session->paths->len; i++)
        g_ptr_array_add(paths, g_strdup(session->paths->pdata[i]));
    return paths;
}

// Takes over `paths`.
static bool change_experiments(RkSession *session, GPtrArray *paths, GError **error)
{
    g_autoptr(GPtrArray) before = session->paths;
    rk_session_close(session);
    session->paths = paths;
    if (paths->len > 0 && !rk_session_dataset(session, error)) {
        session->paths = g_steal_pointer(&before);
        g_ptr_array_unref(paths);
        return false;
    }
    session->has_dropped_all = paths->len == 0;
    return true;
}

bool rk_open_experiment(RkSession *session, const char *path, GError **error)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, g_strdup(path));
    return change_experiments(session, paths, error);
}

bool rk_add_experiment(RkSession *session, const char *path, GError **error)
{
    if (g_ptr_array_find_with_equal_func(session->paths, path, is_same_file, NULL)) {
        rk_session_warn(session, "%s is open already, and is not added again", path);
        return true;
    }
    GPtrArray *paths = copy_paths(session);
    g_ptr_array_add(paths, g_strdup(path));
    return change_experiments(session, paths, error);
}

bool rk_drop_experiment(RkSession *session, const char *path, GError **error)
{
    unsigned index = 0;
    if (!g_ptr_array_find_with_equal_func(session->paths, path, is_same_file, &index))
        return rk_refuse(error, "%s is not open; experiment_list shows what is", path);
    GPtrArray *paths = copy_paths(session);
    g_ptr_array_remove_index(paths, index);
    return change_experiments(session, paths, error);
}

static bool redirect(RkSession *session, const char *path, RkWriteMode mode, GError **error)
{
    if (!*path)
        return rk_refuse(error, "the name of the file for reports is empty; - is standard output");
    RkWholeFile *file = NULL;
    if (!g_str_equal(path, "-") && !(file = rk_guarded_file_new(session, path, mode | RK_WRITE_LIVE, NULL, error)))
        return false;
    rk_output_redirect(session->output, file);
    return true;
}

bool rk_set_output_file(RkSession *session, const char *path, GError **error)
{
    return redirect(session, path, RK_WRITE_REPLACE, error);
}

bool rk_set_append_file(RkSession *session, const char *path, GError **error)
{
    return redirect(session, path, RK_WRITE_APPEND, error);
}

static bool note(const RkSession *session, const char *text)
{
    if (!session->settings.is_quiet)
        rk_say("note: %s", text);
    return true;
}

bool rk_pass_over_preload_libdirs(RkSession *session, G_GNUC_UNUSED const char *argument, G_GNUC_UNUSED GError **error)
{
    return note(session, "preload_libdirs changes nothing here: collect finds its own libraries");
}

bool rk_pass_over_ifreq(RkSession *session, G_GNUC_UNUSED const char *argument, G_GNUC_UNUSED GError **error)
{
    return note(session, "ifreq has nothing to show: instructions are not counted one by one; pcs shows the hot ones");
}
