// The values of imported samples, and the counters that they are of.
#pragma once

#include "experiment/dataset/dataset_builder.h"

// A value that need not be whole: a packet's HWCINT and HWCFRAC.
typedef struct {
    int64_t whole;
    int64_t billionths;
} RkWeight;

// False unless `value` is at least 0 and below 2^63.
bool rk_weight_of(double value, RkWeight *weight);

// Adds a counter under a name that the language can spell. A name gets a number if it is a word of -metrics, that of a
// counter of another kind, or that of one of the `own_count` counters in `own_tags`.
uint32_t rk_add_foreign_counter(RkDataset *dataset, const char *title, RkValueKind kind, const uint32_t *own_tags,
                                size_t own_count);
