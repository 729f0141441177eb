// The call stacks of one process, from data.frameinfo.
#pragma once

#include "experiment/import/gprofng/map_log.h"

#define RK_GP_FRAMES_FILE "data.frameinfo"

// Warns if the file cannot be read, and then knows no stack.
RkGpStacks *rk_gp_stacks_read(const RkGpProcess *process);
void rk_gp_stacks_free(RkGpStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkGpStacks, rk_gp_stacks_free)

// The catalog's stack for an event's FRINFO. 0 if the file lacks it.
uint32_t rk_gp_stacks_find(RkGpStacks *stacks, uint64_t key, int64_t time);

// Hints that the key will soon be looked up.
void rk_gp_stacks_prefetch(const RkGpStacks *stacks, uint64_t key);

RkGpFileAddress rk_gp_stacks_leaf(RkGpStacks *stacks, uint64_t key, int64_t time);
