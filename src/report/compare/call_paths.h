// Stacks as sequences of functions, which, unlike addresses and lines, outlast a rebuild.
#pragma once

#include "experiment/catalog.h"

// For each stack of the catalog, the lowest number of a stack that has the same functions. The caller frees it.
uint32_t *rk_call_paths(const RkCatalog *catalog, bool fold_inlined);
