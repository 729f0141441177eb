#include "report/render/figure.h"
#include "report/render/render.h"
#include "report/render/text.h"

#include <math.h>
#include <string.h>

static char *text_field(const RkCell *cell, RkColumnLayout layout)
{
    // A spreadsheet would run a text that starts with one of these as a formula.
    const char *guard = cell->text[0] && strchr("=+-@", cell->text[0]) ? "'" : "";
    g_autofree char *whole = rk_cell_text(cell), *text = g_strconcat(guard, whole, NULL);
    if (layout != RK_LAYOUT_LINES)
        return rk_text_harmless(text);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autofree char *raw = *line;
        *line = rk_text_harmless(raw);
    }
    return g_strjoinv("\n", lines);
}

static char *stack_field(const RkCell *cell)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < cell->depth; i++) {
        g_autofree char *frame = rk_frame_text(&cell->frames[i]);
        g_string_append_printf(text, "%s%s", i > 0 ? "; " : "", frame);
    }
    return text_field(&(RkCell){RK_CELL_TEXT, .text = text->str}, RK_LAYOUT_LABEL);
}

static char *field(const RkCell *cell, RkColumnLayout layout)
{
    if (cell->kind == RK_CELL_STACK)
        return stack_field(cell);
    if (cell->kind == RK_CELL_TEXT)
        return text_field(cell, layout);
    if (cell->kind == RK_CELL_EMPTY || cell->kind == RK_CELL_ADDRESS)
        return g_strdup(rk_figure_readable(cell, false).digits);
    return g_strdup(isfinite(cell->number) ? rk_figure_exact(cell->number).digits : "");
}

static void append_field(GString *line, const char *text, bool quotes_all)
{
    if (!quotes_all && !strpbrk(text, ",\"\n")) {
        g_string_append(line, text);
        return;
    }
    g_string_append_c(line, '"');
    for (; *text; text++) {
        if (*text == '"')
            g_string_append_c(line, '"');
        g_string_append_c(line, *text);
    }
    g_string_append_c(line, '"');
}

static char *heading(const RkReport *report, size_t index)
{
    const RkColumn *column = rk_report_column(report, index);
    size_t group = rk_report_column_group(report, index);
    g_autofree char *key =
        group ? g_strdup_printf("%s[%s]", column->key, (char *)report->groups->pdata[group - 1]) : NULL;
    return rk_text_harmless(key ? key : column->key);
}

// Line 0 holds the keys.
static void print_line(const RkReport *report, size_t number, char delimiter, FILE *out)
{
    g_autoptr(GString) line = g_string_new(NULL);
    size_t fields = 0;
    for (size_t i = 0; i < report->columns->len; i++) {
        const RkColumn *column = rk_report_column(report, i);
        if (!(column->formats & RK_IN_CSV))
            continue;
        if (fields++ > 0)
            g_string_append_c(line, delimiter ?: ',');
        g_autofree char *text =
            number == 0 ? heading(report, i) : field(rk_report_cell(report, number - 1, i), column->layout);
        append_field(line, text, delimiter != 0);
    }
    // Readers skip an empty line, which would lose the row.
    fputs(line->len > 0 ? line->str : "\"\"", out);
    fputs(delimiter ? "\n" : "\r\n", out);
}

void rk_render_csv(const RkReport *report, char delimiter, FILE *out)
{
    for (size_t line = 0; line <= rk_report_row_count(report) && rk_render_goes_on(out); line++)
        print_line(report, line, delimiter, out);
}
