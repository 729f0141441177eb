// Stacks as an OpenMP programmer thinks of them. A worker's stands under the one that opened its region, the runtime's
// frames are left out, and time inside the runtime gets a frame that says what it went on.
#pragma once

#include "collect/code/modules.h"

typedef struct RkOpenmpStacks RkOpenmpStacks;

// Borrows both.
RkOpenmpStacks *rk_openmp_stacks_new(RkWriter *writer, RkModules *modules);
void rk_openmp_stacks_free(RkOpenmpStacks *stacks);

bool rk_openmp_ends_in_runtime(RkOpenmpStacks *stacks, uint32_t own);

// `region_site` is 0 unless the thread is a worker. With an `end`, a constant, the thread is in a call of the runtime,
// which that frame is to stand for; if that is "", no frame does.
uint32_t rk_openmp_stack(RkOpenmpStacks *stacks, uint32_t own, uint32_t region_site, const char *end);
