// What a view yields and a renderer prints: a table of typed cells, with its captions and warnings.
#pragma once

#include "base/idioms.h"
#include "report/render/whole_file.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    RK_CELL_EMPTY, // the column does not apply to this row
    RK_CELL_TEXT,
    RK_CELL_ADDRESS,
    RK_CELL_STACK,
    // The rest hold a number, which is NAN if it is undefined.
    RK_CELL_NUMBER,
    RK_CELL_ID, // a whole number that names something, such as a process
    RK_CELL_COUNT,
    RK_CELL_SECONDS,
    RK_CELL_BYTES,
    RK_CELL_PER_SECOND,
    RK_CELL_BYTES_PER_SECOND,
    RK_CELL_SECONDS_PER_BYTE,
    RK_CELL_BYTE_SECONDS,
    RK_CELL_RATIO,
    RK_CELL_FRACTION, // 0.5 is shown as 50%
    RK_CELL_PERCENT,  // of the total, from 0 to 100
} RkCellKind;

typedef enum { RK_COMPARE_OFF, RK_COMPARE_ON, RK_COMPARE_DELTA, RK_COMPARE_RATIO, RK_COMPARE_MODES } RkCompareMode;

// As `-compare` takes it.
const char *rk_compare_mode_name(RkCompareMode mode);

// What is unknown is "" or 0.
typedef struct {
    const char *function;
    const char *object;
    const char *file;
    uint32_t line;
    bool names_object; // in text, even if the line is known
} RkShownFrame;

typedef struct {
    RkCellKind kind;
    int depth; // of a text in a tree, or of a stack
    union {
        double number;
        uint64_t address;
        const char *text;           // any bytes
        const RkShownFrame *frames; // innermost first
    };
    const char *qualifier;  // tells a text from its equals; or NULL
    RkCompareMode shown_as; // a difference has a sign, and a ratio an x
    bool is_within_noise;
} RkCell;

// How a column is laid out as text. A table has at most one NAME, PROSE or LINES column; the last two stand last.
typedef enum {
    RK_LAYOUT_NUMBER,
    RK_LAYOUT_LABEL,
    RK_LAYOUT_NAME,    // shortened to fit
    RK_LAYOUT_PROSE,   // wrapped to fit
    RK_LAYOUT_LINES,   // prose whose line breaks are kept
    RK_LAYOUT_SECTION, // a line above each run of rows that agree in it
    RK_LAYOUT_STACK,   // lines below the row, under the column's heading if it has one
} RkColumnLayout;

typedef enum { RK_IN_TEXT = 1, RK_IN_CSV = 2, RK_IN_JSON = 4, RK_IN_DATA = 6, RK_IN_ALL = 7 } RkFormats;

typedef struct {
    RkFormats formats;
    RkColumnLayout layout;
    const char *key;     // in CSV and JSON: "e.user"
    const char *heading; // in text: "Excl."; or NULL
    const char *title;   // above the headings of all neighbours that have the same: "User CPU Time"; or NULL
    RkCellKind unit;     // the kind of all its numbers, if they have one
} RkColumn;

// A table owns copies of all its texts.
typedef struct {
    const char *view; // "functions"
    GArray *columns;  // of RkColumn
    GArray *cells;    // of RkCell, row by row
    size_t rows_left_out;
    GPtrArray *captions; // lines for people, above the table
    GPtrArray *warnings;
    RkCompareMode compare_mode;
    GPtrArray *groups;     // the labels of a comparison
    GArray *column_groups; // of size_t
    GStringChunk *texts;
    GPtrArray *stacks; // the frames of its cells
    RkWholeFile *file; // is published in place of the table; or NULL
} RkReport;

RkReport *rk_report_new(const char *view);
void rk_report_free(RkReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkReport, rk_report_free)

void rk_report_add_column(RkReport *report, RkColumn column);
void rk_report_add_columns(RkReport *report, const RkColumn *columns, size_t count);

// One group's column in a comparison. Groups count from 1, and those of one key follow each other: JSON makes them one
// array.
void rk_report_add_group_column(RkReport *report, RkColumn column, size_t group);

// 0 for a column that is of no group.
size_t rk_report_column_group(const RkReport *report, size_t column);

// Cells are added after all columns, from left to right and row by row. A NULL text is an empty cell.
void rk_report_add_cell(RkReport *report, RkCell cell);
void rk_report_add_text(RkReport *report, const char *text);
void rk_report_add_number(RkReport *report, RkCellKind kind, double number);

void rk_report_add_texts(RkReport *report, const char *const *texts, size_t count);
#define RK_REPORT_ADD_TEXTS(report, ...) rk_report_add_texts(report, RK_LIST(const char *, __VA_ARGS__))

size_t rk_report_row_count(const RkReport *report);
const RkColumn *rk_report_column(const RkReport *report, size_t column);
const RkCell *rk_report_cell(const RkReport *report, size_t row, size_t column);

// "text [qualifier]". The caller frees it.
char *rk_cell_text(const RkCell *cell);

// Whether the frame is of the C, C++ or Rust library, or of a system header.
bool rk_frame_is_runtime(const RkShownFrame *frame);

// "function at file:line", or "function in <object>". The caller frees it.
char *rk_frame_text(const RkShownFrame *frame);
