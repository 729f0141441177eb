#include "metrics/stacks/paths.h"

#include "metrics/stacks/keys.h"

struct RkPaths {
    RkKeySet *steps; // path N + 1 is tuple N: its parent, then its function
};

static int64_t step_of(uint32_t parent, uint32_t function)
{
    return (int64_t)((uint64_t)parent << 32 | function);
}

RkPaths *rk_paths_new(void)
{
    RkPaths *paths = g_new(RkPaths, 1);
    paths->steps = rk_key_set_new(1);
    return paths;
}

void rk_paths_free(RkPaths *paths)
{
    rk_key_set_free(paths->steps);
    g_free(paths);
}

size_t rk_paths_count(const RkPaths *paths)
{
    return rk_key_set_count(paths->steps) + 1;
}

uint32_t rk_paths_add(RkPaths *paths, uint32_t parent, uint32_t function)
{
    return rk_key_set_add(paths->steps, &(int64_t){step_of(parent, function)}) + 1;
}

uint32_t rk_paths_find(const RkPaths *paths, uint32_t parent, uint32_t function)
{
    return rk_key_set_find(paths->steps, &(int64_t){step_of(parent, function)});
}

uint32_t rk_paths_parent(const RkPaths *paths, uint32_t path)
{
    return path ? (uint64_t)*rk_key_set_tuple(paths->steps, path - 1) >> 32 : 0;
}

uint32_t rk_paths_function(const RkPaths *paths, uint32_t path)
{
    return path ? (uint32_t)*rk_key_set_tuple(paths->steps, path - 1) : RK_ROOT_FUNCTION;
}
