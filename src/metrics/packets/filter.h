// The condition that a query's packets must meet.
#pragma once

#include "experiment/dataset/dataset.h"
#include "expr/expand.h"

// A checked condition on packets. It stays valid when definitions are bound again.
typedef struct RkFilter RkFilter;

// `origin` stands for the file's name in errors: "-filters". A blank text keeps every packet. Borrows `dataset`.
// `macros` may be NULL.
RkFilter *rk_filter_new(const RkDataset *dataset, RkMacros *macros, const char *origin, const char *text,
                        GError **error);
void rk_filter_free(RkFilter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkFilter, rk_filter_free)
