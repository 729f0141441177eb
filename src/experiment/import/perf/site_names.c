// Names the sites of a recording that lie in no file on this machine. Those that do are left to namer.h.
#include "experiment/import/perf/objects.h"

enum { LISTED_OBJECTS = 3 };

static uint32_t site_at(const RkPerfObject *object, size_t index)
{
    return g_array_index(object->new_sites, uint32_t, index);
}

static bool has_new_sites(const RkPerfObject *object)
{
    return object->new_sites && object->new_sites->len > 0;
}

// It may have come from this process's memory.
static void name_vdso(const RkPerfObjects *objects, const RkPerfObject *object)
{
    RkCatalog *catalog = rk_dataset_edit_catalog(objects->dataset);
    g_autoptr(RkElfFile) file = rk_perf_objects_open(objects, object);
    g_autoptr(RkBinary) binary = file ? rk_binary_open(g_steal_fd(&file->fd), RK_VDSO_PATH, NULL, NULL) : NULL;
    g_autoptr(GArray) frames = g_array_new(false, true, sizeof(RkSourceFrame));
    for (size_t i = 0; binary && i < object->new_sites->len; i++) {
        rk_binary_resolve(binary, rk_catalog_sites(catalog, NULL)[site_at(object, i)].address, frames);
        for (size_t depth = 0; depth < frames->len; depth++)
            rk_catalog_add_frame(catalog, site_at(object, i), &g_array_index(frames, RkSourceFrame, depth));
    }
}

// `list`, which may be NULL, has the object's address 0 at `base`.
static void name_from_list(RkCatalog *catalog, const RkPerfObject *object, RkSymbolList *list, uint64_t base)
{
    for (size_t i = 0; i < object->new_sites->len; i++) {
        uint64_t address = rk_catalog_sites(catalog, NULL)[site_at(object, i)].address;
        RkSourceFrame frame = list ? rk_symbol_list_find(list, base + address) : (RkSourceFrame){0};
        if (!frame.symbol || !*frame.symbol || frame.entry < base)
            frame = (RkSourceFrame){0};
        else
            frame.entry -= base;
        rk_catalog_add_frame(catalog, site_at(object, i), &frame);
    }
}

static RkSymbolList *find_list(const RkPerfObjects *objects, RkPerfObject *object, const RkKallsyms *kallsyms,
                               uint64_t *base)
{
    *base = object->base;
    const RkEmbeddedFile *embedded = object->embedded;
    // A module without a list of its own has its functions among the kernel's.
    if (object->kind == RK_OBJECT_MODULE && embedded && !objects->header->is_hiperf)
        *base = 0;
    else if (object->kind == RK_OBJECT_MODULE)
        embedded = g_hash_table_lookup(objects->embedded_files, RK_KERNEL_PATH);
    if (embedded)
        return embedded->symbols;
    if (object->kind == RK_OBJECT_KERNEL && kallsyms) {
        *base = kallsyms->reference_address;
        return kallsyms->core;
    }
    if (object->kind == RK_OBJECT_MODULE && kallsyms)
        return rk_kallsyms_module(kallsyms, object->identity.path);
    FILE *map = object->kind == RK_OBJECT_GENERATED && !object->symbols
                    ? rk_perf_open_jit_map(object->identity.path, objects->header)
                    : NULL;
    if (map) {
        rk_symbol_list_read_map(object->symbols = rk_symbol_list_new(), map);
        fclose(map);
    }
    return object->symbols;
}

static RkKallsyms *find_kallsyms(const RkPerfObjects *objects)
{
    bool needs_modules = false;
    for (size_t i = 0; i < objects->all->len; i++) {
        const RkPerfObject *object = objects->all->pdata[i];
        needs_modules |= object->kind == RK_OBJECT_MODULE && has_new_sites(object);
    }
    const RkPerfObject *kernel = objects->kernel;
    RkKernelIdentity identity = {kernel->identity.build_id, objects->kernel_reference, kernel->base};
    return needs_modules || has_new_sites(kernel) ? rk_kallsyms_find(&identity, objects->header, needs_modules) : NULL;
}

// Of objects whose sites all fall to the object as a whole.
static void warn(const RkPerfObjects *objects, const GPtrArray *unnamed, const char *cause)
{
    g_autoptr(GString) paths = g_string_new(NULL);
    for (size_t i = 0; i < MIN(unnamed->len, LISTED_OBJECTS); i++)
        g_string_append_printf(paths, "%s%s", paths->len ? ", " : "",
                               ((RkPerfObject *)unnamed->pdata[i])->identity.path);
    if (unnamed->len > LISTED_OBJECTS)
        g_string_append_printf(paths, " and %u more", unnamed->len - LISTED_OBJECTS);
    if (unnamed->len > 0)
        rk_dataset_warn(objects->dataset, "%s: code in %s has no names, and is charged to %s as a whole: %s",
                        objects->input->path, paths->str, unnamed->len == 1 ? "that load object" : "each load object",
                        cause);
}

void rk_perf_objects_name(RkPerfObjects *objects)
{
    RkCatalog *catalog = rk_dataset_edit_catalog(objects->dataset);
    g_autoptr(RkKallsyms) kallsyms = find_kallsyms(objects);
    g_autoptr(GPtrArray) files = g_ptr_array_new(), kernel = g_ptr_array_new(), generated = g_ptr_array_new();
    for (size_t i = 0; i < objects->all->len; i++) {
        RkPerfObject *object = objects->all->pdata[i];
        if (!has_new_sites(object))
            continue;
        if (object->segments && g_str_equal(object->identity.path, RK_VDSO_PATH))
            name_vdso(objects, object);
        if (object->segments)
            continue;
        uint64_t base;
        RkSymbolList *list = find_list(objects, object, kallsyms, &base);
        name_from_list(catalog, object, list, base);
        if (!list)
            g_ptr_array_add(object->kind == RK_OBJECT_FILE        ? files
                            : object->kind == RK_OBJECT_GENERATED ? generated
                                                                  : kernel,
                            object);
    }
    warn(objects, files,
         rk_search_is_directed(rk_locator_search(rk_dataset_locator(objects->dataset)))
             ? "the file is missing or has changed, and neither perf's build-id cache nor the places given have that "
               "build"
             : "the file is missing or has changed, and perf's build-id cache has no copy; -pathmap or -debugdir can "
               "say where it is, or -debuginfod fetch it");
    warn(objects, kernel, "neither /proc/kallsyms nor perf's build-id cache lists the kernel as it was recorded");
    warn(objects, generated,
         "it was made at run time, and this machine has no such list of it that belongs to you or to root");
}
