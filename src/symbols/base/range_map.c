#include "symbols/base/range_map.h"

#include "base/idioms.h"
#include "symbols/base/key_sort.h"
#include "unwind/binary_search.h"

#include <stdbool.h>

typedef struct Entry {
    RkRange range;
    const struct Entry *enclosing; // the last entry before this one that is still open where this one starts
} Entry;

struct RkRangeMap {
    GArray *entries;
    bool sorted;
};

RkRangeMap *rk_range_map_new(void)
{
    return RK_NEW((RkRangeMap){.entries = g_array_new(false, false, sizeof(Entry))});
}

void rk_range_map_free(RkRangeMap *map)
{
    if (!map)
        return;
    g_array_unref(map->entries);
    g_free(map);
}

void rk_range_map_add(RkRangeMap *map, uint64_t start, uint64_t end, void *value)
{
    if (start >= end)
        return;
    Entry entry = {.range = {start, end, value}};
    g_array_append_val(map->entries, entry);
    map->sorted = false;
}

static int outer_first(const void *left, const void *right)
{
    const RkRange *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->end < b->end) - (a->end > b->end);
}

static const Entry *open_at(const Entry *entry, uint64_t address)
{
    while (entry && entry->range.end <= address)
        entry = entry->enclosing;
    return entry;
}

static void sort(RkRangeMap *map)
{
    rk_sort_by_key(map->entries, offsetof(Entry, range.start), outer_first); // stable
    Entry *entries = (Entry *)map->entries->data;
    guint kept = 0;
    for (guint i = 0; i < map->entries->len; i++) {
        const Entry *previous = kept ? &entries[kept - 1] : NULL;
        if (previous && outer_first(previous, &entries[i]) == 0)
            continue;
        entries[kept++] = (Entry){entries[i].range, open_at(previous, entries[i].range.start)};
    }
    g_array_set_size(map->entries, kept);
    map->sorted = true;
}

static guint count_starting_by(RkRangeMap *map, uint64_t address)
{
    if (!map->sorted)
        sort(map);
    return RK_PARTITION_POINT(i, map->entries->len, g_array_index(map->entries, Entry, i).range.start <= address);
}

const RkRange *rk_range_map_find(RkRangeMap *map, uint64_t address)
{
    guint count = count_starting_by(map, address);
    const Entry *entry = count ? open_at(&g_array_index(map->entries, Entry, count - 1), address) : NULL;
    return entry ? &entry->range : NULL;
}

void *rk_range_map_value(RkRangeMap *map, uint64_t address)
{
    const RkRange *range = rk_range_map_find(map, address);
    return range ? range->value : NULL;
}

uint64_t rk_range_map_next_start(RkRangeMap *map, uint64_t address)
{
    guint count = count_starting_by(map, address);
    return count < map->entries->len ? g_array_index(map->entries, Entry, count).range.start : UINT64_MAX;
}

uint64_t rk_range_map_previous_end(RkRangeMap *map, uint64_t address)
{
    guint count = count_starting_by(map, address);
    uint64_t end = 0;
    for (const Entry *e = count ? &g_array_index(map->entries, Entry, count - 1) : NULL; e; e = e->enclosing)
        end = MAX(end, e->range.end);
    return end;
}
