#include "collect/code/process_map.h"

#include "collect/base/procfs.h"
#include "collect/shared/protocol.h"
#include "collect/shared/syscall.h"

// Searching takes at most one part in so many of a core.
enum { SEARCH_COST_RATIO = 20 };

enum { FARTHEST_BREAK = 1 << 30 }; // from the program's end

RkProcessMap *rk_process_map_new(RkModules *modules, pid_t pid, const RkProcessMap *parent)
{
    return RK_NEW((RkProcessMap){pid, modules,
                                 parent ? rk_address_map_copy(parent->regions) : rk_address_map_new(sizeof(RkRegion)),
                                 parent ? g_array_copy(parent->code) : g_array_new(0, 0, sizeof(uint64_t)), 0});
}

void rk_process_map_free(RkProcessMap *map)
{
    rk_address_map_free(map->regions);
    g_array_unref(map->code);
    g_free(map);
}

static void note_code(RkProcessMap *map, uint64_t start)
{
    for (size_t i = 0; i < map->code->len; i++)
        if (g_array_index(map->code, uint64_t, i) == start)
            return;
    g_array_append_val(map->code, start);
}

void rk_process_map_add(RkProcessMap *map, RkRegion region)
{
    rk_address_map_add(map->regions, &region);
    if (region.executable && region.path[0] == '/')
        note_code(map, region.start);
}

static RkRegion region_of(const RkMapping *mapping)
{
    return (RkRegion){mapping->start,
                      mapping->end,
                      mapping->offset,
                      mapping->inode,
                      g_intern_string(mapping->path),
                      .executable = mapping->executable};
}

void rk_process_map_read_proc(RkProcessMap *map, pid_t tid)
{
    g_autoptr(GArray) mappings = rk_proc_all_mappings(tid);
    for (size_t i = 0; i < mappings->len; i++)
        rk_process_map_add(map, region_of(&g_array_index(mappings, RkMapping, i)));
}

void rk_process_map_find_moved(RkProcessMap *map, uint64_t address)
{
    int64_t start = rk_now();
    if (start < map->next_search)
        return;
    int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GArray) mappings = rk_proc_all_mappings(map->pid);
    RK_EACH (const RkMapping, mapping, mappings)
        if ((address >= mapping->start && address < mapping->end) ||
            !rk_address_map_first(map->regions, mapping->start, mapping->end))
            rk_process_map_add(map, region_of(mapping));
    map->next_search = start + (rk_clock(CLOCK_THREAD_CPUTIME_ID) - cpu) * SEARCH_COST_RATIO;
}

bool rk_process_map_is_first_break(const RkProcessMap *map, uint64_t start)
{
    if (!map->code->len)
        return false;
    // Nothing but the program, which is mapped first, may lie below.
    const char *program = rk_process_map_at_or_above(map, g_array_index(map->code, uint64_t, 0))->path;
    uint64_t end = 0;
    for (const RkRegion *region; (region = rk_process_map_at_or_above(map, end)) && region->end <= start;
         end = region->end)
        if (region->path != program && (region->path[0] || !end || region->start != end))
            return false;
    return end && start != end && start - end <= FARTHEST_BREAK;
}

RkRegion *rk_process_map_at_or_above(const RkProcessMap *map, uint64_t address)
{
    return rk_address_map_first(map->regions, address, UINT64_MAX);
}

const RkRegion *rk_process_map_code(RkProcessMap *map, uint64_t address)
{
    RkRegion *region = rk_address_map_find(map->regions, address);
    if (!region || !region->executable)
        return NULL;
    if (!region->is_examined && (region->path[0] == '/' || g_str_equal(region->path, RK_VDSO_PATH))) {
        RkModuleQuery query = {.pid = map->pid, .path = region->path, .address = address, .inode = region->inode};
        RkModule *module = rk_modules_find(map->modules, &query);
        region->module = rk_module_bias(module, region->start, region->offset, &region->bias) ? module : NULL;
    }
    region->is_examined = true;
    return region->module ? region : NULL;
}
