// Address ranges, which may nest or overlap, each with a value.
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct RkRangeMap RkRangeMap;

typedef struct {
    uint64_t start;
    uint64_t end; // exclusive
    void *value;  // not owned
} RkRange;

RkRangeMap *rk_range_map_new(void);
void rk_range_map_free(RkRangeMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRangeMap, rk_range_map_free)

// Ignores an empty range, and one equal to an earlier one. The next look-up sorts, so add in batches.
void rk_range_map_add(RkRangeMap *map, uint64_t start, uint64_t end, void *value);

// The innermost range that holds `address`, or NULL. Valid until the next addition.
const RkRange *rk_range_map_find(RkRangeMap *map, uint64_t address);

// The value of that range, or NULL.
void *rk_range_map_value(RkRangeMap *map, uint64_t address);

// The lowest start above `address`, or UINT64_MAX.
uint64_t rk_range_map_next_start(RkRangeMap *map, uint64_t address);

// For an address that no range holds: the highest end at or below it, or 0.
uint64_t rk_range_map_previous_end(RkRangeMap *map, uint64_t address);
