// The code that a process had mapped, over time, as map.xml tells it.
#pragma once

#include "experiment/import/gprofng/experiment.h"
#include "symbols/binary.h"

typedef struct RkGpMaps RkGpMaps;

// On the raw clock, both ends included.
typedef struct {
    int64_t first, last;
} RkGpPeriod;

static inline bool rk_gp_period_holds(RkGpPeriod period, int64_t time)
{
    return period.first <= time && time <= period.last;
}

typedef struct {
    uint32_t site;
    bool is_plt;
    RkGpPeriod period; // in which the address means this
} RkGpCode;

// Warns if the file cannot be read, and then knows no address.
RkGpMaps *rk_gp_maps_read(const RkGpProcess *process);
void rk_gp_maps_free(RkGpMaps *maps);

const RkGpCode *rk_gp_maps_find(RkGpMaps *maps, uint64_t address, int64_t time);

typedef struct {
    const char *path; // or ""
    RkBinary *binary; // or NULL
    uint64_t address; // the file's own
} RkGpFileAddress;

RkGpFileAddress rk_gp_maps_file_address(RkGpMaps *maps, uint64_t address, int64_t time);
