// A catalog's stacks as stacks of source lines or of instructions, for STACKL and STACKI. Private to src/metrics.
#pragma once

#include "experiment/dataset/dataset.h"
#include "metrics/packets/lookup_tables.h"

// Fills a table whose members are not functions, as `rk_lookup_table_fill` does.
uint32_t *rk_lookup_table_fill_locations(const RkLookupTable *table, const RkDataset *dataset, bool fold_inlined,
                                         GPtrArray *warnings, GError **error);
