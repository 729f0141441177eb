#include "report/views/distribution.h"

#include "report/compare/measure_cells.h"
#include "report/session/index_objects.h"

enum { COUNT, BYTES, LARGEST, TIME };

static const RkClassScale sizes = {RK_CELL_BYTES, 16, 4, .bound_count = 14};
static const RkClassScale durations = {RK_CELL_SECONDS, 1000, 10, .bound_count = 9};

RkReport *rk_distribution_report_new(RkSession *session, const char *view, const char *subject,
                                     const char *time_heading)
{
    static const RkColumn heads[] = {
        {RK_IN_TEXT, RK_LAYOUT_SECTION, .key = "title"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "section"},
        {RK_IN_ALL, RK_LAYOUT_LABEL, .key = "name"},
        {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "up_to"},
    };
    RkFormats minor = session->comparison ? RK_IN_DATA : RK_IN_ALL;
    const RkColumn figures[] = {
        {RK_IN_ALL, RK_LAYOUT_NUMBER, "count", "Count", NULL, RK_CELL_COUNT},
        {minor, RK_LAYOUT_NUMBER, "%count", "%", NULL, RK_CELL_PERCENT},
        {RK_IN_ALL, RK_LAYOUT_NUMBER, "bytes", "Bytes", NULL, RK_CELL_BYTES},
        {minor, RK_LAYOUT_NUMBER, "largest", .heading = "Largest"},
        {time_heading ? RK_IN_ALL : RK_IN_DATA, RK_LAYOUT_NUMBER, "time", time_heading ? time_heading : "", NULL,
         RK_CELL_SECONDS},
    };
    RkReport *report = rk_report_new(view);
    RkMeasures shape = rk_measures_shape(session->comparison);
    g_ptr_array_add(report->captions, g_strdup(subject));
    rk_measures_describe(&shape, session, report);
    rk_report_add_columns(report, heads, G_N_ELEMENTS(heads));
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        rk_measures_add_columns(&shape, report, figures[i]);
    rk_report_add_column(report, (RkColumn){RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "pid"});
    return report;
}

static void add_heads(RkReport *report, const char *title, const char *section, const char *name)
{
    RK_REPORT_ADD_TEXTS(report, title, section);
    rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, .depth = 1, .text = name});
}

static void add_row(RkReport *report, const RkDistribution *distribution, const RkClassScale *scale,
                    const RkMeasures *measures, size_t row)
{
    int64_t class = row == RK_ROW_TOTAL ? scale->bound_count : rk_row_set_id(measures->rows, row)->parts[0];
    g_autofree char *name = row == RK_ROW_TOTAL ? g_strdup("<Total>") : rk_class_name(scale, class);
    add_heads(report, distribution->title, distribution->name, name);
    rk_report_add_number(report, class < scale->bound_count ? scale->kind : RK_CELL_EMPTY,
                         (double)rk_class_bound(scale, class) / (scale == &durations ? 1e9 : 1));
    RkMeasure count = {row, COUNT, RK_EXCLUSIVE};
    rk_measures_add_cells(measures, report, count, RK_CELL_COUNT);
    rk_measures_add_percentages(measures, report, count, (RkMeasure){RK_ROW_TOTAL, COUNT, RK_EXCLUSIVE});
    rk_measures_add_cells(measures, report, (RkMeasure){row, BYTES, RK_EXCLUSIVE}, RK_CELL_BYTES);
    rk_measures_add_cells(measures, report, (RkMeasure){row, LARGEST, RK_EXCLUSIVE}, scale->kind);
    if (distribution->time)
        rk_measures_add_cells(measures, report, (RkMeasure){row, TIME, RK_EXCLUSIVE}, RK_CELL_SECONDS);
    else
        rk_measures_repeat(measures, report, (RkCell){.kind = RK_CELL_EMPTY});
    rk_report_add_text(report, NULL);
}

static bool fill(void *grouping, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                 GError **error)
{
    g_autoptr(RkValues) values = rk_slice_query_groups(slice, metrics, grouping, report, error);
    if (!values)
        return false;
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t row = 0; row < rk_values_row_count(values); row++)
        if (rk_values_has_key(values, row, 0))
            rk_row_set_copy(rows, &(RkRowId){{rk_values_key(values, row, 0)}}, values, row);
    return true;
}

bool rk_distribution_add(RkReport *report, RkSession *session, const RkDistribution *distribution, GError **error)
{
    const char *const amounts[] = {[COUNT] = distribution->count,
                                   [BYTES] = distribution->bytes,
                                   [LARGEST] = distribution->measure,
                                   [TIME] = distribution->time};
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(amounts) && amounts[i]; i++) {
        g_autofree char *text = g_strdup_printf("%s = %s(%s: %s)", distribution->name, i == LARGEST ? "max" : "sum",
                                                rk_schema_packet(distribution->type)->name, amounts[i]);
        if (!rk_add_private_metric(metrics, session->metrics, text, error))
            return false;
    }
    const RkClassScale *scale = rk_schema_find(distribution->measure)->kind == RK_VALUE_BYTES ? &sizes : &durations;
    g_autofree char *key = rk_class_expression(scale, distribution->measure);
    RkGrouping grouping = {distribution->type, {key}, distribution->where};
    g_autoptr(RkMeasures) measures =
        rk_measures_new(session, session->comparison, metrics, fill, &grouping, report, error);
    if (!measures)
        return false;
    add_row(report, distribution, scale, measures, RK_ROW_TOTAL);
    size_t row = 0;
    for (int class = 0; class <= scale->bound_count; class ++)
        if (rk_row_set_find(measures->rows, &(RkRowId){{class}}, &row))
            add_row(report, distribution, scale, measures, row);
    return true;
}

void rk_distribution_add_bytes(RkReport *report, const RkMoment *moment, const RkMeasures *measures)
{
    RkCell empty = {.kind = RK_CELL_EMPTY};
    add_heads(report, moment->title, moment->section, moment->name);
    rk_report_add_cell(report, empty);
    rk_measures_repeat(measures, report, empty);
    rk_measures_repeat(measures, report, empty);
    rk_measures_add_cells(measures, report, (RkMeasure){RK_ROW_TOTAL, 0, RK_EXCLUSIVE}, RK_CELL_BYTES);
    rk_measures_repeat(measures, report, empty);
    rk_measures_repeat(measures, report, empty);
    rk_report_add_cell(report, empty);
}

void rk_distribution_add_moment(RkReport *report, const RkMoment *moment)
{
    add_heads(report, moment->title, moment->section, moment->name);
    RK_REPORT_ADD_TEXTS(report, NULL, NULL, NULL);
    rk_report_add_number(report, RK_CELL_BYTES, moment->bytes);
    rk_report_add_text(report, NULL);
    rk_report_add_number(report, RK_CELL_SECONDS, moment->seconds);
    rk_report_add_number(report, RK_CELL_ID, (double)moment->pid);
}
