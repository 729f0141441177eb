// Rows that are locations in the code: lines or instructions. Fills a metric table with them, and finds the hot ones.
#pragma once

#include "report/table/metric_table.h"

// A frame that belongs to a row.
typedef struct {
    RkSite site; // without frames if it stands for a hidden object
    RkFrame frame;
    uint32_t depth; // of the frame in its site
} RkCodeLocation;

// False for a frame that is in no row of the view. Its costs are then not shown, rather than charged to its caller.
typedef bool (*RkIdOfFrame)(void *view, const RkSite *site, const RkFrame *frame, RkRowId *id);

typedef struct RkCodeRows RkCodeRows;

RkCodeRows *rk_code_rows_new(RkIdOfFrame id_of, void *view);
void rk_code_rows_free(RkCodeRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkCodeRows, rk_code_rows_free)

// Has filling mark the rows that reach `threshold` percent of the highest value in any of the session's columns.
bool rk_code_rows_watch(RkCodeRows *rows, RkSession *session, double threshold, GError **error);

// Makes one part of each row's identity the value of the metric `address`.
void rk_code_rows_give_addresses(RkCodeRows *rows, size_t part);

// An RkFill for a view whose first member points to its RkCodeRows.
bool rk_fill_code_rows(void *view, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                       GError **error);

// These take the identity of a row that was filled.
const RkCodeLocation *rk_code_rows_location(const RkCodeRows *rows, const RkRowId *id);
bool rk_code_rows_is_hot(const RkCodeRows *rows, const RkRowId *id);

// The columns that every listing starts with, and their cells. `section` is the heading that the row stands under.
// clang-format off
#define RK_LISTING_LABELS \
    {RK_IN_TEXT, RK_LAYOUT_SECTION, .key = "section"}, \
    {RK_IN_TEXT, RK_LAYOUT_LABEL, .key = "mark"}, \
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "hot"}
// clang-format on
enum { RK_LISTING_LABEL_COUNT = 3 };
void rk_listing_label(RkCell *cells, const char *section, bool is_hot);

// Hands over a listing's report, in which long lines are wrapped rather than shortened as names are.
RkReport *rk_listing_finish(RkMetricTable *table);

// Cells that are empty if there is no text, or no line.
RkCell rk_text_cell(const char *text);
RkCell rk_line_cell(uint32_t line);
