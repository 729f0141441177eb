#include "symbols/base/address_map.h"

#include "base/idioms.h"

typedef struct {
    RK_ADDRESS_RANGE;
} Entry;

struct RkAddressMap {
    GTree *entries; // a set. Trimming an entry in place keeps the order
    size_t entry_size;
};

static int compare_ends(const void *left, const void *right, G_GNUC_UNUSED void *data)
{
    const Entry *a = left, *b = right;
    return (a->end > b->end) - (a->end < b->end);
}

RkAddressMap *rk_address_map_new(size_t entry_size)
{
    return RK_NEW((RkAddressMap){g_tree_new_full(compare_ends, NULL, g_free, NULL), entry_size});
}

static gboolean copy_entry(void *entry, G_GNUC_UNUSED void *value, void *data)
{
    RkAddressMap *copy = data;
    g_tree_insert(copy->entries, g_memdup2(entry, copy->entry_size), NULL);
    return FALSE;
}

RkAddressMap *rk_address_map_copy(const RkAddressMap *map)
{
    RkAddressMap *copy = rk_address_map_new(map->entry_size);
    g_tree_foreach(map->entries, copy_entry, copy);
    return copy;
}

void rk_address_map_free(RkAddressMap *map)
{
    g_tree_unref(map->entries);
    g_free(map);
}

size_t rk_address_map_size(const RkAddressMap *map)
{
    return g_tree_nnodes(map->entries);
}

typedef struct {
    uint64_t address;
    Entry *lowest; // so far, of those that end after it
} Search;

// Never finds a match, so that g_tree_search goes down to a leaf.
static int steer(void *key, void *data)
{
    Entry *entry = key;
    Search *search = data;
    if (entry->end <= search->address)
        return 1;
    search->lowest = entry;
    return -1;
}

void *rk_address_map_first(const RkAddressMap *map, uint64_t start, uint64_t end)
{
    Search search = {start, NULL};
    g_tree_search(map->entries, (GCompareFunc)steer, &search);
    return start < end && search.lowest && search.lowest->start < end ? search.lowest : NULL;
}

void rk_address_map_cut(RkAddressMap *map, uint64_t start, uint64_t end)
{
    for (Entry *entry; (entry = rk_address_map_first(map, start, end));) {
        Entry *below = entry->start < start ? g_memdup2(entry, map->entry_size) : NULL;
        if (entry->end > end) {
            entry->offset += end - entry->start;
            entry->start = end;
        } else {
            g_tree_remove(map->entries, entry);
        }
        if (below) {
            below->end = start;
            g_tree_insert(map->entries, below, NULL);
        }
    }
}

void rk_address_map_add(RkAddressMap *map, const void *entry)
{
    Entry *copy = g_memdup2(entry, map->entry_size);
    rk_address_map_cut(map, copy->start, copy->end);
    rk_address_map_replace(map, copy);
}

void rk_address_map_replace(RkAddressMap *map, void *entry)
{
    const Entry *new = entry;
    for (Entry *old; (old = rk_address_map_first(map, new->start, new->end));)
        g_tree_remove(map->entries, old);
    if (new->start < new->end)
        g_tree_insert(map->entries, entry, NULL);
    else
        g_free(entry);
}

void rk_address_map_remove(RkAddressMap *map, uint64_t start)
{
    Entry *entry = rk_address_map_find(map, start);
    if (entry && entry->start == start)
        g_tree_remove(map->entries, entry);
}
