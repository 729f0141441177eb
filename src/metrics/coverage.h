// How much of what a filter selects was really recorded.
#pragma once

#include "metrics/query/query.h"

typedef struct {
    char *missing; // the programs that lack something, and why; NULL if none does
    bool is_empty; // none of the selected processes was traced at all
} RkCoverage;

void rk_coverage_clear(RkCoverage *coverage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkCoverage, rk_coverage_clear)

// The extents of gap that make totals wrong.
enum { RK_MISSING_PACKETS = 1 << RK_GAP_SOME | 1 << RK_GAP_ALL };

// Looks at the gaps in one type of packet whose RkGapExtent has a bit in `extents`. Only what `filter` says of threads,
// processes, ranks and hosts can rule one out; it may be NULL.
bool rk_coverage_find(const RkDataset *dataset, const RkFilter *filter, RkPacketType type, unsigned extents,
                      RkCoverage *coverage, GError **error);
