// Every recorded metric of a table's rows: what -fsummary, -lsummary and -psummary show.
#pragma once

#include "report/table/metric_table.h"

// Like rk_metric_table_report, whatever columns were chosen. As text, a row is a block with a line for each metric.
// With `only`, that row is the only one.
RkReport *rk_details_report(RkSession *session, const RkTableSource *source, void *view, const RkRowId *only,
                            GError **error);
