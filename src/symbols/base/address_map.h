// Address ranges that never overlap, because a new one takes the place of what was there, as in mmap. For ranges that
// nest, and are all known before the first look-up, there is range_map.h.
#pragma once

#include <glib.h>
#include <stdint.h>

// An entry is a struct that starts with these. `offset` is that of `start` in whatever is mapped.
#define RK_ADDRESS_RANGE uint64_t start, end, offset

typedef struct RkAddressMap RkAddressMap;

RkAddressMap *rk_address_map_new(size_t entry_size);
RkAddressMap *rk_address_map_copy(const RkAddressMap *map);
void rk_address_map_free(RkAddressMap *map);
size_t rk_address_map_size(const RkAddressMap *map);

// The lowest entry that overlaps the range, or NULL. Valid until the map changes.
void *rk_address_map_first(const RkAddressMap *map, uint64_t start, uint64_t end);

static inline void *rk_address_map_find(const RkAddressMap *map, uint64_t address)
{
    return rk_address_map_first(map, address, address + 1);
}

// Clears the range. What an entry has outside it stays, if need be as two entries.
void rk_address_map_cut(RkAddressMap *map, uint64_t start, uint64_t end);

// Cuts the entry's range out, and puts a copy there. An empty one is ignored.
void rk_address_map_add(RkAddressMap *map, const void *entry);

// For what exists whole or not at all, such as a function: removes every entry that it overlaps, and takes `entry`
// over for g_free. It may be of any size, if the map is never cut or copied.
void rk_address_map_replace(RkAddressMap *map, void *entry);

// Removes the entry that starts there, if any.
void rk_address_map_remove(RkAddressMap *map, uint64_t start);
