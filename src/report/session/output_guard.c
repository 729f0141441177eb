#include "report/session/output_guard.h"

#include "experiment/base/files.h"
#include "experiment/recognise.h"
#include "report/base/error.h"

static bool spares_experiment(const char *name, const char *path, GError **error)
{
    g_autofree char *experiment = rk_enclosing_experiment(path);
    return !experiment ||
           rk_refuse(error, "%s is inside the experiment %s, so nothing is written to it", name, experiment);
}

static bool spares_experiments(const RkDestination *destination, GError **error)
{
    for (size_t i = 0; i < destination->links->len; i++)
        if (!spares_experiment(destination->name, destination->links->pdata[i], error))
            return false;
    // A folder of an experiment may itself be a link to another disk.
    g_autofree char *as_written = g_canonicalize_filename(destination->name, NULL);
    return spares_experiment(destination->name, as_written, error);
}

static bool is_file(const char *path, const struct stat *file)
{
    struct stat status;
    return (g_str_equal(path, "-") ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
           status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

static bool holds_file(const char *folder, const struct stat *file)
{
    g_autoptr(GPtrArray) names = rk_list_folder(folder, NULL);
    for (size_t i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (rk_is_real_folder(path) ? holds_file(path, file) : is_file(path, file))
            return true;
    }
    return false;
}

static bool spares_input(RkSession *session, const char *name, const struct stat *file, GError **error)
{
    // Unless one is named, the newest folder is read, and only a hard link could lead there.
    if (session->paths->len == 0 &&
        (file->st_nlink == 1 || session->has_dropped_all || !rk_session_has_experiment(session)))
        return true;
    if (!rk_session_dataset(session, error))
        return false;
    RK_EACH_OF (experiment, rk_dataset_experiments, session->dataset) {
        if (is_file(experiment->path, file) || is_file(experiment->group_path, file))
            return rk_refuse(error, "%s is an experiment that is being read, so reports are not written to it", name);
        if (file->st_nlink > 1 && holds_file(experiment->path, file))
            return rk_refuse(error, "%s is a hard link into the experiment %s, so nothing is written to it", name,
                             experiment->path);
    }
    return true;
}

// With the report's name left out, `-outfile old.data new.data` would destroy a recording.
static bool spares_recording(const char *name, const char *export_format, GError **error)
{
    RkFileKind kind = rk_file_kind(name);
    if (!kind.is_recording || (export_format && g_strcmp0(export_format, kind.export_format) == 0))
        return true;
    return rk_refuse(error, "%s holds a profile, so nothing is written to it; name another file, or remove it first",
                     name);
}

static bool may_write(RkSession *session, const RkDestination *destination, const char *export_format, GError **error)
{
    const char *name = destination->name;
    struct stat file;
    if (!spares_experiments(destination, error))
        return false;
    if (stat(destination->path, &file) != 0)
        return true;
    return spares_input(session, name, &file, error) && spares_recording(name, export_format, error);
}

RkWholeFile *rk_guarded_file_new(RkSession *session, const char *name, RkWriteMode mode, const char *export_format,
                                 GError **error)
{
    g_autoptr(RkDestination) destination = rk_destination_new(name, error);
    if (!destination ||
        (destination->kind == RK_DESTINATION_FILE && !may_write(session, destination, export_format, error)))
        return NULL;
    return rk_whole_file_new(g_steal_pointer(&destination), mode);
}
