#include "report/compare/measure_cells.h"

#include "report/render/shorten.h"

#include <math.h>

enum { WIDEST_HEADING = 20 };

static char *list_groups(const RkComparison *comparison, size_t first, size_t end)
{
    GString *text = g_string_new(NULL);
    for (size_t i = first; i < end; i++) {
        const RkGroup *group = rk_comparison_group(comparison, i);
        g_string_append_printf(text, "%s%s", i == first ? "" : i + 1 < end ? ", " : " and ", group->label);
        if (group->part_count > 1)
            g_string_append_printf(text, " (mean of %zu runs)", group->part_count);
    }
    return g_string_free(text, FALSE);
}

void rk_measures_describe(const RkMeasures *measures, RkSession *session, RkReport *report)
{
    static const char *const forms[] = {
        [RK_COMPARE_ON] = "", [RK_COMPARE_DELTA] = ", as differences", [RK_COMPARE_RATIO] = ", as ratios"};
    const RkComparison *comparison = measures->comparison;
    if (!comparison)
        return;
    report->compare_mode = comparison->mode;
    for (size_t i = 0; i < measures->group_count; i++)
        g_ptr_array_add(report->groups, g_strdup(rk_comparison_group(comparison, i)->label));
    if (!comparison->is_of_runs)
        g_ptr_array_add(report->captions, g_strconcat("Columns by the value of ", session->settings.compare.by, NULL));
    g_autofree char *baseline = list_groups(comparison, 0, 1),
                    *rest = list_groups(comparison, 1, measures->group_count);
    if (measures->group_count > 1)
        g_ptr_array_add(report->captions, g_strdup_printf("%s against %s%s; ~ marks a change within noise", rest,
                                                          baseline, forms[comparison->mode]));
    else
        rk_session_warn(session, "the comparison has only one column: %s", baseline);
}

void rk_measures_add_columns(const RkMeasures *measures, RkReport *report, RkColumn column)
{
    g_autofree char *title = g_strstrip(g_strjoin(" ", column.heading, column.title, NULL));
    for (size_t i = 0; measures->comparison && i < measures->group_count; i++) {
        g_autofree char *heading = rk_shorten(rk_comparison_group(measures->comparison, i)->label, WIDEST_HEADING);
        rk_report_add_group_column(
            report, (RkColumn){column.formats, column.layout, column.key, heading, title, column.unit}, i + 1);
    }
    if (!measures->comparison)
        rk_report_add_column(report, column);
}

static RkCell compared_cell(const RkMeasures *measures, size_t group, RkCellKind kind, double value, double baseline)
{
    RkCompareMode mode = group == 0 ? RK_COMPARE_ON : measures->comparison->mode;
    if (mode == RK_COMPARE_RATIO)
        return (RkCell){RK_CELL_RATIO, .number = baseline == 0 ? NAN : value / baseline, .shown_as = mode};
    return (RkCell){kind, .number = mode == RK_COMPARE_DELTA ? value - baseline : value, .shown_as = mode};
}

void rk_measures_add_cells(const RkMeasures *measures, RkReport *report, RkMeasure measure, RkCellKind kind)
{
    double baseline = rk_measures_value(measures, 0, measure);
    for (size_t i = 0; i < measures->group_count; i++) {
        double value = rk_measures_value(measures, i, measure);
        RkCell cell = compared_cell(measures, i, kind, value, baseline);
        double noise = i > 0 ? rk_measures_noise(measures, i, measure) : 0;
        cell.is_within_noise = noise > 0 && fabs(value - baseline) <= noise;
        rk_report_add_cell(report, cell);
    }
}

static double percentage(const RkMeasures *measures, size_t group, RkMeasure measure, RkMeasure whole)
{
    double value = rk_measures_value(measures, group, measure);
    double total = rk_measures_whole(measures, group, whole);
    return value == total && total != 0 ? 100 : 100 * value / total;
}

void rk_measures_add_percentages(const RkMeasures *measures, RkReport *report, RkMeasure measure, RkMeasure whole)
{
    double baseline = percentage(measures, 0, measure, whole);
    for (size_t i = 0; i < measures->group_count; i++)
        rk_report_add_cell(
            report, compared_cell(measures, i, RK_CELL_PERCENT, percentage(measures, i, measure, whole), baseline));
}

void rk_measures_repeat(const RkMeasures *measures, RkReport *report, RkCell cell)
{
    for (size_t i = 0; i < measures->group_count; i++)
        rk_report_add_cell(report, cell);
}

void rk_measures_add_noise_columns(const RkMeasures *measures, RkReport *report, const char *key, RkCellKind unit)
{
    g_autofree char *noise_key = g_strdup_printf("noise(%s)", key);
    for (size_t i = 0; measures->comparison && i < measures->group_count; i++)
        rk_report_add_group_column(
            report, (RkColumn){i == 0 ? RK_IN_JSON : RK_IN_DATA, RK_LAYOUT_NUMBER, noise_key, .unit = unit}, i + 1);
}

void rk_measures_add_noise_cells(const RkMeasures *measures, RkReport *report, const RkMeasure *measure)
{
    for (size_t i = 0; measures->comparison && i < measures->group_count; i++)
        rk_report_add_number(report, measure ? RK_CELL_NUMBER : RK_CELL_EMPTY,
                             measure && i > 0 ? rk_measures_noise(measures, i, *measure) : NAN);
}

static bool compares_runs(const RkMeasures *measures)
{
    return measures->group_count > 1 && measures->comparison->is_of_runs;
}

void rk_measures_add_change_column(const RkMeasures *measures, RkReport *report)
{
    if (compares_runs(measures))
        rk_report_add_column(report, (RkColumn){RK_IN_ALL, RK_LAYOUT_LABEL, .key = "change"});
}

static bool has_code(const RkMeasures *measures, size_t number, size_t function)
{
    const RkGroup *group = rk_comparison_group(measures->comparison, number);
    for (size_t part = group->first_part; part < group->first_part + group->part_count; part++)
        if (rk_matching_has_code(measures->comparison->matching, function,
                                 g_array_index(measures->comparison->parts, RkPart, part).experiment))
            return true;
    return false;
}

void rk_measures_add_change_cell(const RkMeasures *measures, RkReport *report, size_t row, size_t function)
{
    if (!compares_runs(measures))
        return;
    size_t last = measures->group_count - 1;
    bool before = rk_measures_has_row(measures, 0, row) || has_code(measures, 0, function);
    bool after = rk_measures_has_row(measures, last, row) || has_code(measures, last, function);
    rk_report_add_text(report, before == after || row == RK_ROW_TOTAL ? NULL : after ? "added" : "removed");
}

bool rk_measures_sort_by_change(const RkMeasures *measures)
{
    return measures->group_count > 1 && measures->comparison->mode != RK_COMPARE_ON;
}

double rk_measures_sort_value(const RkMeasures *measures, RkMeasure measure)
{
    double baseline = rk_measures_value(measures, 0, measure);
    if (!rk_measures_sort_by_change(measures))
        return baseline;
    return fabs(rk_measures_value(measures, measures->group_count - 1, measure) - baseline);
}
