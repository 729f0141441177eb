// How measures stand in a report: a column for each group, shown as the comparison's mode says.
#pragma once

#include "report/compare/measures.h"

// Says what is compared and how. Like the rest, it also suits measures of no comparison.
void rk_measures_describe(const RkMeasures *measures, RkSession *session, RkReport *report);

// One column becomes one for each group, under a title made of its heading and title.
void rk_measures_add_columns(const RkMeasures *measures, RkReport *report, RkColumn column);
void rk_measures_add_cells(const RkMeasures *measures, RkReport *report, RkMeasure measure, RkCellKind kind);
void rk_measures_add_percentages(const RkMeasures *measures, RkReport *report, RkMeasure measure, RkMeasure whole);

// The same cell for each group.
void rk_measures_repeat(const RkMeasures *measures, RkReport *report, RkCell cell);

// For CSV and JSON: the margins of the column `key`. Nothing unless there is a comparison.
void rk_measures_add_noise_columns(const RkMeasures *measures, RkReport *report, const char *key, RkCellKind unit);
void rk_measures_add_noise_cells(const RkMeasures *measures, RkReport *report, const RkMeasure *measure);

// The column that says "added" or "removed", if runs are compared. `function` is the row's, or SIZE_MAX.
void rk_measures_add_change_column(const RkMeasures *measures, RkReport *report);
void rk_measures_add_change_cell(const RkMeasures *measures, RkReport *report, size_t row, size_t function);

// Whether rows are ordered by how much the last group differs from the baseline, and not by the baseline.
bool rk_measures_sort_by_change(const RkMeasures *measures);
double rk_measures_sort_value(const RkMeasures *measures, RkMeasure measure);
