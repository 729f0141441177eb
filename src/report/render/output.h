// Reports wait here until every command has run, so that a mistake in a later one leaves no half of an answer.
#pragma once

#include "report/render/report.h"

typedef enum { RK_PRINT_TEXT, RK_PRINT_CSV, RK_PRINT_JSON, RK_PRINT_HTML, RK_PRINT_DELIMITED } RkPrintFormat;

typedef struct {
    RkPrintFormat format;
    char delimiter;
} RkPrintMode;

typedef struct RkOutput RkOutput;

RkOutput *rk_output_new(void);
void rk_output_free(RkOutput *output);

// Takes over the report.
void rk_output_add(RkOutput *output, RkReport *report, RkPrintMode mode);

// Copies the text, which is printed as it is.
void rk_output_add_text(RkOutput *output, const char *text);

// What is added from now on goes to this file, which is taken over; for NULL, to stdout.
void rk_output_redirect(RkOutput *output, RkWholeFile *file);

// A report could not be made, and the work goes on. A file that gets no other then stays as it was.
void rk_output_note_missing_report(RkOutput *output);

// Prints the reports, and then each of their warnings once on stderr. Fails if anything was lost, unless that is
// because its reader has gone.
bool rk_output_print(RkOutput *output, GError **error);

// After the last printing: makes the current file even if it got nothing.
bool rk_output_close(RkOutput *output, GError **error);

void rk_output_discard(RkOutput *output);

// The next report on stdout needs no empty line before it.
void rk_output_start_afresh(RkOutput *output);

bool rk_output_has_reader(const RkOutput *output);

// 0 unless what is added now will go to a terminal.
int rk_output_width(const RkOutput *output);
