#include "report/render/figure.h"
#include "report/render/render.h"
#include "report/render/text.h"

#include <json.h>
#include <math.h>
#include <stdlib.h>

enum { SCHEMA_VERSION = 1 };

static json_object *new_text(const char *text)
{
    g_autofree char *valid = rk_text_valid(text);
    return json_object_new_string(valid);
}

static json_object *new_stack(const RkCell *cell)
{
    json_object *frames = json_object_new_array();
    for (int i = 0; i < cell->depth; i++) {
        const RkShownFrame *frame = &cell->frames[i];
        json_object *object = json_object_new_object();
        json_object_object_add(object, "function", new_text(frame->function));
        json_object_object_add(object, "object", new_text(frame->object));
        json_object_object_add(object, "file", new_text(frame->file));
        json_object_object_add(object, "line", frame->line ? json_object_new_int64(frame->line) : NULL);
        json_object_array_add(frames, object);
    }
    return frames;
}

// Of a cell that holds no number.
static json_object *new_value(const RkCell *cell)
{
    if (cell->kind == RK_CELL_STACK)
        return new_stack(cell);
    if (cell->kind == RK_CELL_TEXT)
        return new_text(cell->text);
    return json_object_new_uint64(cell->address);
}

static void add_member(json_object *object, const char *key, json_object *value)
{
    g_autofree char *valid = rk_text_valid(key);
    json_object_object_add(object, valid, value);
}

static json_object *new_units(const RkReport *report)
{
    json_object *units = json_object_new_object();
    for (size_t i = 0; i < report->columns->len; i++) {
        const RkColumn *column = rk_report_column(report, i);
        if ((column->formats & RK_IN_JSON) && rk_figure_unit_name(column->unit))
            add_member(units, column->key, new_text(rk_figure_unit_name(column->unit)));
    }
    return units;
}

static json_object *new_texts(const GPtrArray *texts)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < texts->len; i++)
        json_object_array_add(array, new_text(texts->pdata[i]));
    return array;
}

// Takes over `value`.
static void print_after(const char *before, json_object *value, FILE *out)
{
    fputs(before, out);
    g_autofree char *text = rk_text_harmless_json(
        json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));
    fputs(text, out);
    json_object_put(value);
}

// Each column's key as it is printed.
static GPtrArray *spell_keys(const RkReport *report)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func(free);
    for (size_t i = 0; i < report->columns->len; i++) {
        const RkColumn *column = rk_report_column(report, i);
        char *key = NULL;
        size_t size = 0;
        FILE *memory = column->formats & RK_IN_JSON ? open_memstream(&key, &size) : NULL;
        if (memory) {
            print_after("", new_text(column->key), memory);
            fputs(rk_report_column_group(report, i) > 0 ? ":[" : ":", memory);
            fclose(memory);
        }
        g_ptr_array_add(keys, key);
    }
    return keys;
}

static void print_row(const RkReport *report, size_t row, const GPtrArray *keys, FILE *out)
{
    bool is_first = true, in_array = false;
    fputs(row > 0 ? ",{" : "{", out);
    for (size_t i = 0; i < keys->len; i++) {
        const RkCell *cell = rk_report_cell(report, row, i);
        if (!keys->pdata[i] || cell->kind == RK_CELL_EMPTY)
            continue;
        size_t group = rk_report_column_group(report, i);
        if (!is_first)
            fputs(in_array && group <= 1 ? "]," : ",", out);
        if (group <= 1 || !in_array)
            fputs(keys->pdata[i], out);
        if (cell->kind < RK_CELL_NUMBER)
            print_after("", new_value(cell), out);
        else
            fputs(isfinite(cell->number) ? rk_figure_exact(cell->number).digits : "null", out);
        is_first = false;
        in_array = group > 0;
    }
    fputs(in_array ? "]}" : "}", out);
}

// Rows are printed one at a time, since a tree of them all would take many times the table's memory.
void rk_render_json(const RkReport *report, FILE *out)
{
    print_after("{\"schema\":", json_object_new_int(SCHEMA_VERSION), out);
    print_after(",\"view\":", new_text(report->view), out);
    print_after(",\"units\":", new_units(report), out);
    print_after(",\"warnings\":", new_texts(report->warnings), out);
    if (report->compare_mode != RK_COMPARE_OFF) {
        print_after(",\"compare\":", new_text(rk_compare_mode_name(report->compare_mode)), out);
        print_after(",\"groups\":", new_texts(report->groups), out);
    }
    fputs(",\"rows\":[", out);
    g_autoptr(GPtrArray) keys = spell_keys(report);
    for (size_t row = 0; row < rk_report_row_count(report) && rk_render_goes_on(out); row++)
        print_row(report, row, keys, out);
    fputs("]}\n", out);
}
