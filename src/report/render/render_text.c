#include "report/render/figure.h"
#include "report/render/render.h"
#include "report/render/shorten.h"
#include "report/render/terminal.h"
#include "report/render/text.h"

#include <string.h>

enum {
    GAP = 2,
    INDENT = 2,
    NARROWEST = 22, // of a column of names or prose, before other columns move to a panel below
    UNLIMITED = G_MAXINT / 2,
};

// A column that is shown, with its measures.
typedef struct {
    size_t index;
    const RkColumn *column;
    int width;
    int unit_width;
    bool is_narrowed;
} Slot;

// Columns that are printed side by side. A table too wide for the terminal has several, one below the other.
typedef struct {
    const RkReport *report;
    int width;
    GArray *slots;
    GHashTable *shortened; // how often each shortened name has been shown
    GString *line;
    FILE *out;
    RkColour colour; // of the line
} Panel;

static Slot *slot_at(const GArray *slots, size_t i)
{
    return &g_array_index(slots, Slot, i);
}

static bool is_elastic(const Slot *slot)
{
    return slot->column->layout != RK_LAYOUT_NUMBER && slot->column->layout != RK_LAYOUT_LABEL;
}

static bool on_terminal(const Panel *panel)
{
    return panel->width != UNLIMITED;
}

static GPtrArray *wrapped(const char *text, bool keeps_breaks, int width)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) parts = g_strsplit(text, "\n", keeps_breaks ? -1 : 1);
    for (char **part = parts; *part; part++) {
        g_autofree char *harmless = rk_text_harmless(*part);
        rk_text_wrap(harmless, width, lines);
    }
    return lines;
}

static char *qualifier_of(const RkCell *cell)
{
    g_autofree char *text = cell->qualifier ? g_strdup_printf(" [%s]", cell->qualifier) : NULL;
    return rk_text_harmless(text ? text : "");
}

static char *whole_text(const RkCell *cell)
{
    if (!cell->qualifier && cell->depth == 0)
        return rk_text_harmless(cell->text);
    g_autofree char *text = rk_text_harmless(cell->text), *qualifier = qualifier_of(cell);
    return g_strdup_printf("%*s%s%s", cell->depth * INDENT, "", text, qualifier);
}

// Measuring

static Slot measure_column(const Panel *panel, size_t index)
{
    Slot slot = {.index = index, .column = rk_report_column(panel->report, index)};
    for (size_t row = 0, count = rk_report_row_count(panel->report); row < count; row++) {
        const RkCell *cell = rk_report_cell(panel->report, row, index);
        if (cell->kind == RK_CELL_TEXT) {
            g_autofree char *text = whole_text(cell);
            slot.width = MAX(slot.width, rk_text_width(text));
        } else {
            RkFigure figure = rk_figure_readable(cell, on_terminal(panel));
            slot.width = MAX(slot.width, (int)strlen(figure.digits));
            slot.unit_width = MAX(slot.unit_width, (int)strlen(figure.unit));
        }
    }
    slot.width = MAX(slot.width + slot.unit_width, slot.column->heading ? rk_text_width(slot.column->heading) : 0);
    return slot;
}

// The end of the run of slots that share the title of slot `first`.
static size_t group_end(const GArray *slots, size_t first)
{
    const char *title = slot_at(slots, first)->column->title;
    size_t end = first + 1;
    while (title && end < slots->len && g_strcmp0(slot_at(slots, end)->column->title, title) == 0)
        end++;
    return end;
}

// With a gap after each slot.
static int span(const GArray *slots, size_t first, size_t end)
{
    int width = 0;
    for (size_t i = first; i < end; i++)
        width += slot_at(slots, i)->width + GAP;
    return width;
}

static void widen_for_titles(GArray *slots)
{
    for (size_t first = 0; first < slots->len; first = group_end(slots, first)) {
        const char *title = slot_at(slots, first)->column->title;
        g_autofree char *harmless = rk_text_harmless(title ? title : "");
        g_auto(GStrv) words = g_strsplit(harmless, " ", -1);
        for (char **word = words; *word; word++) {
            int missing = MIN(rk_text_width(*word), NARROWEST) + GAP - span(slots, first, group_end(slots, first));
            slot_at(slots, first)->width += MAX(missing, 0);
        }
    }
}

static GArray *measure_columns(const Panel *panel)
{
    GArray *slots = g_array_new(FALSE, FALSE, sizeof(Slot));
    for (size_t i = 0; i < panel->report->columns->len; i++) {
        const RkColumn *column = rk_report_column(panel->report, i);
        if ((column->formats & RK_IN_TEXT) && column->layout != RK_LAYOUT_SECTION &&
            column->layout != RK_LAYOUT_STACK) {
            Slot slot = measure_column(panel, i);
            if (slot.width > 0 || column->layout != RK_LAYOUT_LABEL)
                g_array_append_val(slots, slot);
        }
    }
    widen_for_titles(slots);
    return slots;
}

// Fills the panel with all texts, and the numbers that fit from `first` on. Returns where the next panel starts.
static size_t choose_slots(Panel *panel, const GArray *all, size_t first)
{
    int room = panel->width + GAP;
    for (size_t i = 0; i < all->len; i++) {
        const Slot *slot = slot_at(all, i);
        if (slot->column->layout != RK_LAYOUT_NUMBER)
            room -= (is_elastic(slot) ? MIN(slot->width, MAX(NARROWEST, panel->width / 4)) : slot->width) + GAP;
    }
    size_t end = first;
    for (bool any = false; end < all->len; end++) {
        if (slot_at(all, end)->column->layout != RK_LAYOUT_NUMBER)
            continue;
        // A metric's columns stay together, unless they are too wide even alone.
        bool starts_group = end == first || group_end(all, end - 1) == end;
        if (any && span(all, end, starts_group ? group_end(all, end) : end + 1) > room)
            break;
        room -= span(all, end, end + 1);
        any = true;
    }
    g_array_set_size(panel->slots, 0);
    for (size_t i = 0; i < all->len; i++)
        if (slot_at(all, i)->column->layout != RK_LAYOUT_NUMBER || (i >= first && i < end))
            g_array_append_vals(panel->slots, slot_at(all, i), 1);
    return end;
}

static void narrow_to_fit(Panel *panel)
{
    int excess = span(panel->slots, 0, panel->slots->len) - GAP - panel->width;
    for (size_t i = 0; excess > 0 && i < panel->slots->len; i++) {
        Slot *slot = slot_at(panel->slots, i);
        slot->is_narrowed = is_elastic(slot);
        if (is_elastic(slot))
            slot->width = MAX(slot->width - excess, MIN(slot->width, NARROWEST / 2));
    }
}

// Printing

static void put_blanks(Panel *panel, int count)
{
    size_t start = panel->line->len;
    if (count > 0)
        memset(g_string_set_size(panel->line, start + count)->str + start, ' ', count);
}

static void put_aligned(Panel *panel, const char *text, int width, bool to_the_right)
{
    int padding = width - rk_text_width(text);
    put_blanks(panel, to_the_right ? padding : 0);
    g_string_append(panel->line, text);
    put_blanks(panel, to_the_right ? 0 : padding);
}

static void put(Panel *panel, const char *text, int width, bool to_the_right)
{
    put_aligned(panel, text, width, to_the_right);
    put_blanks(panel, GAP);
}

static void end_line(Panel *panel)
{
    rk_colour_put(panel->colour, g_strchomp(panel->line->str), panel->out);
    fputc('\n', panel->out);
    g_string_truncate(panel->line, 0);
}

static void print_paragraph(Panel *panel, const char *text)
{
    g_autoptr(GPtrArray) lines = wrapped(text, false, panel->width);
    for (size_t i = 0; i < lines->len; i++)
        fprintf(panel->out, "%s\n", (char *)lines->pdata[i]);
}

// Prints the line of the titles that stands `height` lines above the headings, or none for 0. Returns the height
// of the tallest title.
static size_t print_titles(Panel *panel, size_t height)
{
    size_t tallest = 0;
    for (size_t first = 0; first < panel->slots->len; first = group_end(panel->slots, first)) {
        const char *title = slot_at(panel->slots, first)->column->title;
        int width = span(panel->slots, first, group_end(panel->slots, first)) - GAP;
        g_autoptr(GPtrArray) lines = wrapped(title ? title : "", false, width);
        tallest = MAX(tallest, lines->len);
        if (height > 0)
            put(panel, height <= lines->len ? lines->pdata[lines->len - height] : "", width, false);
    }
    if (height > 0)
        end_line(panel);
    return tallest;
}

static void print_headings(Panel *panel)
{
    bool any = false;
    for (size_t i = 0; i < panel->slots->len; i++)
        any |= slot_at(panel->slots, i)->column->heading != NULL;
    if (!any)
        return;

    panel->colour = RK_BOLD;
    for (size_t height = print_titles(panel, 0); height > 0; height--)
        print_titles(panel, height);
    for (size_t i = 0; i < panel->slots->len; i++) {
        const Slot *slot = slot_at(panel->slots, i);
        put(panel, slot->column->heading ? slot->column->heading : "", slot->width,
            slot->column->layout == RK_LAYOUT_NUMBER);
    }
    end_line(panel);

    // One rule for each metric shows which columns belong together.
    panel->colour = RK_FAINT;
    for (size_t first = 0; first < panel->slots->len; first = group_end(panel->slots, first)) {
        const Slot *slot = slot_at(panel->slots, first);
        int width = span(panel->slots, first, group_end(panel->slots, first)) - GAP;
        bool unbounded = is_elastic(slot) && !on_terminal(panel);
        g_autofree char *rule = g_strnfill(unbounded ? MIN(width, 2 * NARROWEST) : width, '-');
        put(panel, rule, width, false);
    }
    end_line(panel);
    panel->colour = RK_PLAIN;
}

static bool is_too_deep(const RkCell *cell, int width)
{
    return cell->depth * INDENT > width / 2;
}

// Where indenting would leave no room for the name, the depth is written instead.
static char *fitted_name(const RkCell *cell, int width, const char *mark)
{
    g_autofree char *indent = is_too_deep(cell, width) ? g_strdup_printf("%*d: ", width / 2, cell->depth)
                                                       : g_strnfill((size_t)cell->depth * INDENT, ' ');
    int room = width - (int)strlen(indent) - (int)strlen(mark);
    g_autofree char *name = rk_text_harmless(cell->text), *qualifier = qualifier_of(cell);
    g_autofree char *short_qualifier = rk_shorten(qualifier, MAX(room / 2, room - rk_text_width(name)));
    g_autofree char *short_name = rk_shorten(name, room - rk_text_width(short_qualifier));
    return g_strconcat(indent, short_name, short_qualifier, mark, NULL);
}

// Names that only shortening has made equal are numbered. One that recurs keeps its number.
static char *name_text(Panel *panel, const RkCell *cell, const Slot *slot)
{
    int width = slot->width;
    g_autofree char *whole = whole_text(cell);
    if (rk_text_width(whole) <= width && !(slot->is_narrowed && is_too_deep(cell, width)))
        return g_steal_pointer(&whole);
    g_autofree char *known = g_strconcat("\n", whole, NULL);
    int times = GPOINTER_TO_INT(g_hash_table_lookup(panel->shortened, known));
    if (times == 0) {
        char *fitted = fitted_name(cell, width, "");
        times = GPOINTER_TO_INT(g_hash_table_lookup(panel->shortened, fitted)) + 1;
        g_hash_table_replace(panel->shortened, fitted, GINT_TO_POINTER(times));
        g_hash_table_replace(panel->shortened, g_steal_pointer(&known), GINT_TO_POINTER(times));
    }
    g_autofree char *mark = times > 1 ? g_strdup_printf(" #%d", times) : g_strdup("");
    return fitted_name(cell, width, mark);
}

static void put_prose(Panel *panel, const Slot *slot, const RkCell *cell)
{
    int indent = cell->depth * INDENT;
    put_blanks(panel, indent);
    int margin = rk_text_width(panel->line->str);
    g_autoptr(GPtrArray) lines = wrapped(cell->text, slot->column->layout == RK_LAYOUT_LINES, slot->width - indent);
    for (size_t i = 0; i < lines->len; i++) {
        if (i > 0)
            end_line(panel);
        g_string_append_printf(panel->line, "%*s%s", i > 0 ? margin : 0, "", (char *)lines->pdata[i]);
    }
}

static void put_cell(Panel *panel, const Slot *slot, const RkCell *cell, bool last)
{
    if (cell->kind != RK_CELL_TEXT) {
        RkFigure figure = rk_figure_readable(cell, on_terminal(panel));
        put_aligned(panel, figure.digits, slot->width - slot->unit_width, true);
        put(panel, figure.unit, slot->unit_width, false);
    } else if (slot->column->layout == RK_LAYOUT_PROSE || slot->column->layout == RK_LAYOUT_LINES) {
        put_prose(panel, slot, cell);
    } else {
        g_autofree char *text = name_text(panel, cell, slot);
        put(panel, text, last ? 0 : slot->width, false);
    }
}

static void print_section(Panel *panel, size_t row)
{
    for (size_t i = 0; i < panel->report->columns->len; i++) {
        const char *text = rk_report_cell(panel->report, row, i)->text;
        if (rk_report_column(panel->report, i)->layout != RK_LAYOUT_SECTION)
            continue;
        if (row > 0 && strcmp(text, rk_report_cell(panel->report, row - 1, i)->text) == 0)
            continue;
        if (row > 0)
            end_line(panel);
        print_paragraph(panel, text);
    }
}

static void print_stacks(Panel *panel, size_t row)
{
    bool any = false;
    for (size_t i = 0; i < panel->report->columns->len; i++) {
        const RkColumn *column = rk_report_column(panel->report, i);
        const RkCell *cell = rk_report_cell(panel->report, row, i);
        if (column->layout != RK_LAYOUT_STACK || !(column->formats & RK_IN_TEXT))
            continue;
        any = true;
        if (cell->kind == RK_CELL_STACK && cell->depth > 0)
            rk_render_stack(cell, column->heading, on_terminal(panel) ? panel->width : 0, panel->out);
    }
    if (any && row + 1 < rk_report_row_count(panel->report))
        end_line(panel);
}

static void print_panel(Panel *panel, bool with_stacks)
{
    g_hash_table_remove_all(panel->shortened);
    print_headings(panel);
    for (size_t row = 0; row < rk_report_row_count(panel->report) && rk_render_goes_on(panel->out); row++) {
        print_section(panel, row);
        for (size_t i = 0; i < panel->slots->len; i++) {
            const Slot *slot = slot_at(panel->slots, i);
            put_cell(panel, slot, rk_report_cell(panel->report, row, slot->index), i + 1 == panel->slots->len);
        }
        end_line(panel);
        if (with_stacks)
            print_stacks(panel, row);
    }
}

void rk_render_text(const RkReport *report, int width, FILE *out)
{
    g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(Slot));
    g_autoptr(GHashTable) shortened = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    Panel panel = {report, width > 0 ? width : UNLIMITED, slots, shortened, line, out, RK_PLAIN};
    g_autoptr(GArray) all = measure_columns(&panel);

    for (size_t i = 0; i < report->captions->len; i++)
        print_paragraph(&panel, report->captions->pdata[i]);
    for (size_t first = 0; first < all->len;) {
        if (first > 0 || report->captions->len > 0)
            end_line(&panel);
        bool with_stacks = first == 0;
        first = choose_slots(&panel, all, first);
        narrow_to_fit(&panel);
        print_panel(&panel, with_stacks);
    }
    if (report->rows_left_out > 0 && on_terminal(&panel)) {
        g_autofree char *more = g_strdup_printf("... and %zu more row%s (-limit 0 shows all)", report->rows_left_out,
                                                report->rows_left_out == 1 ? "" : "s");
        print_paragraph(&panel, more);
    }
}
