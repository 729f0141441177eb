// Turns a profile's locations into the catalog's sites and stacks.
#pragma once

#include "experiment/import/pprof/reader.h"

typedef struct RkPprofStacks RkPprofStacks;

RkPprofStacks *rk_pprof_stacks_new(RkDataset *dataset, const RkPprofReader *reader);
void rk_pprof_stacks_free(RkPprofStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPprofStacks, rk_pprof_stacks_free)

uint32_t rk_pprof_stacks_add(RkPprofStacks *stacks, const RkPprof__Sample *sample);

// How often a location, a function or a mapping was referred to that the profile lacks.
uint64_t rk_pprof_stacks_dangling(const RkPprofStacks *stacks);
