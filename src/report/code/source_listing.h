// Annotated source: lays out the text of a function or a file around the lines that have values.
// It runs no query, so one query by line can serve the listings of many functions.
#pragma once

#include "report/code/files.h"
#include "report/code/rows.h"
#include "report/code/target.h"

#define RK_NO_VALUES SIZE_MAX

// A line that has values.
typedef struct {
    RkCodeLocation location; // any frame at that line
    size_t row;              // the caller's number for the values
} RkLineValues;

typedef struct {
    size_t function; // the target, or one inlined in it; RK_NO_FUNCTION in the listing of a file
    RkText file;     // 0, as is the line, for code without line numbers
    uint32_t line;
    const char *text; // as in the file, without its end; NULL if it could not be read. It belongs to the RkCodeFiles
    size_t row;       // or RK_NO_VALUES
} RkListedLine;

// Of RkListedLine: the whole file; or the whole function, and then the lines with values of each function that is
// inlined in it. `values` (of RkLineValues) has each line once for each function, or for a file just once. Sorts it.
GArray *rk_source_listing(RkCodeFiles *files, const RkCodeTarget *target, GArray *values);
