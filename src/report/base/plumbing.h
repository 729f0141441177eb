// The shipped list of functions that say less about a cost than their callers do.
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    RK_PLUMBING_NONE,
    RK_PLUMBING_WRAPPERS, // of allocations, locks and calls
    RK_PLUMBING_RUNTIMES, // those, and the rest of the languages' own libraries
} RkPlumbingLevel;

typedef struct RkPlumbing RkPlumbing;

RkPlumbing *rk_plumbing_new(RkPlumbingLevel level);
void rk_plumbing_free(RkPlumbing *plumbing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPlumbing, rk_plumbing_free)

// `name` is the function's short name, and `object` the name of its load object.
bool rk_plumbing_holds(const RkPlumbing *plumbing, const char *name, const char *object);
