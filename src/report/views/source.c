#include "report/base/error.h"
#include "report/code/source_listing.h"
#include "report/render/shorten.h"
#include "report/render/text.h"
#include "report/views/views.h"

// The lines below a title say more than a template's arguments would.
enum { TITLE_NAME_WIDTH = 72 };

typedef struct {
    RkCodeRows *rows; // first, for rk_fill_code_rows
    RkSession *session;
    RkCodeTarget target;
    const RkCodeFiles *files;

    // The row being shown.
    const RkListedLine *line;
    const char *function;
    const char *section;
    const char *shown_text;
} View;

static bool line_id(void *data, const RkSite *site, const RkFrame *frame, RkRowId *id)
{
    const View *view = data;
    if (rk_frame_has_line(frame))
        *id = (RkRowId){{0, frame->file, frame->line}};
    id->parts[0] = view->target.file ? 0 : frame->function;
    return rk_code_target_holds(&view->target, site, frame);
}

static void name(void *data, G_GNUC_UNUSED const RkRowId *id, RkCell *cell)
{
    const View *view = data;
    cell->text = view->shown_text ? view->shown_text : "";
}

static const RkColumn labels[] = {
    RK_LISTING_LABELS,
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "function"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "file"},
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "text"},
    {RK_IN_ALL, RK_LAYOUT_LABEL, .key = "line", .heading = "Line"},
};

static void label(void *data, const RkRowId *id, RkCell *cells)
{
    const View *view = data;
    const RkListedLine *line = id ? view->line : NULL;
    rk_listing_label(cells, line ? view->section : "",
                     line && line->row != RK_NO_VALUES && rk_code_rows_is_hot(view->rows, id));
    if (!line)
        return;
    cells += RK_LISTING_LABEL_COUNT;
    cells[0] = rk_text_cell(view->function);
    cells[1] = rk_text_cell(rk_catalog_text(view->target.catalog, line->file));
    cells[2] = (RkCell){line->text ? RK_CELL_TEXT : RK_CELL_EMPTY, .text = line->text};
    cells[3] = rk_line_cell(line->line);
}

static char *function_name(const View *view, size_t function)
{
    return function == RK_NO_FUNCTION
               ? NULL
               : rk_catalog_function_name(view->target.catalog, function, view->session->settings.name_style);
}

static char *section_title(const View *view)
{
    const char *path = rk_catalog_text(view->target.catalog, view->line->file);
    const char *found_at = rk_code_files_found_at(view->files, path);
    g_autofree char *harmless = rk_text_harmless(view->function ? view->function : "");
    g_autofree char *name = rk_shorten(harmless, TITLE_NAME_WIDTH);
    GString *title = g_string_new(name);
    if (view->function)
        g_string_append_printf(title, "%s%s", view->line->function == view->target.function ? "" : ", inlined",
                               *path ? ": " : "");
    g_string_append(title, path);
    if (found_at)
        g_string_append_printf(title, " (read from %s)", found_at);
    return g_string_free(title, FALSE);
}

static char *shown_text(const RkListedLine *line)
{
    if (line->text)
        return rk_expand_tabs(line->text);
    return g_strdup(line->line ? "<no source text>" : "<instructions without line numbers>");
}

static void show_lines(View *view, RkMetricTable *table, const GArray *listing)
{
    g_autofree char *function = NULL, *section = NULL;
    for (size_t i = 0; i < listing->len; i++) {
        const RkListedLine *line = view->line = &g_array_index(listing, RkListedLine, i);
        if (i == 0 || line->function != line[-1].function || line->file != line[-1].file) {
            g_free(function);
            g_free(section);
            view->function = function = function_name(view, line->function);
            view->section = section = section_title(view);
        }
        g_autofree char *text = shown_text(line);
        view->shown_text = text;
        if (line->row == RK_NO_VALUES)
            rk_metric_table_show_blank(table, &(RkRowId){0});
        else
            rk_metric_table_show(table, line->row, RK_ROW_TOTAL, 0);
    }
}

static GArray *lines_with_values(const View *view, const RkRowSet *rows)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(RkLineValues));
    for (size_t row = 0; row < rk_row_set_count(rows); row++)
        g_array_append_vals(values, &(RkLineValues){*rk_code_rows_location(view->rows, rk_row_set_id(rows, row)), row},
                            1);
    return values;
}

static bool require_lines(const View *view, const char *name, GError **error)
{
    RK_EACH_OF (frame, rk_catalog_frames, view->target.catalog)
        if (view->target.file || (frame->function == view->target.function && rk_frame_has_line(frame)))
            return true;
    return rk_refuse(error, "%s has no line information: " RK_LINES_ADVICE, name);
}

RkReport *rk_view_source(RkSession *session, const char *const *arguments, GError **error)
{
    static const RkTableSource source = {"source",
                                         .name_heading = "Source",
                                         .fill = rk_fill_code_rows,
                                         .name = name,
                                         .labels = labels,
                                         .label_count = G_N_ELEMENTS(labels),
                                         .leading_labels = RK_LISTING_LABEL_COUNT,
                                         .label = label};
    View view = {.session = session};
    g_autoptr(RkCodeRows) rows = view.rows = rk_code_rows_new(line_id, &view);
    if (!rk_code_rows_watch(rows, session, session->settings.listing.source_threshold, error) ||
        !rk_code_target_find(rk_dataset_catalog(session->dataset), arguments[0], arguments[1], &view.target, error) ||
        !require_lines(&view, arguments[0], error))
        return NULL;
    g_autoptr(RkMetricTable) table = rk_metric_table_new(session, &source, &view, error);
    if (!table)
        return NULL;

    g_autoptr(GArray) values = lines_with_values(&view, rk_metric_table_rows(table));
    if (values->len == 0)
        rk_session_warn(session, "no line of %s has a value in these columns, with this filter", arguments[0]);
    g_autoptr(RkCodeFiles) files = rk_code_files_new(session);
    view.files = files;
    g_autoptr(GArray) listing = rk_source_listing(files, &view.target, values);
    rk_metric_table_show(table, RK_ROW_TOTAL, RK_ROW_TOTAL, 0);
    show_lines(&view, table, listing);
    return rk_listing_finish(table);
}
