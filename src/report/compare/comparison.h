// What `-compare` sets side by side: groups of runs, or parts of the packets.
#pragma once

#include "experiment/match/matching.h"
#include "report/session/session.h"

// One run, or the packets for which `-compare_by` has one value. It owns all but a dataset and metrics that
// are the session's.
typedef struct {
    RkSlice slice;     // its filter is the session's and the part's own condition
    size_t experiment; // or RK_ALL_EXPERIMENTS
} RkPart;

// Its values are the means of its parts', so each has the weight 1 / `part_count`. The first group is the baseline.
typedef struct {
    char *label; // harmless
    size_t first_part;
    size_t part_count;
} RkGroup;

// A view finds it in `session->comparison`, and the session's dataset is meanwhile a matched slice (matching.h).
struct RkComparison {
    RkCompareMode mode;
    GArray *groups;
    GArray *parts;
    RkMatching *matching;
    RkSlice unmatched;      // what the session had open, and gets back
    bool is_of_runs;        // not `-compare_by`
    uint32_t unsplit_types; // a bit for each type of packets that its expression has no value for
    bool was_shown;         // the report has set the groups side by side, so it needs no warning that it does not
};

static inline const RkGroup *rk_comparison_group(const RkComparison *comparison, size_t group)
{
    return &g_array_index(comparison->groups, RkGroup, group);
}

// What queries of that part read; or, if `comparison` is NULL, the whole of the session.
RkSlice rk_comparison_slice(RkSession *session, const RkComparison *comparison, size_t part);

// These surround a view. The first sets `session->comparison` if the settings ask for one. `report` may be NULL.
bool rk_comparison_begin(RkSession *session, GError **error);
void rk_comparison_end(RkSession *session, RkReport *report);

// For a view that needs parts of a whole, which a difference of runs lacks: it is then a comparison of those runs.
// The session's dataset must be open.
bool rk_comparison_split_difference(RkSession *session, GError **error);
