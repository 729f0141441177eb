#include "experiment/import/perf/maps.h"

#include <glib.h>

struct RkPerfMaps {
    grefcount users;
    uint64_t version;
    GTree *mappings;
    RkPerfMapsCensus *census;
};

// Overlapping mappings are equal.
static int compare_mappings(const void *first, const void *second, G_GNUC_UNUSED void *unused)
{
    const RkPerfMapping *a = first, *b = second;
    return a->end <= b->start ? -1 : a->start >= b->end;
}

RkPerfMaps *rk_perf_maps_ref(RkPerfMaps *maps)
{
    if (maps)
        g_ref_count_inc(&maps->users);
    return maps;
}

void rk_perf_maps_unref(RkPerfMaps *maps)
{
    if (maps && g_ref_count_dec(&maps->users)) {
        maps->census->mappings -= g_tree_nnodes(maps->mappings);
        g_tree_unref(maps->mappings);
        g_free(maps);
    }
}

static void insert(GTree *mappings, const RkPerfMapping *mapping)
{
    RkPerfMapping *copy = g_memdup2(mapping, sizeof *mapping);
    g_tree_insert(mappings, copy, copy);
}

static RkPerfMaps *copy_of(const RkPerfMaps *maps)
{
    RkPerfMaps *copy = g_new0(RkPerfMaps, 1);
    g_ref_count_init(&copy->users);
    copy->mappings = g_tree_new_full(compare_mappings, NULL, g_free, NULL);
    for (GTreeNode *node = maps ? g_tree_node_first(maps->mappings) : NULL; node; node = g_tree_node_next(node))
        insert(copy->mappings, g_tree_node_key(node));
    return copy;
}

void rk_perf_maps_add(RkPerfMaps **maps, const RkPerfMapping *mapping, RkPerfMapsCensus *census)
{
    if (mapping->start >= mapping->end)
        return;
    RkPerfMaps *shared = *maps;
    uint64_t counted = 0;
    if (!shared || !g_ref_count_compare(&shared->users, 1)) {
        *maps = copy_of(shared);
        (*maps)->census = census;
        rk_perf_maps_unref(shared);
    } else {
        counted = g_tree_nnodes(shared->mappings);
    }
    GTree *mappings = (*maps)->mappings;
    for (const RkPerfMapping *found; (found = g_tree_lookup(mappings, mapping));) {
        RkPerfMapping old = *found;
        g_tree_remove(mappings, &old);
        if (old.start < mapping->start)
            insert(mappings, &(RkPerfMapping){old.start, mapping->start, old.offset, old.object});
        if (old.end > mapping->end)
            insert(mappings,
                   &(RkPerfMapping){mapping->end, old.end, old.offset + mapping->end - old.start, old.object});
    }
    insert(mappings, mapping);
    (*maps)->version = ++census->versions;
    census->mappings += g_tree_nnodes(mappings) - counted;
}

uint64_t rk_perf_maps_version(const RkPerfMaps *maps)
{
    return maps ? maps->version : 0;
}

const RkPerfMapping *rk_perf_maps_find(const RkPerfMaps *maps, uint64_t address)
{
    RkPerfMapping byte = {.start = address, .end = address + 1};
    return maps && byte.end ? g_tree_lookup(maps->mappings, &byte) : NULL;
}
