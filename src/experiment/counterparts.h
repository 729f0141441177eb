// Decides which functions of different builds are the same function. Private to src/experiment.
#pragma once

#include "experiment/dataset.h"

#define RK_NO_COUNTERPART UINT32_MAX

// The arrays are by function.
typedef struct {
    uint32_t *first; // the lowest number among its counterparts and itself
    uint32_t *next;  // chains them all, from the first on
    RkText *symbols; // without what a compiler added
    GPtrArray *uses; // by object: a GArray of the experiments (uint32_t) that have it, in order
} RkCounterparts;

// May add texts to the catalog.
RkCounterparts *rk_counterparts_new(RkDataset *dataset);
void rk_counterparts_free(RkCounterparts *counterparts);

bool rk_counterparts_has_object(const RkCounterparts *counterparts, uint32_t object, size_t experiment);
