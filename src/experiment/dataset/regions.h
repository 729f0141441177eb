// The regions of a recording, by REGION_ID: what gives REGION_TIME to every packet that lies in one.
#pragma once

#include "experiment/dataset/dataset.h"

struct RkRecording;

enum { RK_MOST_TIMED_REGIONS = 32 };

typedef struct {
    int64_t id;
    int64_t length;
    int64_t parent; // an id, until all are read; then how many places before it the enclosing region is, or 0
    RkText name;
} RkTimedRegion;

// The property of REGION_TIME("name"), or NULL if it has been asked of too many names. It is of no packet type, so that
// nothing lists it; a cursor reads it wherever it would REGION_TIME.
const RkProperty *rk_regions_time_property(const RkDataset *dataset, const char *name);

// Of RkTimedRegion, by id. They are read on first use, and belong to the recording. NULL on damage.
const GArray *rk_regions_load(const RkDataset *dataset, const struct RkRecording *recording, GError **error);

// The same for the recording that has the process with that EXPID.
const GArray *rk_regions_of_process(const RkDataset *dataset, int64_t process, GError **error);

// NULL if there is none, as when `collect` was killed while it was open.
const RkTimedRegion *rk_regions_find(const GArray *regions, int64_t id);

static inline const RkTimedRegion *rk_region_parent(const RkTimedRegion *region)
{
    return region->parent ? region - region->parent : NULL;
}

// Sets each value to the length that the property asks for, or to -1.
void rk_regions_derive(const RkDataset *dataset, const GArray *regions, const RkProperty *property, const int64_t *ids,
                       int64_t *values, size_t rows);
