#include "experiment/read/namer.h"

#include "experiment/catalog/code_sites.h"

struct RkNamer {
    RkDataset *dataset;
    RkCatalog *catalog;
    RkLocator *locator;
};

RkNamer *rk_namer_new(RkDataset *dataset)
{
    RkNamer *namer = g_new(RkNamer, 1);
    *namer = (RkNamer){dataset, rk_dataset_edit_catalog(dataset), rk_dataset_locator(dataset)};
    return namer;
}

void rk_namer_free(RkNamer *namer)
{
    g_free(namer);
}

uint32_t rk_namer_add_object(RkNamer *namer, const char *experiment, const RkObjectIdentity *identity)
{
    g_autofree char *key = rk_object_key(identity);
    uint32_t number = rk_catalog_add_object(namer->catalog, identity->path, identity->build_id, key);
    rk_locator_describe(namer->locator, number, experiment, identity);
    return number;
}

static void warn_unnamed(RkNamer *namer, uint32_t object, size_t count, const GError *error)
{
    const RkObjectIdentity *identity = rk_locator_identity(namer->locator, object);
    const char *experiment = rk_locator_experiment(namer->locator, object);
    // Code that never was in a file, such as a JIT compiler's, has no names to miss.
    if (!g_path_is_absolute(identity->path) && identity->size == 0)
        return;
    rk_dataset_warn(namer->dataset, "%s%s%zu %s in %s could not be named, and %s charged to that file as a whole: %s",
                    experiment ? experiment : "", experiment ? ": " : "", count, count == 1 ? "address" : "addresses",
                    identity->path, count == 1 ? "is" : "are", error->message);
}

static bool is_named(const RkNamer *namer, const RkCodeSite *site)
{
    return rk_catalog_sites(namer->catalog, NULL)[site->site].frame_count > 0;
}

// A site that has a name keeps it unless the binary has one too: a debug file alone cannot name a PLT entry.
static void name_sites(RkNamer *namer, RkBinary *binary, const RkCodeSite *sites, size_t count, bool names_again)
{
    // Without a binary, each site has this one blank frame.
    g_autoptr(GArray) frames = g_array_set_size(g_array_new(false, true, sizeof(RkSourceFrame)), 1);
    for (size_t i = 0; i < count; i++) {
        bool was_named = is_named(namer, &sites[i]);
        if (was_named && !names_again)
            continue;
        if (binary)
            rk_binary_resolve(binary, sites[i].address, frames);
        if (was_named && !g_array_index(frames, RkSourceFrame, 0).symbol)
            continue;
        rk_catalog_clear_frames(namer->catalog, sites[i].site);
        for (size_t depth = 0; depth < frames->len; depth++)
            rk_catalog_add_frame(namer->catalog, sites[i].site, &g_array_index(frames, RkSourceFrame, depth));
    }
}

// Returns whether the object had no lines, and now has symbols from elsewhere.
static bool name_object(RkNamer *namer, const RkCodeSite *sites, size_t count, bool wants_lines)
{
    size_t unnamed = 0;
    for (size_t i = 0; i < count; i++)
        unnamed += !is_named(namer, &sites[i]);

    g_autoptr(GError) error = NULL;
    g_autoptr(RkBinary) binary = sites->object ? rk_locator_open(namer->locator, sites->object, &error) : NULL;
    if (error && unnamed > 0)
        warn_unnamed(namer, sites->object, unnamed, error);
    bool gains = binary && wants_lines && rk_binary_has_debug_information(binary);
    name_sites(namer, binary, sites, count, gains);
    return gains;
}

// By object.
static bool *find_objects_with_lines(const RkCatalog *catalog)
{
    size_t object_count, site_count;
    rk_catalog_objects(catalog, &object_count);
    const RkSite *sites = rk_catalog_sites(catalog, &site_count);
    const RkFrame *frames = rk_catalog_frames(catalog, NULL);
    bool *has_lines = g_new0(bool, object_count);
    for (size_t i = 0; i < site_count; i++)
        has_lines[sites[i].object] |= sites[i].frame_count > 0 && frames[sites[i].first_frame].line > 0;
    return has_lines;
}

static void list_object(GString *list, const RkNamer *namer, uint32_t object)
{
    enum { LONG_ENOUGH = 200 };
    const RkObjectIdentity *identity = rk_locator_identity(namer->locator, object);
    if (!g_path_is_absolute(identity->path) || g_str_has_suffix(list->str, "..."))
        return;
    if (list->len > LONG_ENOUGH)
        g_string_append(list, ", ...");
    else
        g_string_append_printf(list, "%s%s (%s%s)", list->len ? ", " : "", strrchr(identity->path, '/') + 1,
                               *identity->build_id ? "build id " : "no build id", identity->build_id);
}

void rk_namer_finish(RkNamer *namer)
{
    bool has_debug_dirs = *rk_locator_debug_dirs(namer->locator);
    RkDebuginfod *servers = rk_search_servers(rk_locator_search(namer->locator));
    g_autofree bool *has_lines = has_debug_dirs || servers ? find_objects_with_lines(namer->catalog) : NULL;
    size_t site_count;
    const RkSite *sites = rk_catalog_sites(namer->catalog, &site_count);
    g_autoptr(GArray) wanted = g_array_new(false, false, sizeof(RkCodeSite));
    for (uint32_t i = 0; i < site_count; i++)
        if (sites[i].frame_count == 0 || (has_lines && sites[i].object != 0 && !has_lines[sites[i].object]))
            g_array_append_vals(wanted, &(RkCodeSite){sites[i].object, i, sites[i].address}, 1);

    rk_code_sites_sort(wanted);
    g_autoptr(GString) unserved = g_string_new(NULL);
    bool any_gains = false;
    for (size_t first = 0, count; first < wanted->len; first += count) {
        count = rk_code_sites_run(wanted, first);
        const RkCodeSite *run = &g_array_index(wanted, RkCodeSite, first);
        bool wants_lines = has_lines && !has_lines[run->object];
        if (name_object(namer, run, count, wants_lines))
            any_gains = true;
        else if (wants_lines)
            list_object(unserved, namer, run->object);
    }
    for (char *problem; (problem = rk_debuginfod_take_problem(servers)); g_free(problem))
        rk_dataset_warn(namer->dataset, "%s", problem);
    if (!any_gains && unserved->len > 0)
        rk_dataset_warn(namer->dataset, "%s no debug file for this build of %s",
                        has_debug_dirs ? "-debugdir changed nothing: it holds" : "-debuginfod changed nothing: it got",
                        unserved->str);
}
