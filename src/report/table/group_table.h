// The RkTableSource of the heap and I/O reports: a row for each call stack or file, with metrics of one packet type.
#pragma once

#include "report/session/session.h"

enum { RK_MAX_TABLE_METRICS = 12 };

// The first key, which names the rows, is a stack or a text. Up to three others are numbers.
typedef struct {
    const char *view;
    const char *subject; // starts the caption: "Leaks by call stack"
    RkGrouping grouping;
    struct {
        const char *key; // NULL for no column
        const char *heading;
    } labels[RK_MAX_KEYS];                     // of the keys after the first
    const char *metrics[RK_MAX_TABLE_METRICS]; // the default columns, for rk_metrics_private; the first orders the rows
} RkGroupTable;

RkReport *rk_group_table(RkSession *session, const RkGroupTable *table, GError **error);
