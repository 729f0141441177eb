// A growing set of paths of functions, such as the branches of a call tree. A path keeps its number.
#pragma once

#include <glib.h>
#include <stdint.h>

// Stands for <Total>, which calls the outermost function of every stack.
#define RK_ROOT_FUNCTION UINT32_MAX

typedef struct RkPaths RkPaths;

// Holds path 0, which is empty.
RkPaths *rk_paths_new(void);
void rk_paths_free(RkPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPaths, rk_paths_free)

size_t rk_paths_count(const RkPaths *paths);

// The path that goes on from `parent` to `function`. Its number is higher than its parent's.
uint32_t rk_paths_add(RkPaths *paths, uint32_t parent, uint32_t function);

// 0 if it has not been added.
uint32_t rk_paths_find(const RkPaths *paths, uint32_t parent, uint32_t function);

uint32_t rk_paths_parent(const RkPaths *paths, uint32_t path);
uint32_t rk_paths_function(const RkPaths *paths, uint32_t path);
