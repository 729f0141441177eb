#include "experiment/import/perf/maps.h"
#include "base/idioms.h"

struct RkPerfMaps {
    grefcount users;
    uint64_t version;
    RkAddressMap *mappings;
    RkPerfMapsCensus *census;
};

RkPerfMaps *rk_perf_maps_ref(RkPerfMaps *maps)
{
    if (maps)
        g_ref_count_inc(&maps->users);
    return maps;
}

void rk_perf_maps_unref(RkPerfMaps *maps)
{
    if (maps && g_ref_count_dec(&maps->users)) {
        maps->census->mappings -= rk_address_map_size(maps->mappings);
        rk_address_map_free(maps->mappings);
        g_free(maps);
    }
}

void rk_perf_maps_add(RkPerfMaps **maps, const RkPerfMapping *mapping, RkPerfMapsCensus *census)
{
    if (mapping->start >= mapping->end)
        return;
    RkPerfMaps *shared = *maps;
    if (!shared || !g_ref_count_compare(&shared->users, 1)) {
        RkAddressMap *mappings = shared ? rk_address_map_copy(shared->mappings) : rk_address_map_new(sizeof *mapping);
        *maps = RK_NEW((RkPerfMaps){.mappings = mappings, .census = census});
        g_ref_count_init(&(*maps)->users);
        rk_perf_maps_unref(shared);
    } else {
        census->mappings -= rk_address_map_size(shared->mappings);
    }
    rk_address_map_add((*maps)->mappings, mapping);
    (*maps)->version = ++census->versions;
    census->mappings += rk_address_map_size((*maps)->mappings);
}

uint64_t rk_perf_maps_version(const RkPerfMaps *maps)
{
    return maps ? maps->version : 0;
}

const RkPerfMapping *rk_perf_maps_find(const RkPerfMaps *maps, uint64_t address)
{
    return maps ? rk_address_map_find(maps->mappings, address) : NULL;
}
