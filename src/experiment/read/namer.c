#include "experiment/read/namer.h"

#include "experiment/catalog/code_sites.h"

uint32_t rk_namer_add_object(RkDataset *dataset, const char *experiment, const RkObjectIdentity *identity)
{
    g_autofree char *key = rk_object_key(identity);
    uint32_t number = rk_catalog_add_object(rk_dataset_edit_catalog(dataset), identity->path, identity->build_id, key);
    rk_locator_describe(rk_dataset_locator(dataset), number, experiment, identity);
    return number;
}

static void warn_unnamed(RkDataset *dataset, uint32_t object, size_t count, const GError *error)
{
    const RkObjectIdentity *identity = rk_locator_identity(rk_dataset_locator(dataset), object);
    const char *experiment = rk_locator_experiment(rk_dataset_locator(dataset), object);
    // Code that never was in a file, such as a JIT compiler's, has no names to miss.
    if (!g_path_is_absolute(identity->path) && identity->size == 0)
        return;
    rk_dataset_warn(dataset, "%s%s%zu %s in %s could not be named, and %s charged to that file as a whole: %s",
                    experiment ? experiment : "", experiment ? ": " : "", count, count == 1 ? "address" : "addresses",
                    identity->path, count == 1 ? "is" : "are", error->message);
}

static bool is_named(RkDataset *dataset, const RkCodeSite *site)
{
    return rk_catalog_sites(rk_dataset_catalog(dataset), NULL)[site->site].frame_count > 0;
}

// A site that has a name keeps it unless the binary has one too: a debug file alone cannot name a PLT entry.
static void name_sites(RkDataset *dataset, RkBinary *binary, const RkCodeSite *sites, size_t count, bool names_again)
{
    // Without a binary, each site has this one blank frame.
    g_autoptr(GArray) frames = g_array_set_size(g_array_new(false, true, sizeof(RkSourceFrame)), 1);
    for (size_t i = 0; i < count; i++) {
        bool was_named = is_named(dataset, &sites[i]);
        if (was_named && !names_again)
            continue;
        if (binary)
            rk_binary_resolve(binary, sites[i].address, frames);
        if (was_named && !g_array_index(frames, RkSourceFrame, 0).symbol)
            continue;
        rk_catalog_clear_frames(rk_dataset_edit_catalog(dataset), sites[i].site);
        for (size_t depth = 0; depth < frames->len; depth++)
            rk_catalog_add_frame(rk_dataset_edit_catalog(dataset), sites[i].site,
                                 &g_array_index(frames, RkSourceFrame, depth));
    }
}

// Returns whether the object had no lines, and now has symbols from elsewhere.
static bool name_object(RkDataset *dataset, const RkCodeSite *sites, size_t count, bool wants_lines)
{
    size_t unnamed = 0;
    for (size_t i = 0; i < count; i++)
        unnamed += !is_named(dataset, &sites[i]);

    g_autoptr(GError) error = NULL;
    g_autoptr(RkBinary) binary =
        sites->object ? rk_locator_open(rk_dataset_locator(dataset), sites->object, &error) : NULL;
    if (error && unnamed > 0)
        warn_unnamed(dataset, sites->object, unnamed, error);
    bool gains = binary && wants_lines && rk_binary_has_debug_information(binary);
    name_sites(dataset, binary, sites, count, gains);
    return gains;
}

// By object.
static bool *find_objects_with_lines(const RkCatalog *catalog)
{
    const RkFrame *frames = rk_catalog_frames(catalog, NULL);
    bool *has_lines = g_new0(bool, RK_COUNT_OF(rk_catalog_objects, catalog));
    RK_EACH_OF (site, rk_catalog_sites, catalog)
        has_lines[site->object] |= site->frame_count > 0 && frames[site->first_frame].line > 0;
    return has_lines;
}

static void list_object(GString *list, RkDataset *dataset, uint32_t object)
{
    enum { LONG_ENOUGH = 200 };
    const RkObjectIdentity *identity = rk_locator_identity(rk_dataset_locator(dataset), object);
    if (!g_path_is_absolute(identity->path) || g_str_has_suffix(list->str, "..."))
        return;
    if (list->len > LONG_ENOUGH)
        g_string_append(list, ", ...");
    else
        g_string_append_printf(list, "%s%s (%s%s)", list->len ? ", " : "", strrchr(identity->path, '/') + 1,
                               *identity->build_id ? "build id " : "no build id", identity->build_id);
}

void rk_namer_finish(RkDataset *dataset)
{
    bool has_debug_dirs = *rk_locator_debug_dirs(rk_dataset_locator(dataset));
    RkDebuginfod *servers = rk_search_servers(rk_locator_search(rk_dataset_locator(dataset)));
    g_autofree bool *has_lines =
        has_debug_dirs || servers ? find_objects_with_lines(rk_dataset_catalog(dataset)) : NULL;
    size_t site_count;
    const RkSite *sites = rk_catalog_sites(rk_dataset_catalog(dataset), &site_count);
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
        if (name_object(dataset, run, count, wants_lines))
            any_gains = true;
        else if (wants_lines)
            list_object(unserved, dataset, run->object);
    }
    for (char *problem; (problem = rk_debuginfod_take_problem(servers)); g_free(problem))
        rk_dataset_warn(dataset, "%s", problem);
    if (!any_gains && unserved->len > 0)
        rk_dataset_warn(dataset, "%s no debug file for this build of %s",
                        has_debug_dirs ? "-debugdir changed nothing: it holds" : "-debuginfod changed nothing: it got",
                        unserved->str);
}
