#include "report/render/report.h"

#include <string.h>

enum { TEXT_CHUNK_BYTES = 4096 };

static const char *keep(RkReport *report, const char *text)
{
    return text ? g_string_chunk_insert_const(report->texts, text) : NULL;
}

const char *rk_compare_mode_name(RkCompareMode mode)
{
    static const char *const names[RK_COMPARE_MODES] = {"off", "on", "delta", "ratio"};
    return names[mode];
}

RkReport *rk_report_new(const char *view)
{
    RkReport *report = g_new0(RkReport, 1);
    report->columns = g_array_new(FALSE, FALSE, sizeof(RkColumn));
    report->cells = g_array_new(FALSE, FALSE, sizeof(RkCell));
    report->captions = g_ptr_array_new_with_free_func(g_free);
    report->warnings = g_ptr_array_new_with_free_func(g_free);
    report->groups = g_ptr_array_new_with_free_func(g_free);
    report->column_groups = g_array_new(FALSE, FALSE, sizeof(size_t));
    report->texts = g_string_chunk_new(TEXT_CHUNK_BYTES);
    report->stacks = g_ptr_array_new_with_free_func(g_free);
    report->view = keep(report, view);
    return report;
}

void rk_report_free(RkReport *report)
{
    g_array_unref(report->columns);
    g_array_unref(report->cells);
    g_ptr_array_unref(report->captions);
    g_ptr_array_unref(report->warnings);
    g_ptr_array_unref(report->groups);
    g_array_unref(report->column_groups);
    g_string_chunk_free(report->texts);
    g_ptr_array_unref(report->stacks);
    g_clear_pointer(&report->file, rk_whole_file_free);
    g_free(report);
}

void rk_report_add_column(RkReport *report, RkColumn column)
{
    rk_report_add_group_column(report, column, 0);
}

void rk_report_add_group_column(RkReport *report, RkColumn column, size_t group)
{
    g_assert(report->cells->len == 0);
    column.key = keep(report, column.key);
    column.heading = keep(report, column.heading);
    column.title = keep(report, column.title);
    g_array_append_val(report->columns, column);
    g_array_append_val(report->column_groups, group);
}

size_t rk_report_column_group(const RkReport *report, size_t column)
{
    return g_array_index(report->column_groups, size_t, column);
}

void rk_report_add_columns(RkReport *report, const RkColumn *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        rk_report_add_column(report, columns[i]);
}

static const RkShownFrame *keep_frames(RkReport *report, const RkShownFrame *frames, size_t count)
{
    RkShownFrame *kept = g_memdup2(frames, count * sizeof *frames);
    for (size_t i = 0; i < count; i++) {
        kept[i].function = keep(report, frames[i].function);
        kept[i].object = keep(report, frames[i].object);
        kept[i].file = keep(report, frames[i].file);
    }
    g_ptr_array_add(report->stacks, kept);
    return kept;
}

void rk_report_add_cell(RkReport *report, RkCell cell)
{
    if (cell.kind == RK_CELL_STACK)
        cell.frames = keep_frames(report, cell.frames, cell.depth);
    if (cell.kind == RK_CELL_TEXT)
        cell.text = keep(report, cell.text);
    cell.qualifier = keep(report, cell.qualifier);
    g_array_append_val(report->cells, cell);
}

void rk_report_add_text(RkReport *report, const char *text)
{
    rk_report_add_cell(report, (RkCell){.kind = text ? RK_CELL_TEXT : RK_CELL_EMPTY, .text = text});
}

void rk_report_add_texts(RkReport *report, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        rk_report_add_text(report, texts[i]);
}

void rk_report_add_number(RkReport *report, RkCellKind kind, double number)
{
    rk_report_add_cell(report, (RkCell){.kind = kind, .number = number});
}

size_t rk_report_row_count(const RkReport *report)
{
    return report->cells->len / report->columns->len;
}

const RkColumn *rk_report_column(const RkReport *report, size_t column)
{
    return &g_array_index(report->columns, RkColumn, column);
}

const RkCell *rk_report_cell(const RkReport *report, size_t row, size_t column)
{
    return &g_array_index(report->cells, RkCell, row * report->columns->len + column);
}

char *rk_cell_text(const RkCell *cell)
{
    return g_strconcat(cell->text, cell->qualifier ? " [" : NULL, cell->qualifier, "]", NULL);
}

bool rk_frame_is_runtime(const RkShownFrame *frame)
{
    return g_str_has_prefix(frame->file, "/usr/include/") || strstr(frame->file, "/include/c++/") ||
           g_str_has_prefix(frame->file, "/rustc/") ||
           g_str_has_prefix(frame->function + (*frame->function == '<'), "std::sys::") ||
           g_str_has_prefix(frame->object, "libc.so") || g_str_has_prefix(frame->object, "libstdc++.so") ||
           g_str_has_prefix(frame->object, "libc++.so") || strcmp(frame->function, "_start") == 0;
}

char *rk_frame_text(const RkShownFrame *frame)
{
    GString *text = g_string_new(frame->function);
    bool has_line = *frame->file && frame->line > 0;
    if (*frame->object && (frame->names_object || !has_line) && !strstr(frame->function, frame->object))
        g_string_append_printf(text, " in <%s>", frame->object);
    const char *slash = strrchr(frame->file, '/');
    if (has_line)
        g_string_append_printf(text, " at %s:%u", slash ? slash + 1 : frame->file, frame->line);
    return g_string_free(text, FALSE);
}
