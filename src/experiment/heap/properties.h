// The heap properties that are worked out from the stored columns.
#pragma once

#include "experiment/format/heap_columns.h"

// Some rows. A column that is not needed is NULL.
typedef struct {
    int64_t *columns[RK_HEAP_COLUMNS];
    int64_t raw_start; // of the recording
} RkHeapRows;

typedef struct {
    const char *name;
    unsigned needs; // a bit for each RkHeapColumn
    void (*derive)(const RkHeapRows *heap, uint64_t *restrict values, size_t rows);
    RkHeapColumn limit; // it lies between 0 and this column, where that is not negative; or RK_HEAP_COLUMNS
    bool is_of_fate;    // it is 0 where RK_HEAP_FATE is
} RkHeapProperty;

// NULL if the property is not one of these.
const RkHeapProperty *rk_heap_property_find(const char *name);

// Turns the usage column of one chunk, which lies at `first`, into the usage after each call.
void rk_heap_rows_sum_usage(const RkHeapRows *heap, size_t first, size_t rows);
