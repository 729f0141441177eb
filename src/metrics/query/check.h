// A condition on a run's figures, as `-check` takes it. The caller measures its terms, and then asks for the verdict.
#pragma once

#include "metrics/query/query.h"

typedef struct RkCheck RkCheck;

typedef enum {
    RK_TERM_LATEST, // the value in the last group, or in the only one
    RK_TERM_BASE,   // in the first
    RK_TERM_NOISE,  // the margin of their difference
} RkTermKind;

typedef struct {
    RkTermKind kind;
    const RkMetric *metric;
    const char *function; // as it was written; NULL for the whole run
    RkFlavor flavor;
    double value; // for the caller to set; NAN if it is undefined
} RkTerm;

// The whole check, or a comparison within it.
typedef struct {
    char *text;
    bool holds;
    bool is_defined;
    const char *relation; // "<="; NULL unless it is a comparison
    int side_count;       // 2 for a comparison, 0 for a combination of conditions, and otherwise 1
    double sides[2];
    RkUnit units[2];
} RkVerdict;

// Borrows `metrics`. Unless `compares`, `base` and `noise` are errors.
RkCheck *rk_check_new(RkMetrics *metrics, const char *text, bool compares, GError **error);
void rk_check_free(RkCheck *check);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCheck, rk_check_free)

RkTerm *rk_check_terms(RkCheck *check, size_t *count);

// Of RkVerdict: the whole check's, and then those of the conditions that it combines. The caller frees it.
GArray *rk_check_judge(RkCheck *check);
