// What -processes has beyond other groupings: when each process started and ended, and which one it came from.
#pragma once

#include "report/table/metric_table.h"

typedef struct RkProcessTree RkProcessTree;

// The experiments must be open.
RkProcessTree *rk_process_tree_new(const RkSession *session);
void rk_process_tree_free(RkProcessTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkProcessTree, rk_process_tree_free)

enum { RK_PROCESS_LABELS = 4 };
extern const RkColumn rk_process_labels[RK_PROCESS_LABELS];

// Sets the cells of those columns. `process` is an EXPID_CMP.
void rk_process_tree_label(const RkProcessTree *tree, int64_t process, RkCell *cells);

// The rows that `rk_metric_table_report` would show, each under its nearest ancestor among them. The second part of a
// row's identity is its process.
RkReport *rk_process_tree_report(const RkProcessTree *tree, RkSession *session, const RkTableSource *source, void *view,
                                 GError **error);
