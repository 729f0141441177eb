#include "collect/tracers/wakeups/shared_keys.h"

#include "collect/base/procfs.h"
#include "collect/shared/wakeup_records.h"

struct RkSharedKeys {
    GHashTable *mappings; // by process: a GArray of RkMapping, as last read
    GHashTable *pages;    // by page: its latest key, for a process that has gone before it could be asked
};

RkSharedKeys *rk_shared_keys_new(void)
{
    RkSharedKeys *keys = g_new(RkSharedKeys, 1);
    keys->mappings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    keys->pages = g_hash_table_new(NULL, NULL);
    return keys;
}

void rk_shared_keys_free(RkSharedKeys *keys)
{
    g_hash_table_unref(keys->mappings);
    g_hash_table_unref(keys->pages);
    g_free(keys);
}

static int compare_address(const void *address, const void *element)
{
    const RkMapping *mapping = element;
    return (*(const uint64_t *)address >= mapping->end) - (*(const uint64_t *)address < mapping->start);
}

static const RkMapping *find_mapping(const GArray *mappings, uint64_t address)
{
    return mappings && mappings->len
               ? bsearch(&address, mappings->data, mappings->len, sizeof(RkMapping), compare_address)
               : NULL;
}

uint64_t rk_shared_key(RkSharedKeys *keys, uint32_t process, pid_t pid, uint64_t address)
{
    void *page = GSIZE_TO_POINTER(address / RK_PAGE_SIZE);
    const GArray *mappings = g_hash_table_lookup(keys->mappings, GUINT_TO_POINTER(process));
    const RkMapping *mapping = find_mapping(mappings, address);
    if (!mapping && (!mappings || mappings->len)) {
        mappings = rk_proc_all_mappings(pid);
        g_hash_table_insert(keys->mappings, GUINT_TO_POINTER(process), (void *)mappings);
        mapping = find_mapping(mappings, address);
    }
    if (mapping && !mapping->is_shared)
        return 0;
    // Shared anonymous memory comes by fork alone, so it has one address, and /proc need never have been read for it.
    uint64_t key = rk_wakeup_key(RK_WAKE_FUTEX, 0, address / RK_PAGE_SIZE);
    if (!mapping) {
        key = GPOINTER_TO_SIZE(g_hash_table_lookup(keys->pages, page)) ?: key;
    } else if (!g_str_equal(mapping->path, "/dev/zero")) {
        key = rk_wakeup_key(RK_WAKE_FUTEX, mapping->inode + 1,
                            (address - mapping->start + mapping->offset) / RK_PAGE_SIZE);
        g_hash_table_insert(keys->pages, page, GSIZE_TO_POINTER(key));
    }
    return key + address % RK_PAGE_SIZE;
}

void rk_shared_keys_forget(RkSharedKeys *keys, uint32_t process)
{
    g_hash_table_remove(keys->mappings, GUINT_TO_POINTER(process));
}
