// The reports of wake-ups have rows that no other run has, so in a comparison each run or part gets a section.
#pragma once

#include "report/session/session.h"

typedef struct {
    RkSlice slice;
    RkReport *report;
    const char *title; // NULL if it is the only one
} RkSection;

typedef bool (*RkSectionFill)(const RkSection *section, GError **error);

// A report with `columns`, after those of the section, whose rows `fill` adds.
RkReport *rk_sections_report(RkSession *session, const char *view, const RkColumn *columns, size_t column_count,
                             RkSectionFill fill, GError **error);

// Adds the cells that start a row.
void rk_section_begin_row(const RkSection *section);

// The experiments that the section reads, as [`*first`, the result).
size_t rk_section_experiments(const RkSection *section, size_t *first);
