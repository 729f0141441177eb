// Interval arithmetic: from the least and greatest values of some rows' columns, those that each node can have there.
#pragma once

#include "expr/graph.h"

// Of the node's type. Those of a real are finite, unless it may be anything, a NaN too.
typedef struct {
    RkScalar low, high;
} RkBounds;

// All are indexed by number. The columns are integers, and one that is missing reads as 0.
typedef struct {
    const RkBounds *columns;
    const bool *missing;
    const uint32_t *const *tables;
} RkInputBounds;

// Sets `bounds[node]` for each node of `schedule`, which is from `rk_graph_schedule`.
void rk_graph_bound(const RkGraph *graph, const GArray *schedule, RkInputBounds input, RkBounds *bounds);

// Whether the node is one integer in all the rows. No real is said to be: its zeros are equal, but not the same.
static inline bool rk_bounds_fix(const RkGraph *graph, const RkBounds *bounds, RkRef node)
{
    return bounds[node].low.integer == bounds[node].high.integer && !rk_graph_is_real(graph, node);
}
