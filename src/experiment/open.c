// Tells each path's format, and hands it to its reader.
#include "experiment/cluster/leader.h"
#include "experiment/cluster/sharing.h"
#include "experiment/experiment_reader.h"
#include "experiment/format/directory.h"
#include "experiment/group_file.h"
#include "experiment/import/gprofng/gprofng.h"
#include "experiment/import/gzip.h"
#include "experiment/import/json/document.h"
#include "experiment/import/unread.h"
#include "experiment/latency/path_cache.h"

#include <math.h>
#include <unistd.h>

enum { HEAD_SIZE = 1 << 16 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

// The first that recognises a file reads it, so text formats, which have no magic number, come last.
static const RkImporter *const importers[] = {&rk_perf_importer,        &rk_pprof_importer,
                                              &rk_speedscope_importer,  &rk_cpuprofile_importer,
                                              &rk_perf_script_importer, &rk_folded_importer};

static bool refuse(const char *path, const char *problem, GError **error)
{
    g_autoptr(GString) formats = g_string_new("experiment directories made by collect or gprofng");
    for (size_t i = 0; i < G_N_ELEMENTS(importers); i++)
        g_string_append_printf(formats, "%s%s", i + 1 < G_N_ELEMENTS(importers) ? ", " : " and ",
                               importers[i]->description);
    return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s %s; Reckon reads %s", path, problem, formats->str);
}

const RkImporter *rk_importer_for(const RkImportFile *file)
{
    for (size_t i = 0; i < G_N_ELEMENTS(importers); i++)
        if (importers[i]->recognises(file))
            return importers[i];
    return NULL;
}

static bool refuse_by_name(const char *path, const RkUnreadFormat *format, GError **error)
{
    g_autofree char *problem = g_strdup_printf("is %s, which is not read", format->name);
    if (!format->conversion)
        return refuse(path, problem, error);
    return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s %s; convert it with `%s`", path, problem,
                   format->conversion);
}

static bool import_contents(RkDataset *dataset, const RkImportFile *file, GError **error)
{
    const RkUnreadFormat *unread = rk_unread_format(file);
    if (unread)
        return refuse_by_name(file->path, unread, error);
    const RkImporter *importer = rk_importer_for(file);
    if (importer)
        return importer->import(dataset, file, error);
    if (rk_json_head_matches(file, ""))
        return refuse(file->path, "is JSON of no known kind", error);
    bool is_empty = strspn(file->head, " \t\r\n") == file->head_size;
    return refuse(file->path, is_empty ? "is empty" : "is in no known format", error);
}

static bool import_gzip(RkDataset *dataset, const RkImportFile *packed, GError **error)
{
    g_autoptr(RkGzip) gzip = rk_gzip_new(packed);
    g_autofree char *head = g_malloc0(HEAD_SIZE + 1);
    RkImportFile file = {packed->path, head, fread(head, 1, HEAD_SIZE, rk_gzip_stream(gzip)), rk_gzip_stream(gzip)};
    bool is_read = import_contents(dataset, &file, error);
    if (rk_gzip_is_cut(gzip) && !is_read) {
        g_prefix_error(error, "the gzip data is cut short: ");
    } else if (rk_gzip_is_cut(gzip)) {
        rk_dataset_warn(dataset, "%s: the gzip data is cut short, so the end of the recording is missing", file.path);
        rk_dataset_add_summary(dataset, (RkRunSummary){NAN, NAN, NAN, .partial = true});
    }
    return rk_gzip_check(gzip, error) && is_read;
}

// Sets `members` if the file is a group file. It is NULL for a member, which may not be one.
static bool import_file(RkDataset *dataset, const char *path, GPtrArray **members, GError **error)
{
    g_autoptr(FILE) stream = g_str_equal(path, "-") ? fdopen(dup(STDIN_FILENO), "rb") : fopen(path, "rbe");
    if (!stream)
        return rk_fail_errno(error, "open", path);
    g_autofree char *head = g_malloc0(HEAD_SIZE + 1);
    RkImportFile file = {path, head, fread(head, 1, HEAD_SIZE, stream), stream};
    if (ferror(stream))
        return rk_fail_errno(error, "read", path);
    if (rk_is_group_file(&file))
        return members
                   ? (*members = rk_group_file_members(&file, error)) != NULL
                   : rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s is a group file, and groups do not nest", path);
    rk_dataset_begin_experiment(dataset, path);
    // perf's reader unpacks its own, since it has to seek.
    if (rk_gzip_recognises(&file) && !rk_perf_importer.recognises(&file))
        return import_gzip(dataset, &file, error);
    return import_contents(dataset, &file, error);
}

static bool open_path(RkDataset *dataset, const char *path, GPtrArray **members, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return import_file(dataset, path, members, error);
    rk_dataset_begin_experiment(dataset, path);
    if (!rk_marker_exists(path) && rk_gprofng_recognises(path))
        return rk_gprofng_import(dataset, path, error);
    if (!rk_marker_exists(path))
        return refuse(path, "is a folder, but no experiment: it has no file named " RK_MARKER_FILE, error);
    return rk_experiment_read(dataset, path, error);
}

static bool open_group(RkDataset *dataset, const char *path, GError **error)
{
    g_autoptr(GPtrArray) members = NULL;
    rk_dataset_begin_group(dataset, path);
    if (!open_path(dataset, path, &members, error))
        return false;
    for (size_t i = 0; members && i < members->len; i++) {
        if (!open_path(dataset, members->pdata[i], NULL, error)) {
            g_prefix_error(error, "%s: ", path);
            return false;
        }
    }
    return true;
}

RkDataset *rk_dataset_open(const char *const *paths, GError **error)
{
    return rk_dataset_open_shared(paths, NULL, NULL, error);
}

RkDataset *rk_dataset_open_shared(const char *const *paths, RkSearch *search, const RkCluster *cluster, GError **error)
{
    g_autoptr(RkDataset) dataset = rk_dataset_new(search);
    if (cluster && cluster->size > 1)
        rk_leader_share(dataset, cluster);
    for (; *paths; paths++)
        if (!open_group(dataset, *paths, error))
            return NULL;
    rk_namer_finish(dataset);
    rk_path_cache_attach(dataset);
    rk_catalog_seal(rk_dataset_edit_catalog(dataset));
    return g_steal_pointer(&dataset);
}
