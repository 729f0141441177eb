// Makes a function or a process of one experiment the same as its counterparts in the others, even across a rebuild.
#pragma once

#include "experiment/dataset/dataset.h"

// While it exists, all counterparts go by the catalog's number of the first, and the others have no name and no frames.
// EXPID_CMP is the first counterpart's EXPID. Freeing it undoes both. Borrows the dataset, which nobody may be reading.
typedef struct RkMatching RkMatching;

RkMatching *rk_matching_new(RkDataset *dataset);
void rk_matching_free(RkMatching *matching);

#define RK_ALL_EXPERIMENTS SIZE_MAX

// Gives each function the size, address, file and object that it has in one experiment, or else in its first.
void rk_matching_show(RkMatching *matching, size_t experiment);

// Whether the experiment is known to have held the function's code, be there packets in it or not.
bool rk_matching_has_code(RkMatching *matching, size_t function, size_t experiment);
