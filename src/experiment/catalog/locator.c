#include "experiment/catalog/locator.h"

#include "experiment/base/files.h"
#include "symbols/base/pool.h"
#include "symbols/elf/debug_files.h"

typedef struct {
    RkObjectIdentity identity; // its strings are the catalog's
    GPtrArray *experiments;
    const char *copy, *debug_file; // or NULL
    RkBinary *read_ahead;          // or NULL
} Object;

struct RkLocator {
    const RkCatalog *catalog;
    RkSearch *search;
    RkSearch *own_search; // if none was given
    GArray *objects;      // by their numbers in the catalog
    GPtrArray *experiment_folders;
    GStringChunk *paths;
    GThreadPool *reader; // or NULL
    unsigned objects_read_ahead;
};

static void clear_object(void *data)
{
    g_clear_pointer(&((Object *)data)->experiments, g_ptr_array_unref);
    rk_binary_free(((Object *)data)->read_ahead);
}

static void await_reader(RkLocator *locator)
{
    if (locator->reader)
        g_thread_pool_free(g_steal_pointer(&locator->reader), false, true);
}

RkLocator *rk_locator_new(const RkCatalog *catalog, RkSearch *search)
{
    RkLocator *locator = g_new0(RkLocator, 1);
    locator->catalog = catalog;
    locator->own_search = search ? NULL : rk_search_new();
    locator->search = search ? search : locator->own_search;
    locator->objects = g_array_new(false, true, sizeof(Object));
    g_array_set_clear_func(locator->objects, clear_object);
    locator->experiment_folders = g_ptr_array_new();
    locator->paths = g_string_chunk_new(1 << 10);
    return locator;
}

void rk_locator_free(RkLocator *locator)
{
    await_reader(locator);
    g_clear_pointer(&locator->own_search, rk_search_free);
    g_array_unref(locator->objects);
    g_ptr_array_unref(locator->experiment_folders);
    g_string_chunk_free(locator->paths);
    g_free(locator);
}

static void add_once(RkLocator *locator, GPtrArray *paths, const char *path)
{
    char *kept = g_string_chunk_insert_const(locator->paths, path);
    if (!g_ptr_array_find(paths, kept, NULL))
        g_ptr_array_add(paths, kept);
}

void rk_locator_add_experiment(RkLocator *locator, const char *experiment)
{
    g_autofree char *whole = g_canonicalize_filename(experiment, NULL);
    g_autofree char *folder = g_path_get_dirname(whole);
    add_once(locator, locator->experiment_folders, folder);
}

static Object *object_at(RkLocator *locator, uint32_t number)
{
    g_array_set_size(locator->objects, MAX(locator->objects->len, number + 1));
    Object *object = &g_array_index(locator->objects, Object, number);
    if (!object->experiments) {
        const RkObject *listed = &rk_catalog_objects(locator->catalog, NULL)[number];
        object->identity.path = rk_catalog_text(locator->catalog, listed->path);
        object->identity.build_id = rk_catalog_text(locator->catalog, listed->build_id);
        object->experiments = g_ptr_array_new();
    }
    return object;
}

void rk_locator_describe(RkLocator *locator, uint32_t object, const char *experiment, const RkObjectIdentity *identity)
{
    Object *described = object_at(locator, object);
    if (described->experiments->len == 0) {
        described->identity.size = identity->size;
        described->identity.modified = identity->modified;
    }
    add_once(locator, described->experiments, experiment);
}

void rk_locator_add_copy(RkLocator *locator, uint32_t object, const char *copy, const char *debug_file)
{
    Object *described = object_at(locator, object);
    described->copy = g_string_chunk_insert_const(locator->paths, copy);
    described->debug_file = debug_file ? g_string_chunk_insert_const(locator->paths, debug_file) : NULL;
}

const RkObjectIdentity *rk_locator_identity(RkLocator *locator, uint32_t object)
{
    return &object_at(locator, object)->identity;
}

const char *rk_locator_experiment(RkLocator *locator, uint32_t object)
{
    const GPtrArray *experiments = object_at(locator, object)->experiments;
    return experiments->len ? experiments->pdata[experiments->len - 1] : NULL;
}

GPtrArray *rk_locator_places(const RkLocator *locator, const char *path)
{
    return rk_search_places(locator->search, path, locator->experiment_folders);
}

const RkSearch *rk_locator_search(const RkLocator *locator)
{
    return locator->search;
}

const char *const *rk_locator_debug_dirs(const RkLocator *locator)
{
    return rk_search_debug_dirs(locator->search);
}

// Takes over `fd`.
static RkBinary *open_binary(RkLocator *locator, const Object *object, int fd, GError **error)
{
    const RkObjectIdentity *identity = &object->identity;
    g_autoptr(GArray) debug_dirs = g_array_new(true, false, sizeof(const char *));
    for (const char *const *folder = rk_locator_debug_dirs(locator); *folder; folder++)
        g_array_append_val(debug_dirs, *folder);
    const char *by_build_id = rk_search_debug_file(locator->search, identity->build_id);
    if (by_build_id)
        g_array_append_val(debug_dirs, by_build_id);
    if (object->debug_file)
        g_array_append_val(debug_dirs, object->debug_file);
    RkBinary *binary = rk_binary_open(fd, identity->path, (const char *const *)debug_dirs->data, error);
    if (binary)
        rk_binary_use_servers(binary, rk_search_servers(locator->search));
    return binary;
}

// Another build's symbols would give wrong names, so a file outside the archive must prove to be the same.
static RkBinary *open_if_same(RkLocator *locator, const Object *object, const char *path)
{
    const RkObjectIdentity *identity = &object->identity;
    bool has_build_id = *identity->build_id;
    struct stat status;
    g_auto(RkFd) fd = rk_open_regular(path, true, &status, NULL);
    if (fd < 0 || status.st_size == 0 || (!has_build_id && !rk_object_is_unchanged(identity, fd)))
        return NULL;
    g_autoptr(RkBinary) binary = open_binary(locator, object, g_steal_fd(&fd), NULL);
    return binary && g_str_equal(rk_binary_build_id(binary), identity->build_id) ? g_steal_pointer(&binary) : NULL;
}

GPtrArray *rk_locator_candidates(const RkLocator *locator, const char *path, const char *build_id)
{
    GPtrArray *places = rk_locator_places(locator, path);
    rk_debug_dirs_add_paths(places, rk_locator_debug_dirs(locator), path, build_id, NULL);
    const char *by_build_id = rk_search_debug_file(locator->search, build_id);
    if (by_build_id)
        g_ptr_array_add(places, g_strdup(by_build_id));
    return places;
}

const char *rk_locator_fetch(const RkLocator *locator, const char *build_id)
{
    RkDebuginfod *servers = rk_search_servers(locator->search);
    return rk_debuginfod_program(servers, build_id) ?: rk_debuginfod_debug_file(servers, build_id);
}

static RkBinary *open_outside_archives(RkLocator *locator, const Object *object)
{
    g_autoptr(GPtrArray) places = rk_locator_candidates(locator, object->identity.path, object->identity.build_id);
    if (object->copy)
        g_ptr_array_add(places, g_strdup(object->copy));

    g_autoptr(RkBinary) without_code = NULL;
    for (size_t i = 0; i < places->len; i++) {
        g_autoptr(RkBinary) binary = open_if_same(locator, object, places->pdata[i]);
        if (binary && rk_binary_has_code(binary))
            return g_steal_pointer(&binary);
        if (!without_code)
            without_code = g_steal_pointer(&binary);
    }
    const char *fetched = rk_locator_fetch(locator, object->identity.build_id);
    return (fetched ? open_if_same(locator, object, fetched) : NULL) ?: g_steal_pointer(&without_code);
}

RkBinary *rk_locator_open(RkLocator *locator, uint32_t number, GError **error)
{
    Object *object = object_at(locator, number);
    if (object->read_ahead) {
        await_reader(locator);
        return g_steal_pointer(&object->read_ahead);
    }
    g_autoptr(GError) failure = NULL;
    RkBinary *binary = NULL;
    for (size_t i = 0; !binary && i < object->experiments->len; i++) {
        g_clear_error(&failure);
        int fd = rk_archive_open(object->experiments->pdata[i], &object->identity, &failure);
        binary = fd < 0 ? NULL : open_binary(locator, object, fd, &failure);
    }
    if (!binary)
        binary = open_outside_archives(locator, object);
    if (!binary)
        rk_fail(error, RK_EXPERIMENT_ERROR_SYSTEM, "%s, and the original is missing, unreadable or changed",
                failure ? failure->message : "there is no archive");
    return binary;
}

static void read_debug_information(void *binary, G_GNUC_UNUSED void *unused)
{
    rk_binary_has_debug_information(binary);
}

void rk_locator_read_ahead(RkLocator *locator, uint32_t object)
{
    enum { LIMIT = 16 };
    if (locator->objects_read_ahead == LIMIT || object_at(locator, object)->read_ahead)
        return;
    locator->objects_read_ahead++;
    RkBinary *binary = rk_locator_open(locator, object, NULL);
    if (!locator->reader)
        locator->reader = rk_pool_new(read_debug_information, NULL, 1);
    if (binary && locator->reader)
        g_thread_pool_push(locator->reader, binary, NULL);
    object_at(locator, object)->read_ahead = binary;
}
