// Tells each path's format, and hands it to its reader.
#include "experiment/directory.h"
#include "experiment/experiment_reader.h"
#include "experiment/import/importer.h"

enum { HEAD_SIZE = 1 << 16 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

// The first that recognises a file reads it, so text formats, which have no magic number, come last.
static const RkImporter *const importers[] = {&rk_folded_importer};

static bool refuse(const char *path, const char *problem, GError **error)
{
    g_autoptr(GString) formats = g_string_new("experiment directories made by collect");
    for (size_t i = 0; i < G_N_ELEMENTS(importers); i++)
        g_string_append_printf(formats, "%s%s", i + 1 < G_N_ELEMENTS(importers) ? ", " : " and ",
                               importers[i]->description);
    return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s %s; Reckon reads %s", path, problem, formats->str);
}

static bool import_file(RkDataset *dataset, const char *path, GError **error)
{
    g_autoptr(FILE) stream = fopen(path, "rbe");
    if (!stream)
        return rk_fail_errno(error, "open", path);
    g_autofree char *head = g_malloc0(HEAD_SIZE + 1);
    RkImportFile file = {path, head, fread(head, 1, HEAD_SIZE, stream), stream};
    if (ferror(stream))
        return rk_fail_errno(error, "read", path);
    for (size_t i = 0; i < G_N_ELEMENTS(importers); i++)
        if (importers[i]->recognises(&file))
            return importers[i]->import(dataset, &file, error);
    return refuse(path, strspn(head, " \t\r\n") == file.head_size ? "is empty" : "is in no known format", error);
}

static bool open_path(RkDataset *dataset, RkNamer *namer, const char *path, GError **error)
{
    rk_dataset_begin_experiment(dataset, path);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        return import_file(dataset, path, error);
    if (!rk_marker_exists(path))
        return refuse(path, "is a folder, but no experiment: it has no file named " RK_MARKER_FILE, error);
    return rk_experiment_read(dataset, namer, path, error);
}

RkDataset *rk_dataset_open(const char *const *paths, GError **error)
{
    return rk_dataset_open_searching(paths, NULL, error);
}

RkDataset *rk_dataset_open_searching(const char *const *paths, RkSearch *search, GError **error)
{
    g_autoptr(RkDataset) dataset = rk_dataset_new(search);
    g_autoptr(RkNamer) namer = rk_namer_new(dataset);
    for (; *paths; paths++)
        if (!open_path(dataset, namer, *paths, error))
            return NULL;
    rk_namer_finish(namer);
    rk_catalog_seal(rk_dataset_edit_catalog(dataset));
    return g_steal_pointer(&dataset);
}
