#include "report/views/details.h"

#include <math.h>
#include <string.h>

static char *list_every_metric(RkSession *session)
{
    GString *list = g_string_new(NULL);
    RK_EACH_OF (node, rk_metrics_tree, session->metrics) {
        // Snapshots, like the run's own figures, are not of any code.
        if (node->metric && rk_metrics_packet_types(session->metrics, node->metric) & ~(1U << RK_PACKET_SNAPSHOT))
            g_string_append_printf(list, "ei.%s%s:", node->metric->adds_up ? "%" : "", node->metric->name);
    }
    return g_string_free(g_string_append(list, "size:address:name"), FALSE);
}

static RkReport *report_one(RkSession *session, const RkTableSource *source, void *view, const RkRowId *id,
                            GError **error)
{
    g_autoptr(RkMetricTable) table = rk_metric_table_new(session, source, view, error);
    size_t row = RK_ROW_TOTAL;
    if (!table)
        return NULL;
    if (rk_row_set_find(rk_metric_table_rows(table), id, &row))
        rk_metric_table_show(table, row, RK_ROW_TOTAL, 0);
    else
        rk_session_warn(session, "the function is on no stack that is shown, so it has no values");
    return rk_metric_table_finish(table);
}

static bool is_number(const RkColumn *column)
{
    return (column->formats & RK_IN_TEXT) && column->layout == RK_LAYOUT_NUMBER;
}

static bool has_flavor(const RkColumn *column)
{
    return column->key && column->key[0] && strchr("ei", column->key[0]) && column->key[1] &&
           strchr(".%", column->key[1]);
}

// The metric that a column is of.
static const char *metric_of(const RkColumn *column)
{
    return has_flavor(column) ? column->key + 2 : column->key ? column->key : "";
}

// A line of a block: the neighbouring columns of one metric.
typedef struct {
    size_t first, end;
} Line;

static GArray *find_lines(const RkReport *wide, Line *widest)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(Line));
    for (Line line = {0, 0}; line.first < wide->columns->len; line.first = line.end) {
        const RkColumn *first = rk_report_column(wide, line.end++);
        if (!is_number(first))
            continue;
        while (line.end < wide->columns->len && is_number(rk_report_column(wide, line.end)) &&
               g_str_equal(metric_of(first), metric_of(rk_report_column(wide, line.end))))
            line.end++;
        g_array_append_val(lines, line);
        if (line.end - line.first > widest->end - widest->first)
            *widest = line;
    }
    return lines;
}

// Each cell goes under the next of the widest line's columns that is of its flavor and kind.
static void add_line(RkReport *tall, const RkReport *wide, size_t row, Line line, Line widest)
{
    const RkColumn *first = rk_report_column(wide, line.first);
    for (size_t slot = widest.first, next = line.first; slot < widest.end; slot++) {
        const RkColumn *column = next < line.end ? rk_report_column(wide, next) : NULL;
        if (column && (!has_flavor(column) || strncmp(column->key, rk_report_column(wide, slot)->key, 2) == 0))
            rk_report_add_cell(tall, *rk_report_cell(wide, row, next++));
        else
            rk_report_add_text(tall, NULL);
    }
    // In a comparison the title starts with the flavor, which here stands above the columns.
    bool has_prefix = wide->groups->len > 0 && has_flavor(first);
    rk_report_add_text(tall, has_prefix ? strchr(first->title, ' ') + 1 : first->title ? first->title : first->heading);
}

static const RkCell *find_text(const RkReport *wide, size_t row, const char *key)
{
    for (size_t i = 0; i < wide->columns->len; i++) {
        const RkCell *cell = rk_report_cell(wide, row, i);
        if (g_strcmp0(rk_report_column(wide, i)->key, key) == 0 && cell->kind == RK_CELL_TEXT && *cell->text)
            return cell;
    }
    return NULL;
}

static void add_block(RkReport *tall, const RkReport *wide, size_t row, const GArray *lines, Line widest)
{
    static const char *const facts[][2] = {{"file", "Source file"}, {"object", "Load object"}, {"symbol", "Symbol"}};
    const RkCell *name = find_text(wide, row, "name");
    g_autofree char *title = name ? rk_cell_text(name) : g_strdup("");
    RK_EACH (const Line, line, lines) {
        const RkCell *cell = rk_report_cell(wide, row, line->first);
        if (!has_flavor(rk_report_column(wide, line->first)) && cell->kind != RK_CELL_ADDRESS && isnan(cell->number))
            continue;
        rk_report_add_text(tall, title);
        add_line(tall, wide, row, *line, widest);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        const RkCell *fact = find_text(wide, row, facts[i][0]);
        if (!fact || (name && g_str_equal(fact->text, name->text)))
            continue;
        g_autofree char *text = g_strdup_printf("%s: %s", facts[i][1], fact->text);
        rk_report_add_text(tall, title);
        for (size_t slot = widest.first; slot < widest.end; slot++)
            rk_report_add_text(tall, NULL);
        rk_report_add_text(tall, text);
    }
}

static RkReport *as_blocks(const RkReport *wide)
{
    Line widest = {0, 0};
    g_autoptr(GArray) lines = find_lines(wide, &widest);
    RkReport *tall = rk_report_new(wide->view);
    for (size_t i = 0; i < wide->captions->len; i++)
        g_ptr_array_add(tall->captions, g_strdup(wide->captions->pdata[i]));
    tall->rows_left_out = wide->rows_left_out;
    rk_report_add_column(tall, (RkColumn){RK_IN_TEXT, RK_LAYOUT_SECTION, .key = NULL});
    for (size_t slot = widest.first; slot < widest.end; slot++) {
        const RkColumn *column = rk_report_column(wide, slot);
        g_autofree char *flavor =
            wide->groups->len > 0 && has_flavor(column)
                ? g_strconcat(column->key[0] == 'e' ? "Excl." : "Incl.", column->key[1] == '%' ? " %" : "", NULL)
                : NULL;
        rk_report_add_column(tall,
                             (RkColumn){RK_IN_TEXT, RK_LAYOUT_NUMBER, .heading = column->heading, .title = flavor});
    }
    rk_report_add_column(tall, (RkColumn){RK_IN_TEXT, RK_LAYOUT_PROSE, .heading = "Metric"});
    for (size_t row = 0; row < rk_report_row_count(wide); row++)
        add_block(tall, wide, row, lines, widest);
    return tall;
}

RkReport *rk_details_report(RkSession *session, const RkTableSource *source, void *view, const RkRowId *only,
                            GError **error)
{
    g_autoptr(RkColumns) chosen = rk_columns_new(session, error);
    if (!chosen)
        return NULL;
    g_autofree char *list = list_every_metric(session), *key = rk_item_text(&chosen->sort.item);
    g_autofree char *order = g_strconcat(chosen->sort.reversed ? "-" : "", key, NULL);
    RkSettings before = session->settings;
    session->settings.metric_list = list;
    session->settings.sort = before.sort ? before.sort : order;
    g_autoptr(RkReport) wide =
        only ? report_one(session, source, view, only, error) : rk_metric_table_report(session, source, view, error);
    session->settings = before;
    return wide && session->settings.print_mode.format == RK_PRINT_TEXT ? as_blocks(wide) : g_steal_pointer(&wide);
}
