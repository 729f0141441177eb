#include "report/export/export_stacks.h"

#include "metrics/stacks/calltree.h"

typedef struct {
    GArray *frames;
    const RkSite *last_site;
} Numbering;

// A hidden object's site is made up for each call, and has no frames of its own.
static uint32_t number_frame(const RkSite *site, const RkFrame *frame, void *data)
{
    Numbering *numbering = data;
    RkExportFrame numbered = {frame->function, frame->file, frame->line, site->address,
                              .is_inlined = site == numbering->last_site && site->frame_count > 1};
    numbering->last_site = site;
    g_array_append_val(numbering->frames, numbered);
    return numbering->frames->len - 1;
}

static GArray *list_functions(const RkExportStacks *stacks, size_t function_count)
{
    g_autofree bool *is_used = g_new0(bool, function_count + 1);
    for (size_t path = 1; path < rk_paths_count(stacks->paths); path++)
        is_used[rk_export_stacks_leaf(stacks, path)->function] = true;
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t function = 0; function < function_count; function++)
        if (is_used[function])
            g_array_append_val(functions, function);
    return functions;
}

RkExportStacks *rk_export_stacks_new(RkSession *session, RkFrameGrain grain, const bool *wanted)
{
    RkExportStacks *stacks = g_new0(RkExportStacks, 1);
    stacks->catalog = rk_dataset_catalog(session->dataset);
    stacks->frames = g_array_new(FALSE, FALSE, sizeof(RkExportFrame));
    size_t count = 0;
    const RkFunction *functions = rk_catalog_functions(stacks->catalog, &count);
    for (size_t i = 0; grain == RK_BY_FUNCTION && i < count; i++)
        g_array_append_vals(stacks->frames, &(RkExportFrame){.function = i, .file = functions[i].file}, 1);

    Numbering numbering = {.frames = stacks->frames};
    RkRowRules rules = {session->settings.fold_inlined,
                        rk_hiding_apply(session->hiding, stacks->catalog, session->warnings),
                        grain == RK_BY_ADDRESS ? number_frame : NULL, &numbering};
    g_autoptr(RkCallTree) tree = rk_call_tree_new(stacks->catalog, rules);
    stacks->path_of = g_new0(uint32_t, tree->stack_count);
    stacks->paths = rk_call_tree_paths(tree, wanted, stacks->path_of);
    stacks->functions = list_functions(stacks, count);
    stacks->names = rk_session_names(session, stacks->functions);
    return stacks;
}

void rk_export_stacks_free(RkExportStacks *stacks)
{
    rk_names_free(stacks->names);
    g_array_unref(stacks->functions);
    g_array_unref(stacks->frames);
    rk_paths_free(stacks->paths);
    g_free(stacks->path_of);
    g_free(stacks);
}

const RkExportFrame *rk_export_stacks_leaf(const RkExportStacks *stacks, uint32_t path)
{
    return &g_array_index(stacks->frames, RkExportFrame, rk_paths_function(stacks->paths, path));
}

void rk_export_stacks_steps(const RkExportStacks *stacks, uint32_t path, GArray *steps)
{
    size_t depth = 0;
    for (uint32_t step = path; step != 0; step = rk_paths_parent(stacks->paths, step))
        depth++;
    g_array_set_size(steps, depth);
    for (; path != 0; path = rk_paths_parent(stacks->paths, path))
        g_array_index(steps, uint32_t, --depth) = path;
}

char *rk_export_stacks_label(const RkExportStacks *stacks, uint32_t function)
{
    const char *name = rk_names_name(stacks->names, function), *qualifier = rk_names_qualifier(stacks->names, function);
    return qualifier ? g_strdup_printf("%s (%s)", name, qualifier) : g_strdup(name);
}

RkExportFunction rk_export_stacks_function(const RkExportStacks *stacks, uint32_t function)
{
    const RkCatalog *catalog = stacks->catalog;
    const RkFunction *known = &rk_catalog_functions(catalog, NULL)[function];
    return (RkExportFunction){
        .name = rk_names_name(stacks->names, function),
        .symbol = rk_catalog_text(catalog, known->symbol),
        .file = rk_catalog_text(catalog, known->file),
        .object_path = rk_catalog_text(catalog, rk_catalog_objects(catalog, NULL)[known->object].path),
        .object = known->object,
        .address = known->address,
        .size = known->size,
    };
}
