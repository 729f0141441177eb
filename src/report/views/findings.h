// The rows of -summary. People get a line for each topic, and programs a row for each figure.
#pragma once

#include "report/compare/measures.h"

// Leave what does not apply NULL. A value's kind is then RK_CELL_EMPTY.
typedef struct {
    const char *section; // "state"
    const char *metric;
    const char *name;
    RkCell value;
    double percent; // or NAN
    const char *function;
    const char *title; // for people, as is `detail`
    const char *detail;
    const RkMeasures *measures; // in a comparison, these give the numbers of `value`
    RkMeasure measure;
} RkFinding;

RkReport *rk_findings_new(RkSession *session);

bool rk_findings_are_for_people(const RkReport *report);

// A finding without a title is left out for people, who are told of it in another's detail.
void rk_findings_add(RkReport *report, const RkFinding *finding);

// A number as people read it, with its unit. The caller frees it.
char *rk_findings_figure(RkCellKind kind, double number);

// A function's name, short enough for several to share a line. The caller frees it.
char *rk_findings_brief(const char *name);
