// Evaluates metrics over a dataset's packets.
#pragma once

#include "metrics/define/metrics.h"
#include "metrics/packets/filter.h"
#include "metrics/packets/group_keys.h"
#include "metrics/stacks/visibility.h"

#include <stdatomic.h>

// Filters under which the same queries will be made in turn, as for the columns of `-compare_by`. The first one's scan
// by stack then serves the others too.
typedef struct RkParts RkParts;

RkParts *rk_parts_new(void);
void rk_parts_add(RkParts *parts, const RkFilter *filter); // borrows it
void rk_parts_free(RkParts *parts);

// Leave unnamed fields zero: later ones will default to that.
typedef struct {
    const RkMetric *const *metrics; // all from the RkMetrics that runs the query
    size_t metric_count;
    const RkFilter *filter;  // or NULL
    bool fold_inlined;       // `-inline off`
    bool unspliced_stacks;   // `-async off`
    RkVisibility visibility; // `-skip`, `-object_hide`
    unsigned threads;        // 0 for one on each processor; the values do not depend on it

    // By stack: the value that a grouping's key STACKID has for it. NULL to tell stacks apart as they are shown.
    const uint32_t *stack_keys;

    GArray *damage;            // gains an RkDamageWarning for the packets of ranks that had to be left out; or NULL
    const atomic_bool *cancel; // or NULL. Once it is set, the query fails with G_FILE_ERROR_INTR
    RkParts *parts;            // which `filter` may be one of; or NULL. Its queries must not run at once
} RkQuery;

// A query's values. Row N is function N of the catalog.
typedef struct RkValues RkValues;

// The row of <Total>: every packet that passed the filter, those without a stack too. Its flavors are equal.
#define RK_ROW_TOTAL SIZE_MAX

// Fails on damaged data, or on a faulty pattern.
RkValues *rk_query_functions(const RkMetrics *metrics, const RkQuery *query, GError **error);

// The same for rows of the caller's own, such as source lines, instructions or load objects. A packet is exclusive to
// the row of its innermost frame, and inclusive, once, to the row of every frame of its stack. There are as many rows
// as `row_of` named, and they have no size or address. The query's `fold_inlined` and `visibility` are applied first.
RkValues *rk_query_rows(const RkMetrics *metrics, const RkQuery *query, RkRowOfFrame row_of, void *data,
                        GError **error);

void rk_values_free(RkValues *values);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkValues, rk_values_free)

// `metric` is an index into the query's metrics. NAN stands for undefined.
double rk_values_get(const RkValues *values, size_t row, size_t metric, RkFlavor flavor);

// Whether the function is on the stack of any packet that passed the filter, among the packet types that the query's
// metrics read (all types, if they read none). Its values may still be 0.
bool rk_values_has_packets(const RkValues *values, size_t row);

// Sentences about doubtful input, such as a FNAME pattern that matches no function. Borrowed; ends with NULL.
const char *const *rk_values_warnings(const RkValues *values);

// Row N is the Nth group that has packets, in the order of the keys' values. Both flavors are equal, and metrics of
// other packet types are undefined.
RkValues *rk_query_groups(const RkMetrics *metrics, const RkQuery *query, const RkGrouping *grouping, GError **error);

// Without the total.
size_t rk_values_row_count(const RkValues *values);

// A group's value of a key: for a text or a stack, its number in the catalog. 0 where the key is undefined.
int64_t rk_values_key(const RkValues *values, size_t row, size_t key);
bool rk_values_has_key(const RkValues *values, size_t row, size_t key);

// Whether two groups have the same first keys.
bool rk_values_agree(const RkValues *a, size_t row_a, const RkValues *b, size_t row_b, size_t key_count);
