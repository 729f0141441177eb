#include "report/code/listing.h"
#include "report/code/rows.h"
#include "report/views/views.h"

#include <string.h>

typedef struct {
    RkCodeRows *rows; // first, for rk_fill_code_rows
    RkCodeTarget target;
    const RkCodeListing *listing;
    bool shows_bytes;

    // The row being shown: an instruction, or the source line above it.
    const RkListedInstruction *instruction;
    const char *source;
    bool is_hot;
} View;

static bool instruction_id(void *data, const RkSite *site, G_GNUC_UNUSED const RkFrame *frame, RkRowId *id)
{
    const View *view = data;
    size_t number = 0;
    bool is_listed = site->frame_count > 0 && rk_code_listing_find(view->listing, site->object, site->address, &number);
    id->parts[0] = number;
    return is_listed;
}

static void name(void *data, G_GNUC_UNUSED const RkRowId *id, RkCell *cell)
{
    const View *view = data;
    cell->text = view->source ? view->source : view->instruction ? view->instruction->text : "";
    cell->depth = !view->source && view->instruction && view->instruction->file;
}

// The last is left out unless `dcc hex` asks for it.
static const RkColumn labels[] = {
    RK_LISTING_LABELS,
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "kind"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "function"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "file"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "line"},
    {RK_IN_ALL, RK_LAYOUT_LABEL, .key = "pc", .heading = "Address"},
    {RK_IN_ALL, RK_LAYOUT_LABEL, .key = "bytes", .heading = "Bytes"},
};

static void label(void *data, const RkRowId *id, RkCell *cells)
{
    const View *view = data;
    const RkListedInstruction *instruction = id ? view->instruction : NULL;
    rk_listing_label(cells, instruction ? instruction->section : "", view->is_hot);
    if (!instruction)
        return;
    cells += RK_LISTING_LABEL_COUNT;
    cells[0] = rk_text_cell(view->source ? "source" : "instruction");
    cells[1] = rk_text_cell(instruction->function);
    cells[2] = rk_text_cell(instruction->file);
    cells[3] = rk_line_cell(instruction->line);
    if (!view->source)
        cells[4] = (RkCell){RK_CELL_ADDRESS, .address = instruction->address};
    if (!view->source && view->shows_bytes)
        cells[5] = rk_text_cell(instruction->bytes);
}

static void show_source_line(View *view, RkMetricTable *table)
{
    const RkListedInstruction *instruction = view->instruction;
    const char *text = instruction->source ? instruction->source : "";
    g_autofree char *file = g_path_get_basename(instruction->file),
                    *expanded = rk_expand_tabs(text + strspn(text, " \t"));
    g_autofree char *source = g_strdup_printf("%s:%u%s%s", file, instruction->line, *text ? ": " : "", expanded);
    view->source = source;
    view->is_hot = false;
    rk_metric_table_show_blank(table, &(RkRowId){0});
    view->source = NULL;
}

static bool starts_line(const RkListedInstruction *instruction, const RkListedInstruction *previous)
{
    return instruction->file && (!previous || instruction->section != previous->section ||
                                 instruction->file != previous->file || instruction->line != previous->line);
}

static void show_instructions(View *view, RkMetricTable *table, bool with_source)
{
    const GArray *instructions = view->listing->instructions;
    for (size_t i = 0, row; i < instructions->len; i++) {
        const RkListedInstruction *previous = view->instruction;
        view->instruction = &g_array_index(instructions, RkListedInstruction, i);
        if (with_source && starts_line(view->instruction, previous))
            show_source_line(view, table);
        RkRowId id = {{(int64_t)i}};
        bool has_values = rk_row_set_find(rk_metric_table_rows(table), &id, &row);
        view->is_hot = has_values && rk_code_rows_is_hot(view->rows, &id);
        if (has_values)
            rk_metric_table_show(table, row, RK_ROW_TOTAL, 0);
        else
            rk_metric_table_show_blank(table, &id);
    }
}

RkReport *rk_view_disassembly(RkSession *session, const char *const *arguments, GError **error)
{
    View view = {.shows_bytes = session->settings.listing.shows_bytes};
    g_autoptr(RkCodeRows) rows = view.rows = rk_code_rows_new(instruction_id, &view);
    if (!rk_code_rows_watch(rows, session, session->settings.listing.disassembly_threshold, error) ||
        !rk_code_target_find(rk_dataset_catalog(session->dataset), arguments[0], arguments[1], &view.target, error))
        return NULL;
    g_autoptr(RkCodeFiles) files = rk_code_files_new(session);
    g_autoptr(RkCodeListing) listing = rk_code_listing_new(session, files, &view.target, error);
    view.listing = listing;

    RkTableSource source = {"disasm",
                            .name_heading = "Instruction",
                            .fill = rk_fill_code_rows,
                            .name = name,
                            .labels = labels,
                            .label_count = G_N_ELEMENTS(labels) - !view.shows_bytes,
                            .leading_labels = RK_LISTING_LABEL_COUNT,
                            .label = label};
    g_autoptr(RkMetricTable) table = listing ? rk_metric_table_new(session, &source, &view, error) : NULL;
    if (!table)
        return NULL;
    rk_metric_table_show(table, RK_ROW_TOTAL, RK_ROW_TOTAL, 0);
    show_instructions(&view, table, !session->settings.listing.hides_source);
    return rk_listing_finish(table);
}
