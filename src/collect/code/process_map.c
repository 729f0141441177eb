#include "collect/code/process_map.h"

#include "collect/base/procfs.h"
#include "collect/shared/protocol.h"
#include "collect/shared/syscall.h"
#include "unwind/binary_search.h"

// Searching takes at most one part in so many of a core.
enum { SEARCH_COST_RATIO = 20 };

enum { FARTHEST_BREAK = 1 << 30 }; // from the program's end

RkProcessMap *rk_process_map_new(RkModules *modules, pid_t pid, const RkProcessMap *parent)
{
    RkProcessMap *map = g_new(RkProcessMap, 1);
    *map = (RkProcessMap){pid, modules, parent ? g_array_copy(parent->regions) : g_array_new(0, 0, sizeof(RkRegion)),
                          parent ? g_array_copy(parent->code) : g_array_new(0, 0, sizeof(uint64_t)), 0};
    return map;
}

void rk_process_map_free(RkProcessMap *map)
{
    g_array_unref(map->regions);
    g_array_unref(map->code);
    g_free(map);
}

static RkRegion *region_at(const RkProcessMap *map, size_t index)
{
    return index < map->regions->len ? &g_array_index(map->regions, RkRegion, index) : NULL;
}

static size_t first_ending_after(const RkProcessMap *map, uint64_t address)
{
    return RK_PARTITION_POINT(i, map->regions->len, region_at(map, i)->end <= address);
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
    size_t first = first_ending_after(map, region.start), after = first, count = 0;
    while (region_at(map, after) && region_at(map, after)->start < region.end)
        after++;
    RkRegion pieces[3];
    if (after > first && region_at(map, first)->start < region.start) {
        pieces[count] = *region_at(map, first);
        pieces[count++].end = region.start;
    }
    pieces[count++] = region;
    if (after > first && region_at(map, after - 1)->end > region.end) {
        pieces[count] = *region_at(map, after - 1);
        pieces[count].offset += region.end - pieces[count].start;
        pieces[count++].start = region.end;
    }
    size_t reused = MIN(count, after - first);
    if (reused)
        memcpy(region_at(map, first), pieces, reused * sizeof *pieces);
    g_array_remove_range(map->regions, first + reused, after - first - reused);
    g_array_insert_vals(map->regions, first + reused, pieces + reused, count - reused);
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
    for (size_t i = 0; i < mappings->len; i++) {
        const RkMapping *mapping = &g_array_index(mappings, RkMapping, i);
        const RkRegion *known = rk_process_map_at_or_above(map, mapping->start);
        if ((address >= mapping->start && address < mapping->end) || !known || known->start >= mapping->end)
            rk_process_map_add(map, region_of(mapping));
    }
    map->next_search = start + (rk_clock(CLOCK_THREAD_CPUTIME_ID) - cpu) * SEARCH_COST_RATIO;
}

bool rk_process_map_is_first_break(const RkProcessMap *map, uint64_t start)
{
    size_t above = first_ending_after(map, start);
    const RkRegion *below = above ? region_at(map, above - 1) : NULL;
    if (!below || !map->code->len || start == below->end || start - below->end > FARTHEST_BREAK)
        return false;
    // Nothing but the program, which is mapped first, may lie below.
    const char *program = rk_process_map_at_or_above(map, g_array_index(map->code, uint64_t, 0))->path;
    for (size_t i = 0; i < above; i++) {
        const RkRegion *region = region_at(map, i);
        if (region->path != program && (region->path[0] || i == 0 || region->start != region[-1].end))
            return false;
    }
    return true;
}

RkRegion *rk_process_map_at_or_above(const RkProcessMap *map, uint64_t address)
{
    return region_at(map, first_ending_after(map, address));
}

const RkRegion *rk_process_map_code(RkProcessMap *map, uint64_t address)
{
    RkRegion *region = rk_process_map_at_or_above(map, address);
    if (!region || address < region->start || !region->executable)
        return NULL;
    if (!region->is_examined && (region->path[0] == '/' || g_str_equal(region->path, RK_VDSO_PATH))) {
        RkModuleQuery query = {.pid = map->pid, .path = region->path, .address = address, .inode = region->inode};
        RkModule *module = rk_modules_find(map->modules, &query);
        region->module = rk_module_bias(module, region->start, region->offset, &region->bias) ? module : NULL;
    }
    region->is_examined = true;
    return region->module ? region : NULL;
}
