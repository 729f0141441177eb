#include "report/views/findings.h"

#include "report/compare/measure_cells.h"
#include "report/render/figure.h"
#include "report/render/shorten.h"
#include "report/render/text.h"

#include <math.h>

enum { BRIEF_WIDTH = 44 };

RkReport *rk_findings_new(RkSession *session)
{
    static const RkColumn heads[] = {
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "section"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "metric"},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "name"},
    };
    static const RkColumn tails[] = {
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "unit"},
        {RK_IN_DATA, RK_LAYOUT_NUMBER, "percent", .unit = RK_CELL_PERCENT},
        {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "function"},
        {RK_IN_DATA, RK_LAYOUT_PROSE, .key = "detail"},
    };
    RkReport *report = rk_report_new("summary");
    RkMeasures shape = rk_measures_shape(session->comparison);
    rk_measures_describe(&shape, session, report);
    if (session->settings.print_mode.format == RK_PRINT_TEXT || session->settings.print_mode.format == RK_PRINT_HTML) {
        rk_report_add_column(report, (RkColumn){RK_IN_TEXT, RK_LAYOUT_LABEL, .key = NULL});
        rk_measures_add_columns(&shape, report,
                                (RkColumn){RK_IN_TEXT, RK_LAYOUT_NUMBER, .heading = shape.comparison ? "" : NULL});
        if (!shape.comparison)
            rk_report_add_column(report, (RkColumn){RK_IN_TEXT, RK_LAYOUT_NUMBER, .key = NULL});
        rk_report_add_column(report, (RkColumn){RK_IN_TEXT, RK_LAYOUT_PROSE,
                                                .heading = shape.comparison ? "Largest changes beyond noise" : NULL});
    } else {
        rk_report_add_columns(report, heads, G_N_ELEMENTS(heads));
        rk_measures_add_columns(&shape, report, (RkColumn){RK_IN_DATA, RK_LAYOUT_NUMBER, "value", .heading = ""});
        rk_report_add_columns(report, tails, G_N_ELEMENTS(tails));
    }
    return report;
}

static void add_value(RkReport *report, const RkFinding *finding)
{
    if (finding->measures)
        rk_measures_add_cells(finding->measures, report, finding->measure, finding->value.kind);
    for (size_t i = 0; !finding->measures && i < MAX(report->groups->len, 1); i++)
        rk_report_add_cell(report, finding->value);
}

bool rk_findings_are_for_people(const RkReport *report)
{
    return rk_report_column(report, 0)->formats == RK_IN_TEXT;
}

void rk_findings_add(RkReport *report, const RkFinding *finding)
{
    bool has_percent = finding->value.kind != RK_CELL_EMPTY && !isnan(finding->percent);
    if (rk_findings_are_for_people(report)) {
        if (!finding->title)
            return;
        static const char *const indented[] = {"state", "waiter", "holder", NULL};
        rk_report_add_cell(report,
                           (RkCell){RK_CELL_TEXT, g_strv_contains(indented, finding->section), .text = finding->title});
        add_value(report, finding);
        if (report->compare_mode == RK_COMPARE_OFF)
            rk_report_add_number(report, has_percent ? RK_CELL_FRACTION : RK_CELL_EMPTY, finding->percent / 100);
    } else {
        RK_REPORT_ADD_TEXTS(report, finding->section, finding->metric, finding->name);
        add_value(report, finding);
        rk_report_add_text(report, rk_figure_unit_name(finding->value.kind));
        rk_report_add_number(report, has_percent ? RK_CELL_PERCENT : RK_CELL_EMPTY, finding->percent);
        rk_report_add_text(report, finding->function);
    }
    rk_report_add_text(report, finding->detail);
}

char *rk_findings_figure(RkCellKind kind, double number)
{
    RkFigure figure = rk_figure_readable(&(RkCell){kind, .number = number}, false);
    return g_strchomp(g_strconcat(figure.digits, figure.unit, NULL));
}

char *rk_findings_brief(const char *name)
{
    g_autofree char *harmless = rk_text_harmless(name);
    return rk_shorten(harmless, BRIEF_WIDTH);
}
