// `-whatif` and `-path_of`, which the session hands to its dataset, and what is said of a path that is not whole.
#pragma once

#include "report/session/session.h"

typedef struct {
    const char *function; // interned
    double factor;
} RkWhatIf;

bool rk_set_whatif(RkSession *session, const char *const *arguments, GError **error);
bool rk_set_path_of(RkSession *session, const char *condition, GError **error);

// For a dataset that has just been opened.
bool rk_latency_apply(RkSession *session, GError **error);

// For each stack of the catalog, the product of the factors of `-whatif`. The caller frees it.
double *rk_latency_factors(RkSession *session, GError **error);

// Multiplies the factor of each stack that holds any of `functions`, of uint32_t. An object's stand-in is on every
// stack that has a frame in that object.
void rk_scale_stacks(const RkCatalog *catalog, const GArray *functions, double factor, double *factors);

// Warns of the breaks in the paths that have been needed so far, if they are more than a hundredth of one.
void rk_latency_warn_of_breaks(RkSession *session);
