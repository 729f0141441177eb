// Makes a function or a process of one experiment the same as its matches in the others, even across a rebuild.
#pragma once

#include "experiment/dataset/dataset.h"

// Borrows the dataset, and never changes it.
typedef struct RkMatching RkMatching;

RkMatching *rk_matching_new(const RkDataset *dataset);
void rk_matching_free(RkMatching *matching);

#define RK_ALL_EXPERIMENTS SIZE_MAX

// Like rk_dataset_slice_run, or for RK_ALL_EXPERIMENTS the whole dataset, but with a catalog of its own. There, matched
// functions go by the number of the first, and the others have no name and no frames. Each has the size, address, file
// and object that it has in `experiment`, or else in its first. EXPID_CMP is the first matched process's EXPID.
// The caller frees it, before the matching.
RkDataset *rk_matching_slice(RkMatching *matching, size_t experiment, bool earlier);

// Whether the experiment is known to have held the function's code, be there packets in it or not.
bool rk_matching_has_code(RkMatching *matching, size_t function, size_t experiment);
