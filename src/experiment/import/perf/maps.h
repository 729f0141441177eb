// The address map of a recorded process or kernel, with a version for caches to go by.
#pragma once

#include "symbols/base/address_map.h"

typedef struct RkPerfObject RkPerfObject;

typedef struct {
    RK_ADDRESS_RANGE;
    RkPerfObject *object; // borrowed
} RkPerfMapping;

// Counted, so that a child shares its parent's until either maps something. NULL is an empty one.
typedef struct RkPerfMaps RkPerfMaps;

RkPerfMaps *rk_perf_maps_ref(RkPerfMaps *maps);
void rk_perf_maps_unref(RkPerfMaps *maps);

// Of all the maps of a recording, which it must outlive.
typedef struct {
    uint64_t versions;
    uint64_t mappings;
} RkPerfMapsCensus;

void rk_perf_maps_add(RkPerfMaps **maps, const RkPerfMapping *mapping, RkPerfMapsCensus *census);

// Maps with equal versions have equal contents.
uint64_t rk_perf_maps_version(const RkPerfMaps *maps);

// NULL if nothing is mapped there. Valid until the next addition.
const RkPerfMapping *rk_perf_maps_find(const RkPerfMaps *maps, uint64_t address);
