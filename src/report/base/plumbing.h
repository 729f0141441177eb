// The shipped list of functions that say less about a cost than their callers do.
#pragma once

#include "experiment/catalog/catalog.h"

typedef enum {
    RK_PLUMBING_NONE,
    RK_PLUMBING_WRAPPERS, // of allocations, locks and calls
    RK_PLUMBING_RUNTIMES, // those, and the rest of the languages' own libraries
} RkPlumbingLevel;

// Whether each function is in the list. `names` has their short names. The caller frees the result.
bool *rk_plumbing_find(RkPlumbingLevel level, const RkCatalog *catalog, const GPtrArray *names);

// The function of Rust's library into which a thread's closure is inlined. Without debug information it is all that is
// left of the program's code there.
bool rk_is_rust_thread_body(const char *name);
