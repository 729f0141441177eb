// -lines and -pcs: flat tables by source line and by instruction.
#include "experiment/instruction_starts.h"
#include "report/code_rows.h"
#include "report/code_target.h"
#include "report/views.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    const RkCatalog *catalog;
    RkCodeRows *rows;
    uint64_t *starts; // of the sites' instructions
    char *inlined;    // the name in the last row's label
    RkNameStyle name_style;
} View;

enum { FUNCTION, LINE_FILE, LINE };
enum { OBJECT = 1, ADDRESS };

static const RkFunction *function_at(const View *view, size_t function)
{
    return &rk_catalog_functions(view->catalog, NULL)[function];
}

static size_t function_of(G_GNUC_UNUSED void *view, const RkRowId *id)
{
    return id->parts[FUNCTION];
}

// `line 12 in "parse.c"`, as gprofng has it.
static void append_line(GString *name, const View *view, const RkFrame *frame)
{
    g_autofree char *file = g_path_get_basename(rk_catalog_text(view->catalog, frame->file));
    g_string_append_printf(name, ", line %u in \"%s\"", frame->line, file);
}

static void set_line_cells(const View *view, const RkFrame *frame, RkCell *cells)
{
    if (!rk_frame_has_line(frame))
        return;
    cells[0] = rk_text_cell(rk_catalog_text(view->catalog, frame->file));
    cells[1] = rk_line_cell(frame->line);
}

// Lines

// A function's own file is left out, so that its lines match those of a build in another folder.
static bool line_id(void *view, G_GNUC_UNUSED const RkSite *site, const RkFrame *frame, RkRowId *id)
{
    id->parts[FUNCTION] = frame->function;
    if (rk_frame_has_line(frame)) {
        id->parts[LINE_FILE] = frame->file == function_at(view, frame->function)->file ? 0 : frame->file;
        id->parts[LINE] = frame->line;
    }
    return true;
}

static bool fill_lines(void *data, RkSession *session, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                       GError **error)
{
    return rk_code_rows_fill(((View *)data)->rows, session, metrics, rows, report, error);
}

static void name_line(void *data, const RkRowId *id, RkCell *cell)
{
    const View *view = data;
    char **name = rk_code_rows_name(view->rows, id);
    if (!*name && id->parts[LINE]) {
        GString *text = g_string_new(cell->text);
        append_line(text, view, &rk_code_rows_place(view->rows, id)->frame);
        *name = g_string_free(text, FALSE);
    } else if (!*name && cell->text[0] != '<') {
        *name = g_strdup_printf("<Function: %s, instructions without line numbers>", cell->text);
    }
    cell->text = *name ? *name : cell->text;
}

static void label_line(void *data, const RkRowId *id, RkCell *cells)
{
    const View *view = data;
    if (id)
        set_line_cells(view, &rk_code_rows_place(view->rows, id)->frame, cells);
}

static const RkColumn line_labels[] = {
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "line_file"},
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "line"},
};

static const RkTableSource lines = {"lines",
                                    "Lines",
                                    .fill = fill_lines,
                                    .function = function_of,
                                    .name = name_line,
                                    .labels = line_labels,
                                    .label_count = G_N_ELEMENTS(line_labels),
                                    .label = label_line};

// Instructions

static bool instruction_id(void *data, const RkSite *site, const RkFrame *frame, RkRowId *id)
{
    const View *view = data;
    id->parts[FUNCTION] = frame->function;
    if (site->frame_count > 0) {
        id->parts[FUNCTION] = rk_catalog_frames(view->catalog, NULL)[site->first_frame].function;
        id->parts[OBJECT] = site->object;
        id->parts[ADDRESS] = view->starts[site - rk_catalog_sites(view->catalog, NULL)];
    }
    return true;
}

static bool fill_instructions(void *data, RkSession *session, const GPtrArray *metrics, RkRowSet *rows,
                              RkReport *report, GError **error)
{
    const View *view = data;
    return rk_code_rows_fill(view->rows, session, metrics, rows, report, error);
}

static void name_instruction(void *data, const RkRowId *id, RkCell *cell)
{
    const View *view = data;
    char **name = rk_code_rows_name(view->rows, id);
    const RkFunction *function = function_at(view, id->parts[FUNCTION]);
    uint64_t address = id->parts[ADDRESS];
    if (!*name && address != 0) {
        GString *text = g_string_new(cell->text);
        // Under a comparison, the function's address may be that of another build.
        if (function->object != id->parts[OBJECT])
            g_string_append_printf(text, " at 0x%08" PRIX64, address);
        else if (address < function->address)
            g_string_append_printf(text, " - 0x%08" PRIX64, function->address - address);
        else
            g_string_append_printf(text, " + 0x%08" PRIX64, address - function->address);
        const RkFrame *frame = &rk_code_rows_place(view->rows, id)->frame;
        if (rk_frame_has_line(frame))
            append_line(text, view, frame);
        *name = g_string_free(text, FALSE);
    }
    cell->text = *name ? *name : cell->text;
}

static void label_instruction(void *data, const RkRowId *id, RkCell *cells)
{
    View *view = data;
    if (!id || id->parts[ADDRESS] == 0)
        return;
    const RkCodePlace *place = rk_code_rows_place(view->rows, id);
    set_line_cells(view, &place->frame, cells);
    cells[2] = (RkCell){RK_CELL_ADDRESS, .address = id->parts[ADDRESS]};
    if (place->depth > 0) {
        g_free(view->inlined);
        view->inlined = rk_demangle(rk_catalog_text(view->catalog, function_at(view, place->frame.function)->symbol),
                                    view->name_style);
        cells[3] = rk_text_cell(view->inlined);
    }
}

static const RkColumn instruction_labels[] = {
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "line_file"},
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "line"},
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "pc"},
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "inlined"},
};

static const RkTableSource instructions = {"pcs",
                                           "Instructions",
                                           .fill = fill_instructions,
                                           .function = function_of,
                                           .name = name_instruction,
                                           .labels = instruction_labels,
                                           .label_count = G_N_ELEMENTS(instruction_labels),
                                           .label = label_instruction};

static bool has_any_line(const RkCatalog *catalog)
{
    size_t count;
    const RkFrame *frames = rk_catalog_frames(catalog, &count);
    for (size_t i = 0; i < count; i++)
        if (rk_frame_has_line(&frames[i]))
            return true;
    return count == 0;
}

static RkReport *report_on(RkSession *session, const RkTableSource *source, GError **error)
{
    const RkDataset *dataset = rk_session_dataset(session, error);
    if (!dataset)
        return NULL;
    bool is_by_line = source->fill == fill_lines;
    g_autofree uint64_t *starts = is_by_line ? NULL : rk_instruction_starts(dataset);
    View view = {rk_dataset_catalog(dataset), .starts = starts, .name_style = session->name_style};
    g_autoptr(RkCodeRows) rows = view.rows = rk_code_rows_new(is_by_line ? line_id : instruction_id, &view);
    if (is_by_line && !has_any_line(view.catalog))
        rk_session_warn(session, "no function has line information: " RK_LINES_ADVICE);
    RkReport *report = rk_metric_table_report(session, source, &view, error);
    g_free(view.inlined);
    return report;
}

RkReport *rk_view_lines(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    return report_on(session, &lines, error);
}

RkReport *rk_view_pcs(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    return report_on(session, &instructions, error);
}
