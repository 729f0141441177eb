// -lines, -pcs and their summaries: flat tables by source line and by instruction.
#include "experiment/dataset/instruction_starts.h"
#include "report/code/rows.h"
#include "report/code/target.h"
#include "report/views/details.h"
#include "report/views/views.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    RkCodeRows *rows; // first, for rk_fill_code_rows
    const RkCatalog *catalog;
    const RkFunction *slice_functions; // as the run that is being queried has them
    uint64_t *starts;                  // of the sites' instructions
    RkNameStyle name_style;
    GPtrArray *function_names; // each made on first use
    GString *name;             // of the last row that was named
} View;

// The parts of a line's identity, and of an instruction's.
enum { FUNCTION, LINE_FILE, LINE };
enum { OBJECT = 1, ADDRESS };

static const char *function_name(const View *view, size_t function)
{
    void **name = &view->function_names->pdata[function];
    if (!*name)
        *name = rk_catalog_function_name(view->catalog, function, view->name_style);
    return *name;
}

static size_t function_of(G_GNUC_UNUSED void *view, const RkRowId *id)
{
    return id->parts[FUNCTION];
}

static int order(void *view, const RkRowId *a, const RkRowId *b)
{
    int result = strcmp(function_name(view, a->parts[FUNCTION]), function_name(view, b->parts[FUNCTION]));
    for (size_t i = 0; result == 0 && i < G_N_ELEMENTS(a->parts); i++)
        result = RK_COMPARE((uint64_t)a->parts[i], (uint64_t)b->parts[i]);
    return result;
}

static bool fill(void *view, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                 GError **error)
{
    ((View *)view)->slice_functions = rk_catalog_functions(rk_dataset_catalog(slice->dataset), NULL);
    return rk_fill_code_rows(view, slice, metrics, rows, report, error);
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
static bool line_id(void *data, G_GNUC_UNUSED const RkSite *site, const RkFrame *frame, RkRowId *id)
{
    const View *view = data;
    id->parts[FUNCTION] = frame->function;
    if (rk_frame_has_line(frame)) {
        id->parts[LINE_FILE] = frame->file == view->slice_functions[frame->function].file ? 0 : frame->file;
        id->parts[LINE] = frame->line;
    }
    return true;
}

static void name_line(void *data, const RkRowId *id, RkCell *cell)
{
    const View *view = data;
    g_string_assign(view->name, cell->text);
    if (id->parts[LINE])
        append_line(view->name, view, &rk_code_rows_location(view->rows, id)->frame);
    else if (cell->text[0] != '<') // a name that Reckon made up has no lines to miss
        g_string_printf(view->name, "<Function: %s, instructions without line numbers>", cell->text);
    cell->text = view->name->str;
}

static void label_line(void *data, const RkRowId *id, RkCell *cells)
{
    const View *view = data;
    if (id)
        set_line_cells(view, &rk_code_rows_location(view->rows, id)->frame, cells);
}

static const RkColumn line_labels[] = {
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "line_file"},
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "line"},
};

static const RkTableSource lines = {"lines",
                                    "Lines",
                                    .fill = fill,
                                    .order = order,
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
        id->parts[ADDRESS] = rk_site_has_address(site) ? view->starts[site - rk_catalog_sites(view->catalog, NULL)] : 0;
    }
    return true;
}

static void name_instruction(void *data, const RkRowId *id, RkCell *cell)
{
    const View *view = data;
    const RkFunction *function = &rk_catalog_functions(view->catalog, NULL)[id->parts[FUNCTION]];
    uint64_t address = id->parts[ADDRESS];
    if (address == 0)
        return;
    // Under a comparison, the function's address may be that of another build.
    if (function->object != id->parts[OBJECT])
        g_string_printf(view->name, "%s at 0x%08" PRIX64, cell->text, address);
    else if (address < function->address)
        g_string_printf(view->name, "%s - 0x%08" PRIX64, cell->text, function->address - address);
    else
        g_string_printf(view->name, "%s + 0x%08" PRIX64, cell->text, address - function->address);
    const RkFrame *frame = &rk_code_rows_location(view->rows, id)->frame;
    if (rk_frame_has_line(frame))
        append_line(view->name, view, frame);
    cell->text = view->name->str;
}

static void label_instruction(void *data, const RkRowId *id, RkCell *cells)
{
    const View *view = data;
    if (!id || id->parts[ADDRESS] == 0)
        return;
    const RkCodeLocation *location = rk_code_rows_location(view->rows, id);
    set_line_cells(view, &location->frame, cells);
    cells[2] = (RkCell){RK_CELL_ADDRESS, .address = id->parts[ADDRESS]};
    if (location->depth > 0)
        cells[3] = rk_text_cell(function_name(view, location->frame.function));
}

static const RkColumn instruction_labels[] = {
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "line_file"},
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "line"},
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "pc"},
    {RK_IN_JSON, RK_LAYOUT_LABEL, .key = "inlined"},
};

static const RkTableSource instructions = {"pcs",
                                           "Instructions",
                                           .fill = fill,
                                           .order = order,
                                           .function = function_of,
                                           .name = name_instruction,
                                           .labels = instruction_labels,
                                           .label_count = G_N_ELEMENTS(instruction_labels),
                                           .label = label_instruction};

static bool has_any_line(const RkCatalog *catalog)
{
    RK_EACH_OF (frame, rk_catalog_frames, catalog)
        if (rk_frame_has_line(frame))
            return true;
    return RK_COUNT_OF(rk_catalog_frames, catalog) == 0;
}

// `view_name` is that of the command: lines, pcs, lsummary or psummary.
RkReport *rk_view_lines(RkSession *session, const char *view_name, GError **error)
{
    bool is_by_line = view_name[0] == 'l';
    RkTableSource source = is_by_line ? lines : instructions;
    const RkDataset *dataset = rk_session_dataset(session, error);
    if (!dataset)
        return NULL;
    const RkCatalog *catalog = rk_dataset_catalog(dataset);
    g_autoptr(GPtrArray) function_names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(function_names, (int)RK_COUNT_OF(rk_catalog_functions, catalog));
    g_autofree uint64_t *starts = is_by_line ? NULL : rk_instruction_starts(dataset);
    g_autoptr(GString) name = g_string_new(NULL);
    View view = {NULL, catalog, NULL, starts, session->settings.name_style, function_names, name};
    g_autoptr(RkCodeRows) rows = view.rows = rk_code_rows_new(is_by_line ? line_id : instruction_id, &view);
    if (!is_by_line)
        rk_code_rows_give_addresses(rows, ADDRESS);
    else if (!has_any_line(catalog))
        rk_session_warn(session, "no function has line information: " RK_LINES_ADVICE);
    if (g_str_equal(view_name, source.view))
        return rk_metric_table_report(session, &source, &view, error);
    source.view = view_name;
    return rk_details_report(session, &source, &view, NULL, error);
}
