// A table of the chosen metrics. A view supplies rows and their names, and gets the columns, percentages, order, limit,
// <Total> and comparison. views/functions.c is the simplest example.
#pragma once

#include "report/compare/measures.h"
#include "report/table/columns.h"

typedef enum {
    RK_TABLE_FLAVORED,   // exclusive and inclusive columns, as listed
    RK_TABLE_EXCLUSIVE,  // one column for each metric: "e.user"
    RK_TABLE_ATTRIBUTED, // one column for each metric: "a.user"
    RK_TABLE_DATA,       // one column for each metric: "d.page_faults"
    RK_TABLE_PLAIN,      // one column for each metric, whose key is its name: "heapleakbytes", "%heapleakbytes"
} RkTableFlavors;

#define RK_NO_FUNCTION SIZE_MAX

// Each callback gets the `view` that the table was made with. Leave unnamed fields zero.
typedef struct {
    const char *view;    // "functions"
    const char *subject; // starts the caption "Functions sorted by ..."; NULL for no caption
    RkTableFlavors flavors;
    const char *name_heading; // instead of "Name"

    RkFill fill;

    // Optional: the function that a row is or lies in, or RK_NO_FUNCTION. JSON then has `symbol`, `object` and `file`.
    size_t (*function)(void *view, const RkRowId *id);

    // Optional: changes the row's name, which comes as that of its function. Its texts must last as long as the table;
    // with `order`, only until the next call. Sorting calls it often, unless there is `order`.
    void (*name)(void *view, const RkRowId *id, RkCell *name);

    // Optional: compares rows in place of their names.
    int (*order)(void *view, const RkRowId *a, const RkRowId *b);

    // Optional: makes the columns and the order, in place of rk_columns_new.
    RkColumns *(*columns)(void *view, RkSession *session, GError **error);

    // Optional: changes the columns and the order that the settings ask for.
    void (*adjust_columns)(void *view, RkSession *session, RkColumns *columns);

    // Optional: in place of rk_session_row_limit.
    size_t (*row_limit)(const RkSession *session);

    // Optional: further columns. They stand before the name, except for the first `leading_labels`, which start the
    // row, and stacks, which end it. `label` sets the cells, which come empty; `id` is NULL for the total.
    const RkColumn *labels;
    size_t label_count;
    size_t leading_labels;
    void (*label)(void *view, const RkRowId *id, RkCell *cells);
} RkTableSource;

// The whole report of a flat table: <Total>, then the rows in order, up to the limit.
RkReport *rk_metric_table_report(RkSession *session, const RkTableSource *source, void *view, GError **error);

// Trees, panels and listings choose and order their rows themselves, with what follows.
typedef struct RkMetricTable RkMetricTable;

// Runs the queries, and starts a report that has columns but no rows. Borrows its arguments.
RkMetricTable *rk_metric_table_new(RkSession *session, const RkTableSource *source, void *view, GError **error);
void rk_metric_table_free(RkMetricTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkMetricTable, rk_metric_table_free)

const RkRowSet *rk_metric_table_rows(const RkMetricTable *table);

// Puts `rows` (of size_t) in the order of -sort.
void rk_metric_table_sort(const RkMetricTable *table, GArray *rows);

// The row's part of `whole` (another row, or RK_ROW_TOTAL), from 0 to 1: the largest in any column that adds up. For
// pruning, and for marking what is hot. NAN if no column adds up.
double rk_metric_table_share(const RkMetricTable *table, size_t row, size_t whole);

// Appends a row, or RK_ROW_TOTAL, to the report. Its percentages are of `whole`, and its name is indented by `depth`.
void rk_metric_table_show(RkMetricTable *table, size_t row, size_t whole, int depth);

// Appends a row that has no values, such as a line of source without code. `id` need not have been added.
void rk_metric_table_show_blank(RkMetricTable *table, const RkRowId *id);

// Hands over the report.
RkReport *rk_metric_table_finish(RkMetricTable *table);

// The cells `symbol`, `object` and `file` of a function, or of RK_NO_FUNCTION.
void rk_report_add_identity(RkReport *report, const RkCatalog *catalog, size_t number);
