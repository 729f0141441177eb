#include "report/compare/call_paths.h"

#include "experiment/intern.h"

uint32_t *rk_call_paths(const RkCatalog *catalog, bool fold_inlined)
{
    size_t count = 0;
    const RkStack *stacks = rk_catalog_stacks(catalog, &count);
    const RkSite *sites = rk_catalog_sites(catalog, NULL);
    const RkFrame *frames = rk_catalog_frames(catalog, NULL);
    g_autoptr(GHashTable) nodes = rk_narrow_pairs_new(), firsts = rk_narrow_pairs_new();
    g_autofree uint32_t *node_of = g_new0(uint32_t, count);
    uint32_t *paths = g_new0(uint32_t, count);
    for (uint32_t stack = 1; stack < count; stack++) {
        const RkSite *site = &sites[stacks[stack].site];
        uint32_t node = node_of[stacks[stack].parent];
        for (size_t i = 0; i < (fold_inlined ? 1 : site->frame_count); i++)
            node = rk_intern_narrow_pair(nodes, node, frames[site->first_frame + i].function,
                                         g_hash_table_size(nodes) + 1);
        node_of[stack] = node;
        paths[stack] = rk_intern_narrow_pair(firsts, 0, node, stack);
    }
    return paths;
}
