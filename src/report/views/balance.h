// What -ranks and -imbalance share.
#pragma once

#include "metrics/imbalance/imbalance.h"
#include "report/table/columns.h"

// The best recorded measure of work, which leaves out polling and spinning where it can; or NULL.
const RkMetric *rk_work_metric(RkMetrics *metrics, RkImbalanceOver kind);

// Makes `items` the columns, and the first of them the order, unless the user has chosen those.
void rk_columns_prefer(RkColumns *columns, const RkSession *session, const RkItem *items, size_t count);

// Opens the experiments, and refuses the report unless they are of a parallel job.
bool rk_session_require_ranks(RkSession *session, const char *command, GError **error);

// Adds lines about the whole run: how the metric varies, and who is slowest.
void rk_balance_add_captions(RkReport *report, const RkMetric *metric, RkVariation whole, RkImbalanceOver kind,
                             const RkCatalog *catalog);
