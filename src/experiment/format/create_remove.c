// Makes and removes experiments. Everything in one is listed and checked first, and only what was listed is deleted.
#include "experiment/base/files.h"
#include "experiment/format/directory.h"
#include "experiment/format/heap_columns.h"
#include "experiment/format/schema.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

typedef struct {
    const char *experiment;
    GPtrArray *paths; // each folder comes after what it holds
} Removal;

typedef bool CheckEntry(Removal *removal, const char *path, const char *name, GError **error);

static bool refuse_foreign(const Removal *removal, const char *path, GError **error)
{
    return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                   "%s holds %s, which is no part of an experiment; move that away, or choose another name",
                   removal->experiment, path);
}

static bool list_folder(Removal *removal, const char *folder, CheckEntry *check, GError **error)
{
    if (!rk_is_real_folder(folder))
        return refuse_foreign(removal, folder, error);
    g_autoptr(GPtrArray) names = rk_list_folder(folder, error);
    if (!names)
        return false;
    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        if (!check(removal, path, names->pdata[i], error))
            return false;
    }
    g_ptr_array_add(removal->paths, g_strdup(folder));
    return true;
}

static bool list_file(Removal *removal, const char *path, bool has_our_name, GError **error)
{
    struct stat status;
    if (!has_our_name || lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return refuse_foreign(removal, path, error);
    g_ptr_array_add(removal->paths, g_strdup(path));
    return true;
}

static bool check_archived(Removal *removal, const char *path, const char *name, GError **error)
{
    const char *pattern = "^[0-9a-f]{2,}-[0-9]+(\\" RK_CHECKSUM_SUFFIX "|\\" RK_PARTIAL_SUFFIX ")?$";
    return list_file(removal, path, g_regex_match_simple(pattern, name, G_REGEX_RAW, 0), error);
}

static bool check_recorded(Removal *removal, const char *path, const char *name, GError **error)
{
    if (!g_str_equal(name, RK_LOG_FILE))
        return list_file(removal, path,
                         g_str_equal(name, RK_FINISHED_FILE) || g_str_equal(name, RK_FATES_FILE) ||
                             rk_schema_find_packet(name) < RK_PACKET_TYPES,
                         error);
    g_auto(RkFd) fd = rk_open_regular(path, false, &(struct stat){0}, error);
    if (fd < 0)
        return false;
    if (rk_log_is_locked(fd))
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                       "%s is still being recorded; wait for that to end, or choose another name", removal->experiment);
    return list_file(removal, path, true, error);
}

static bool check_recording(Removal *removal, const char *path, const char *name, GError **error)
{
    if (!g_regex_match_simple("^\\.?[\\w-]*-[0-9]+-[0-9a-f]{8}$", name, G_REGEX_RAW, 0))
        return refuse_foreign(removal, path, error);
    return list_folder(removal, path, check_recorded, error);
}

static bool check_claim(Removal *removal, const char *path, const char *name, GError **error)
{
    return list_file(removal, path, name[strspn(name, G_CSET_DIGITS)] == '\0', error);
}

// The marker is not listed here: it goes last, so that a removal that fails can be repeated.
static bool check_top(Removal *removal, const char *path, const char *name, GError **error)
{
    if (g_str_equal(name, RK_ARCHIVE_FOLDER) || g_str_equal(name, RK_SOURCES_FOLDER))
        return list_folder(removal, path, check_archived, error);
    if (g_str_equal(name, RK_RECORDINGS_FOLDER))
        return list_folder(removal, path, check_recording, error);
    if (g_regex_match_simple("^" RK_JOB_PREFIX "[0-9a-f]{16}$", name, G_REGEX_RAW, 0))
        return list_folder(removal, path, check_claim, error);
    return g_str_equal(name, RK_MARKER_FILE) || refuse_foreign(removal, path, error);
}

static bool check_experiment(const char *path, GError **error)
{
    g_autofree char *name = g_path_get_basename(path);
    const char *problem = NULL;
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK))
        problem = "is a symbolic link";
    else if (!rk_is_real_folder(path) || !rk_marker_exists(path))
        problem = "is not an experiment";
    else if (g_str_equal(name, ".") || g_str_equal(name, ".."))
        problem = "does not end in the experiment's own name";
    if (problem)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s %s, so it is left as it is; choose another name", path,
                       problem);
    return rk_marker_read(path, &(RkMarker){0}, error);
}

char *rk_without_last_slashes(const char *path)
{
    char *bare = g_strdup(path);
    for (size_t length = strlen(bare); length > 1 && bare[length - 1] == '/';)
        bare[--length] = '\0';
    return bare;
}

// NULL if it is not to be removed.
static GPtrArray *list_experiment(const char *path, GError **error)
{
    g_autofree char *experiment = rk_without_last_slashes(path);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (!check_experiment(experiment, error) ||
        !list_folder(&(Removal){experiment, paths}, experiment, check_top, error))
        return NULL;
    g_ptr_array_insert(paths, paths->len - 1, g_build_filename(experiment, RK_MARKER_FILE, NULL));
    return g_steal_pointer(&paths);
}

bool rk_experiment_is_removable(const char *path, GError **error)
{
    g_autoptr(GPtrArray) paths = list_experiment(path, error);
    return paths != NULL;
}

bool rk_experiment_remove(const char *path, GError **error)
{
    g_autoptr(GPtrArray) paths = list_experiment(path, error);
    for (size_t i = 0; paths && i < paths->len; i++)
        if (remove(paths->pdata[i]) < 0)
            return rk_fail_errno(error, "remove", paths->pdata[i]);
    return paths != NULL;
}

static uint64_t highest_default_number(void)
{
    uint64_t highest = 0;
    g_autoptr(GPtrArray) names = rk_list_folder(".", NULL);
    for (size_t i = 0; names && i < names->len; i++)
        highest = MAX(highest, rk_default_number(names->pdata[i]));
    return highest;
}

// Whoever makes the folder has the name, so that runs which start together get one each.
static char *make_default_folder(GError **error)
{
    for (uint64_t number = highest_default_number() + 1;; number++) {
        g_autofree char *path = g_strdup_printf("test.%" PRIu64 ".er", number);
        if (mkdir(path, 0777) == 0)
            return g_steal_pointer(&path);
        if (errno != EEXIST) {
            rk_fail(error, RK_EXPERIMENT_ERROR_SYSTEM, "cannot create %s here: %s; name another place with -o", path,
                    g_strerror(errno));
            return NULL;
        }
    }
}

static bool make_named_folder(const char *path, bool replace, GError **error)
{
    if (mkdir(path, 0777) == 0)
        return true;
    if (errno != EEXIST)
        return rk_fail_errno(error, "create", path);
    if (replace)
        return rk_experiment_remove(path, error) && make_named_folder(path, false, error);
    return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s already exists; choose another name%s", path,
                   rk_marker_exists(path) ? ", or replace it with -O" : " (-O replaces only experiments)");
}

char *rk_experiment_create(const char *path, bool replace, GError **error)
{
    if (path && !make_named_folder(path, replace, error))
        return NULL;
    g_autofree char *made = path ? g_strdup(path) : make_default_folder(error);
    return made && rk_marker_write(made, error) ? g_steal_pointer(&made) : NULL;
}
