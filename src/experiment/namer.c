#include "experiment/namer.h"

#include "experiment/code_sites.h"
#include "experiment/files.h"

typedef struct {
    RkObjectIdentity identity; // its strings are the catalog's
    GPtrArray *experiments;
} Object;

struct RkNamer {
    RkDataset *dataset;
    RkCatalog *catalog;
    GArray *objects; // by their numbers in the catalog
};

static void clear_object(void *data)
{
    g_clear_pointer(&((Object *)data)->experiments, g_ptr_array_unref);
}

RkNamer *rk_namer_new(RkDataset *dataset)
{
    RkNamer *namer = g_new(RkNamer, 1);
    *namer = (RkNamer){dataset, rk_dataset_edit_catalog(dataset), g_array_new(false, true, sizeof(Object))};
    g_array_set_clear_func(namer->objects, clear_object);
    return namer;
}

void rk_namer_free(RkNamer *namer)
{
    g_array_unref(namer->objects);
    g_free(namer);
}

uint32_t rk_namer_add_object(RkNamer *namer, const char *experiment, const RkObjectIdentity *identity)
{
    g_autofree char *key = rk_object_key(identity);
    uint32_t number = rk_catalog_add_object(namer->catalog, identity->path, identity->build_id, key);
    g_array_set_size(namer->objects, MAX(namer->objects->len, number + 1));
    Object *object = &g_array_index(namer->objects, Object, number);
    if (!object->experiments) {
        const RkObject *listed = &rk_catalog_objects(namer->catalog, NULL)[number];
        *object = (Object){*identity, g_ptr_array_new()};
        object->identity.path = rk_catalog_text(namer->catalog, listed->path);
        object->identity.build_id = rk_catalog_text(namer->catalog, listed->build_id);
    }
    if (!g_ptr_array_find(object->experiments, experiment, NULL))
        g_ptr_array_add(object->experiments, (char *)experiment);
    return number;
}

// Another build's symbols would give wrong names, so the file at the old path must prove to be the same.
static RkBinary *open_original(const RkObjectIdentity *identity)
{
    bool has_build_id = *identity->build_id;
    struct stat status;
    g_auto(RkFd) fd = g_path_is_absolute(identity->path) ? rk_open_regular(identity->path, true, &status, NULL) : -1;
    if (fd < 0 || status.st_size == 0 || (!has_build_id && !rk_object_is_unchanged(identity, fd)))
        return NULL;
    g_autoptr(RkBinary) binary = rk_binary_open(g_steal_fd(&fd), identity->path, NULL, NULL);
    return binary && g_str_equal(rk_binary_build_id(binary), identity->build_id) ? g_steal_pointer(&binary) : NULL;
}

// `error` tells why the last archive was of no use.
static RkBinary *open_object(const Object *object, GError **error)
{
    for (size_t i = 0; i < object->experiments->len; i++) {
        g_clear_error(error);
        int fd = rk_archive_open(object->experiments->pdata[i], &object->identity, error);
        RkBinary *binary = fd < 0 ? NULL : rk_binary_open(fd, object->identity.path, NULL, error);
        if (binary)
            return binary;
    }
    return open_original(&object->identity);
}

static void warn_unnamed(RkNamer *namer, const Object *object, size_t count, const GError *error)
{
    // Code that never was in a file, such as a JIT compiler's, has no names to miss.
    if (!g_path_is_absolute(object->identity.path) && object->identity.size == 0)
        return;
    rk_dataset_warn(namer->dataset,
                    "%s: %zu %s in %s could not be named, and %s charged to that file as a whole: %s, and the original "
                    "is missing, unreadable or changed",
                    (const char *)object->experiments->pdata[object->experiments->len - 1], count,
                    count == 1 ? "address" : "addresses", object->identity.path, count == 1 ? "is" : "are",
                    error->message);
}

static void name_object(RkNamer *namer, const RkCodeSite *sites, size_t count)
{
    g_autoptr(RkBinary) binary = NULL;
    if (sites[0].object != 0) {
        const Object *object = &g_array_index(namer->objects, Object, sites[0].object);
        g_autoptr(GError) error = NULL;
        binary = open_object(object, &error);
        if (!binary && error)
            warn_unnamed(namer, object, count, error);
    }
    // Without a binary, each site has this one blank frame.
    g_autoptr(GArray) frames = g_array_set_size(g_array_new(false, true, sizeof(RkSourceFrame)), 1);
    for (size_t i = 0; i < count; i++) {
        if (binary)
            rk_binary_resolve(binary, sites[i].address, frames);
        for (size_t depth = 0; depth < frames->len; depth++)
            rk_catalog_add_frame(namer->catalog, sites[i].site, &g_array_index(frames, RkSourceFrame, depth));
    }
}

void rk_namer_finish(RkNamer *namer)
{
    size_t site_count;
    const RkSite *sites = rk_catalog_sites(namer->catalog, &site_count);
    g_autoptr(GArray) unnamed = g_array_new(false, false, sizeof(RkCodeSite));
    for (uint32_t i = 0; i < site_count; i++)
        if (sites[i].frame_count == 0)
            g_array_append_vals(unnamed, &(RkCodeSite){sites[i].object, i, sites[i].address}, 1);

    rk_code_sites_sort(unnamed);
    for (size_t first = 0, count; first < unnamed->len; first += count) {
        count = rk_code_sites_run(unnamed, first);
        name_object(namer, &g_array_index(unnamed, RkCodeSite, first), count);
    }
}
