// Decides which functions of different builds are the same function. Private to src/experiment.
#pragma once

#include "experiment/dataset/dataset.h"

#define RK_NO_MATCH UINT32_MAX

// The arrays are by function.
typedef struct {
    uint32_t *first; // the lowest number among its matches and itself
    uint32_t *next;  // chains them all, from the first on
    RkText *symbols; // without what a compiler added
    GPtrArray *uses; // by object: a GArray of the experiments (uint32_t) that have it, in order
} RkMatchedFunctions;

// May add texts to `catalog`, which has the dataset's functions and objects.
RkMatchedFunctions *rk_matched_functions_new(const RkDataset *dataset, RkCatalog *catalog);
void rk_matched_functions_free(RkMatchedFunctions *matches);

bool rk_matched_functions_has_object(const RkMatchedFunctions *matches, uint32_t object, size_t experiment);
