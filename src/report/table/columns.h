// The columns and the order that the settings ask for.
#pragma once

#include "report/base/metric_list.h"
#include "report/session/session.h"

// Valid until the definitions change.
typedef struct {
    GArray *items; // of RkItem
    RkSortKey sort;
    bool hides_zeros; // they are a view's defaults, and text leaves out those whose total is 0
} RkColumns;

RkColumns *rk_columns_new(RkSession *session, GError **error);
void rk_columns_free(RkColumns *columns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkColumns, rk_columns_free)

// Whether the report is for a terminal and nobody has chosen its columns, so that a view may leave some out.
bool rk_columns_are_free(const RkSession *session);

// For rows that have one value of each metric: makes one exclusive item of all that name the same metric.
void rk_columns_drop_flavors(RkColumns *columns);

// The kind of cell that holds a value of the metric.
RkCellKind rk_metric_cell_kind(const RkMetric *metric);
