#include "collect/perf/layout.h"

#include "collect/protocol.h"
#include "collect/syscall.h"
#include "collect/watch/procfs.h"

// Searching takes at most one part in so many of a core.
enum { SEARCH_COST_RATIO = 20 };

enum { FARTHEST_BREAK = 1 << 30 }; // from the program's end

RkLayout *rk_layout_new(RkModules *modules, pid_t pid, const RkLayout *parent)
{
    RkLayout *layout = g_new(RkLayout, 1);
    *layout = (RkLayout){pid, modules, parent ? g_array_copy(parent->regions) : g_array_new(0, 0, sizeof(RkRegion)),
                         parent ? g_array_copy(parent->code) : g_array_new(0, 0, sizeof(uint64_t)), 0};
    return layout;
}

void rk_layout_free(RkLayout *layout)
{
    g_array_unref(layout->regions);
    g_array_unref(layout->code);
    g_free(layout);
}

static RkRegion *region_at(const RkLayout *layout, size_t index)
{
    return index < layout->regions->len ? &g_array_index(layout->regions, RkRegion, index) : NULL;
}

static size_t first_ending_after(const RkLayout *layout, uint64_t address)
{
    size_t low = 0, high = layout->regions->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (region_at(layout, middle)->end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void note_code(RkLayout *layout, uint64_t start)
{
    for (size_t i = 0; i < layout->code->len; i++)
        if (g_array_index(layout->code, uint64_t, i) == start)
            return;
    g_array_append_val(layout->code, start);
}

void rk_layout_add(RkLayout *layout, RkRegion region)
{
    size_t first = first_ending_after(layout, region.start), after = first, count = 0;
    while (region_at(layout, after) && region_at(layout, after)->start < region.end)
        after++;
    RkRegion pieces[3];
    if (after > first && region_at(layout, first)->start < region.start) {
        pieces[count] = *region_at(layout, first);
        pieces[count++].end = region.start;
    }
    pieces[count++] = region;
    if (after > first && region_at(layout, after - 1)->end > region.end) {
        pieces[count] = *region_at(layout, after - 1);
        pieces[count].offset += region.end - pieces[count].start;
        pieces[count++].start = region.end;
    }
    size_t reused = MIN(count, after - first);
    if (reused)
        memcpy(region_at(layout, first), pieces, reused * sizeof *pieces);
    g_array_remove_range(layout->regions, first + reused, after - first - reused);
    g_array_insert_vals(layout->regions, first + reused, pieces + reused, count - reused);
    if (region.executable && region.path[0] == '/')
        note_code(layout, region.start);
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

void rk_layout_read_proc(RkLayout *layout, pid_t tid)
{
    g_autoptr(GArray) mappings = rk_proc_all_mappings(tid);
    for (size_t i = 0; i < mappings->len; i++)
        rk_layout_add(layout, region_of(&g_array_index(mappings, RkMapping, i)));
}

void rk_layout_find_moved(RkLayout *layout, uint64_t address)
{
    int64_t start = rk_now();
    if (start < layout->next_search)
        return;
    int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GArray) mappings = rk_proc_all_mappings(layout->pid);
    for (size_t i = 0; i < mappings->len; i++) {
        const RkMapping *mapping = &g_array_index(mappings, RkMapping, i);
        const RkRegion *known = rk_layout_at_or_above(layout, mapping->start);
        if ((address >= mapping->start && address < mapping->end) || !known || known->start >= mapping->end)
            rk_layout_add(layout, region_of(mapping));
    }
    layout->next_search = start + (rk_clock(CLOCK_THREAD_CPUTIME_ID) - cpu) * SEARCH_COST_RATIO;
}

bool rk_layout_is_first_break(const RkLayout *layout, uint64_t start)
{
    size_t above = first_ending_after(layout, start);
    const RkRegion *below = above ? region_at(layout, above - 1) : NULL;
    if (!below || !layout->code->len || start == below->end || start - below->end > FARTHEST_BREAK)
        return false;
    // Nothing but the program, which is mapped first, may lie below.
    const char *program = rk_layout_at_or_above(layout, g_array_index(layout->code, uint64_t, 0))->path;
    for (size_t i = 0; i < above; i++) {
        const RkRegion *region = region_at(layout, i);
        if (region->path != program && (region->path[0] || i == 0 || region->start != region[-1].end))
            return false;
    }
    return true;
}

RkRegion *rk_layout_at_or_above(const RkLayout *layout, uint64_t address)
{
    return region_at(layout, first_ending_after(layout, address));
}

const RkRegion *rk_layout_code(RkLayout *layout, uint64_t address)
{
    RkRegion *region = rk_layout_at_or_above(layout, address);
    if (!region || address < region->start || !region->executable)
        return NULL;
    if (!region->is_examined && (region->path[0] == '/' || g_str_equal(region->path, RK_VDSO_PATH))) {
        RkModuleQuery query = {.pid = layout->pid, .path = region->path, .address = address, .inode = region->inode};
        RkModule *module = rk_modules_find(layout->modules, &query);
        region->module = rk_module_bias(module, region->start, region->offset, &region->bias) ? module : NULL;
    }
    region->is_examined = true;
    return region->module ? region : NULL;
}
