// Rows of values that are known by an identity, so that the results of several queries can be matched.
#pragma once

#include "metrics/query/query.h"

// A row's identity: numbers that mean the same under any filter, such as a function's or a text's number in the
// catalog, or a key's value. Leave the rest 0.
typedef struct {
    int64_t parts[4];
} RkRowId;

// For a GHashTable.
unsigned rk_row_id_hash(const void *key);
int rk_row_id_equal(const void *a, const void *b);

// Rows are numbered from 0 as they are first added. Each has a layer of values for each query.
typedef struct RkRowSet RkRowSet;

RkRowSet *rk_row_set_new(size_t metric_count);
void rk_row_set_free(RkRowSet *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkRowSet, rk_row_set_free)

// What is added from now on goes into a new layer.
void rk_row_set_begin_layer(RkRowSet *rows);

// The row's values, at [metric * RK_FLAVORS + flavor], for the caller to set before it adds another row. They start as
// 0. An attributed value, like any that has no flavors, goes under RK_EXCLUSIVE. A NULL `id` is the total's.
double *rk_row_set_add(RkRowSet *rows, const RkRowId *id);

// Adds a row with the values that a query gave for its row `row`, which may be RK_ROW_TOTAL.
void rk_row_set_copy(RkRowSet *rows, const RkRowId *id, const RkValues *values, size_t row);

// Without the total.
size_t rk_row_set_count(const RkRowSet *rows);
const RkRowId *rk_row_set_id(const RkRowSet *rows, size_t row); // valid until a row is added
bool rk_row_set_find(const RkRowSet *rows, const RkRowId *id, size_t *row);

// NULL if the row was not added to that layer. `row` may be RK_ROW_TOTAL.
const double *rk_row_set_values(const RkRowSet *rows, size_t layer, size_t row);
