// Reports wait here until every command has run, so that a mistake in a later one leaves no half of an answer.
#pragma once

#include "report/report.h"

typedef enum { RK_PRINT_TEXT, RK_PRINT_CSV, RK_PRINT_JSON, RK_PRINT_DELIMITED } RkPrintFormat;

typedef struct {
    RkPrintFormat format;
    char delimiter;
} RkPrintMode;

typedef struct RkOutput RkOutput;

RkOutput *rk_output_new(void);
void rk_output_free(RkOutput *output);

// Takes over the report.
void rk_output_add(RkOutput *output, RkReport *report, RkPrintMode mode);

// Prints the reports on stdout, and then each of their warnings once on stderr.
bool rk_output_print(RkOutput *output, GError **error);

// Fails if anything written to stdout was lost, unless that is because its reader has gone.
bool rk_output_flush(GError **error);

// 0 unless stdout is a terminal.
int rk_terminal_width(void);
