// The plain table of `-printmode html`.
#include "report/render/figure.h"
#include "report/render/render.h"
#include "report/render/text.h"

static void put_text(const char *text, FILE *out)
{
    g_autofree char *harmless = rk_text_harmless(text);
    g_autofree char *escaped = g_markup_escape_text(harmless, -1);
    fputs(escaped, out);
}

static void put_cell(const RkCell *cell, FILE *out)
{
    if (cell->kind == RK_CELL_TEXT) {
        fprintf(out, "<td style=\"white-space:pre-wrap\">%*s", 2 * cell->depth, "");
        g_autofree char *text = rk_cell_text(cell);
        put_text(text, out);
    } else if (cell->kind == RK_CELL_STACK) {
        fputs("<td>", out);
        for (int i = 0; i < cell->depth; i++) {
            g_autofree char *frame = rk_frame_text(&cell->frames[i]);
            fputs(i > 0 ? "<br>" : "", out);
            put_text(frame, out);
        }
    } else {
        RkFigure figure = rk_figure_readable(cell, false);
        fprintf(out, "<td style=\"text-align:right\">%s%s", figure.digits, figure.unit);
    }
    fputs("</td>", out);
}

static void put_heading(const RkColumn *column, FILE *out)
{
    fputs("<th>", out);
    if (column->title) {
        put_text(column->title, out);
        fputs("<br>", out);
    }
    put_text(column->heading ? column->heading : "", out);
    fputs("</th>", out);
}

void rk_render_html(const RkReport *report, FILE *out)
{
    fputs("<table>\n<caption>", out);
    for (size_t i = 0; i < report->captions->len; i++) {
        fputs(i > 0 ? "<br>" : "", out);
        put_text(report->captions->pdata[i], out);
    }
    fputs("</caption>\n", out);
    for (size_t line = 0; line <= rk_report_row_count(report) && rk_render_goes_on(out); line++) {
        fputs("<tr>", out);
        for (size_t i = 0; i < report->columns->len; i++) {
            if (!(rk_report_column(report, i)->formats & RK_IN_TEXT))
                continue;
            if (line == 0)
                put_heading(rk_report_column(report, i), out);
            else
                put_cell(rk_report_cell(report, line - 1, i), out);
        }
        fputs("</tr>\n", out);
    }
    fputs("</table>\n", out);
}
