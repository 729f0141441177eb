// The inside of RkMetricTable, and how it is laid out as a report. Private to metric_table.c and its layout.
#pragma once

#include "report/base/names.h"
#include "report/table/metric_table.h"

struct RkMetricTable {
    RkSession *session;
    const RkTableSource *source;
    void *view;
    RkColumns *columns;
    GPtrArray *metrics; // as they were queried
    RkMeasures *measures;
    const RkRowSet *rows;
    double *sort_values; // by row
    const RkCatalog *catalog;
    const RkFunction *functions;
    RkNames *names;
    RkCell *labels;                 // of the row being shown
    GArray *item_ends;              // of size_t: the column after each item's last
    GPtrArray *metrics_with_values; // in the rows shown so far; empty unless the columns are free
    RkReport *report;
};

static inline const RkItem *item_at(const RkColumns *columns, size_t i)
{
    return &g_array_index(columns->items, RkItem, i);
}

static inline bool is_name(const RkItem *item)
{
    return item->metric->unit == RK_UNIT_TEXT;
}

static inline RkMeasure measure_of(const RkMetricTable *table, size_t row, const RkItem *item)
{
    unsigned metric = 0;
    g_ptr_array_find(table->metrics, item->metric, &metric);
    return (RkMeasure){row, metric, item->flavor};
}

static inline size_t function_of(const RkMetricTable *table, const RkRowId *id)
{
    return id && table->source->function ? table->source->function(table->view, id) : RK_NO_FUNCTION;
}

RkCell rk_metric_table_name(const RkMetricTable *table, const RkRowId *id);

// Gives the report its captions and columns.
void rk_metric_table_lay_out(const RkMetricTable *table);

// On a terminal, default columns that hold only zeros below <Total> would crowd out the names.
void rk_metric_table_hide_zeros(const RkMetricTable *table);
