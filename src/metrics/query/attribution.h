// Attributed values: those of the packets that came by a certain call, or along a certain path.
//
// Such a row has one value, which both flavors give. It is the metric's inclusive formula over the row's packets, so
// it is right for ratios, maxima and percentiles too. Where a formula names `e.`, it reads those of the packets
// whose innermost function is the one that was called.
#pragma once

#include "metrics/query/query.h"
#include "metrics/stacks/paths.h"

// A panel's callers part its packets among them, and so do its self and callees.
typedef enum { RK_ROLE_CALLER, RK_ROLE_SELF, RK_ROLE_CALLEE, RK_ROLE_WHOLE } RkRole;

// Any function may be RK_ROOT_FUNCTION.
typedef struct {
    uint32_t panel; // the function that it is about; of a fragment, the innermost
    RkRole role;
    uint32_t function;
} RkPanelRow;

// One panel about a fragment, or else one for each function.
typedef struct {
    const uint32_t *fragment; // functions that call each other in turn, outermost first
    size_t fragment_length;
    const bool *chosen; // without a fragment: by function, those that get a panel beside the root; or NULL for all
    bool omits_calls;   // only self and whole
} RkPanels;

// Only the innermost occurrence on a stack is credited, so a call that recursion always follows has a row without
// packets. Appends an RkPanelRow to `rows` for each row of the result.
RkValues *rk_query_panels(const RkMetrics *metrics, const RkQuery *query, RkPanels panels, GArray *rows,
                          GError **error);

typedef struct {
    bool is_bottom_up; // paths start at the innermost function, and go on to callers
    double threshold;  // a branch is kept if it has this part of the total, in any of the query's metrics that add up
    size_t max_depth;
} RkTreeShape;

// Adds the branches that are worth keeping to `paths`, and evaluates all that are there: row 2N is path N, and row
// 2N + 1 those of its branches that are not. Sets `pruned` (of uint32_t, cleared as it grows) to how many these are,
// for each path.
RkValues *rk_query_tree(const RkMetrics *metrics, const RkQuery *query, RkTreeShape shape, RkPaths *paths,
                        GArray *pruned, GError **error);
