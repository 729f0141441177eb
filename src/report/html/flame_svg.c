// `-export svg`: a flame graph with no script. In a comparison, it sets the last group against the first.
#include "report/base/error.h"
#include "report/base/names.h"
#include "report/export/export.h"
#include "report/render/shorten.h"
#include "report/render/text.h"
#include "report/table/columns.h"
#include "report/table/metric_table.h"
#include "report/views/findings.h"

#include <math.h>

enum { WIDTH = 1200, MARGIN = 12, ROW = 18, HEADER_LINE = 18, FOOTER = 30, MOST_ROWS = 500, SHORTEST_LABEL = 3 };

#define INNER_WIDTH (WIDTH - 2.0 * MARGIN)
#define CHARACTER_WIDTH 6.7 // of a monospaced font of 11 pixels
#define NARROWEST 0.25
#define NARROWEST_IN_LEGEND 3.0 // a narrower box earns its library no colour

// For the libraries, in the order in which they are met. Readers with any colour vision can tell them apart.
static const char *const library_colours[] = {"#f3c178", "#9ccbec", "#8fd3bd", "#e3b4d0", "#ece58f", "#bfb8ea"};
#define OTHER_COLOUR "#cfd4dc"

enum { PATH, IS_REST }; // the parts of a row's identity; a rest is the branches of its path that are too narrow

typedef struct {
    size_t row;
    size_t function; // RK_NO_FUNCTION for the total and for a rest
    const char *name;
    uint32_t path, parent;
    int depth;
    double left, weight;
} Box;

typedef struct {
    const RkExport *export;
    const RkMetric *metric;
    RkPaths *paths;
    size_t known; // of the paths, when the first run had been measured
    RkMeasures *measures;
    RkNames *names;
    GArray *boxes;
    GArray *libraries; // of uint32_t: the objects that have `library_colours`
    int depth;
} Flame;

static void flame_clear(Flame *flame)
{
    rk_paths_free(flame->paths);
    g_clear_pointer(&flame->measures, rk_measures_free);
    g_clear_pointer(&flame->names, rk_names_free);
    g_array_unref(flame->boxes);
    g_array_unref(flame->libraries);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flame, flame_clear)

static bool fill(void *data, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                 GError **error)
{
    Flame *flame = data;
    RkQuery query = rk_slice_new_query(slice, metrics);
    RkTreeShape shape = {.threshold = NARROWEST / INNER_WIDTH, .max_depth = MOST_ROWS};
    g_autoptr(GArray) pruned = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_autoptr(RkValues) values = rk_query_tree(slice->metrics, &query, shape, flame->paths, pruned, error);
    if (!values)
        return false;
    rk_session_note_query(slice->session, values, report);
    flame->known = flame->known ? flame->known : rk_paths_count(flame->paths);
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t row = 1; row < rk_values_row_count(values); row++)
        if (rk_values_has_packets(values, row))
            rk_row_set_copy(rows, &(RkRowId){{(int64_t)row / 2, (int64_t)row % 2}}, values, row);
    return true;
}

// A later run may keep branches that an earlier one has no value for, and then all are measured again.
static bool measure(Flame *flame, GError **error)
{
    RkSession *session = flame->export->session;
    g_autoptr(RkColumns) columns = rk_columns_new(session, error);
    if (!columns)
        return false;
    flame->metric = columns->sort.item.metric;
    for (size_t i = 0; !flame->metric->adds_up && i < columns->items->len; i++)
        flame->metric = g_array_index(columns->items, RkItem, i).metric;
    if (!flame->metric->adds_up) {
        rk_refuse(error, "-export svg needs a metric that adds up, and -metrics names none");
        return false;
    }
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    g_ptr_array_add(metrics, rk_unconst(flame->metric));
    do {
        g_clear_pointer(&flame->measures, rk_measures_free);
        flame->known = 0;
        flame->measures =
            rk_measures_new(session, session->comparison, metrics, fill, flame, flame->export->report, error);
    } while (flame->measures && flame->known < rk_paths_count(flame->paths));
    return flame->measures != NULL;
}

static bool compares(const Flame *flame)
{
    return flame->measures->group_count > 1;
}

static double value_of(const Flame *flame, size_t row, bool is_last)
{
    size_t group = is_last ? flame->measures->group_count - 1 : 0;
    return rk_measures_value(flame->measures, group, (RkMeasure){row, 0, RK_INCLUSIVE});
}

static double weight_of(const Flame *flame, size_t row)
{
    return (fmax(value_of(flame, row, false), 0) + fmax(value_of(flame, row, true), 0)) / 2;
}

static int compare_boxes(const void *left, const void *right)
{
    const Box *a = left, *b = right;
    int rests_last = RK_COMPARE(a->function == RK_NO_FUNCTION, b->function == RK_NO_FUNCTION);
    return RK_COMPARE(a->depth, b->depth) ?: rests_last ?: RK_COMPARE(b->weight, a->weight) ?: g_strcmp0(a->name, b->name);
}

static bool make_boxes(Flame *flame, GError **error)
{
    const RkRowSet *rows = flame->measures->rows;
    g_autofree int *depths = g_new0(int, rk_paths_count(flame->paths));
    for (size_t path = 1; path < rk_paths_count(flame->paths); path++)
        depths[path] = depths[rk_paths_parent(flame->paths, path)] + 1;
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(size_t));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t row = 0; row < rk_row_set_count(rows); row++) {
        if (value_of(flame, row, false) < 0 || value_of(flame, row, true) < 0)
            return rk_refuse(error, "-export svg cannot draw `%s`, which is negative for some stacks",
                             flame->metric->name);
        uint32_t path = rk_row_set_id(rows, row)->parts[PATH];
        Box box = {row, RK_NO_FUNCTION, "<Too narrow to draw>", path, path, depths[path] + 1, 0, weight_of(flame, row)};
        if (!rk_row_set_id(rows, row)->parts[IS_REST]) {
            box.function = rk_paths_function(flame->paths, path);
            box.parent = rk_paths_parent(flame->paths, path);
            box.depth = depths[path];
            if (g_hash_table_add(seen, GSIZE_TO_POINTER(box.function)))
                g_array_append_val(functions, box.function);
        }
        if (box.weight > 0)
            g_array_append_val(flame->boxes, box);
    }
    flame->names = rk_session_names(flame->export->session, functions);
    return true;
}

static void lay_out(Flame *flame)
{
    RK_EACH (Box, box, flame->boxes)
        if (box->function != RK_NO_FUNCTION)
            box->name = rk_names_name(flame->names, box->function);
    g_array_sort(flame->boxes, compare_boxes);
    g_autofree double *next_left = g_new0(double, rk_paths_count(flame->paths));
    RK_EACH (Box, box, flame->boxes) {
        box->left = next_left[box->parent];
        next_left[box->parent] += box->weight;
        if (box->function != RK_NO_FUNCTION)
            next_left[box->path] = box->left;
        flame->depth = box->depth;
    }
}

// Drawing

static char *colour_of(const Flame *flame, const Box *box, double width)
{
    if (compares(flame) && box->weight > 0) {
        static const int ends[2][3] = {{0x5a, 0xa7, 0xe0}, {0xf0, 0x8a, 0x3c}}, middle = 0xe4;
        double change = (value_of(flame, box->row, true) - box->weight) / box->weight;
        double strength = isnan(change) ? 0 : fmin(3 * fabs(change), 1);
        GString *colour = g_string_new("#");
        for (size_t i = 0; i < 3; i++)
            g_string_append_printf(colour, "%02x", (int)lround(middle + strength * (ends[change > 0][i] - middle)));
        return g_string_free(colour, FALSE);
    }
    if (box->function == RK_NO_FUNCTION)
        return g_strdup(OTHER_COLOUR);
    const RkCatalog *catalog = rk_dataset_catalog(flame->export->session->dataset);
    uint32_t object = rk_catalog_functions(catalog, NULL)[box->function].object;
    size_t position = 0;
    while (position < flame->libraries->len && g_array_index(flame->libraries, uint32_t, position) != object)
        position++;
    if (position == G_N_ELEMENTS(library_colours) || (position == flame->libraries->len && width < NARROWEST_IN_LEGEND))
        return g_strdup(OTHER_COLOUR);
    if (position == flame->libraries->len)
        g_array_append_val(flame->libraries, object);
    return g_strdup(library_colours[position]);
}

static char *describe_value(const Flame *flame, size_t row)
{
    RkCellKind kind = rk_metric_cell_kind(flame->metric);
    g_autofree char *first = rk_findings_figure(kind, value_of(flame, row, false));
    g_autofree char *second =
        compares(flame) ? rk_findings_figure(kind, value_of(flame, row, true))
                        : rk_findings_figure(RK_CELL_FRACTION, weight_of(flame, row) / weight_of(flame, RK_ROW_TOTAL));
    return g_strdup_printf(compares(flame) ? "%s, then %s" : "%s, %s", first, second);
}

// XML has no way to write these two.
static void print_text(const char *text, FILE *out)
{
    g_autofree char *harmless = rk_text_harmless(text), *escaped = g_markup_escape_text(harmless, -1);
    g_autoptr(GString) legal = g_string_new(escaped);
    g_string_replace(legal, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(legal, "\xef\xbf\xbf", "\\uffff", 0);
    fputs(legal->str, out);
}

static const char *pixels(char buffer[G_ASCII_DTOSTR_BUF_SIZE], double number)
{
    return g_ascii_formatd(buffer, G_ASCII_DTOSTR_BUF_SIZE, "%.2f", number);
}

static void draw_box(const Flame *flame, const Box *box, int bottom)
{
    FILE *out = flame->export->out;
    double total = weight_of(flame, RK_ROW_TOTAL), scale = total > 0 ? INNER_WIDTH / total : 0;
    double left = MARGIN + box->left * scale, width = box->depth > 0 ? box->weight * scale : INNER_WIDTH;
    int top = bottom - (box->depth + 1) * ROW, room = (int)((width - 6) / CHARACTER_WIDTH);
    char x[G_ASCII_DTOSTR_BUF_SIZE], size[G_ASCII_DTOSTR_BUF_SIZE];
    g_autofree char *colour = colour_of(flame, box, width), *value = describe_value(flame, box->row);
    fputs("<g><title>", out);
    print_text(box->name, out);
    fprintf(out, " (%s)</title><rect x=\"%s\" y=\"%d\" width=\"%s\" height=\"%d\" fill=\"%s\"/>", value,
            pixels(x, left), top, pixels(size, width), ROW, colour);
    if (room > SHORTEST_LABEL) {
        g_autofree char *harmless = rk_text_harmless(box->name), *label = rk_shorten(harmless, room);
        fprintf(out, "<text x=\"%s\" y=\"%d\">", pixels(x, left + 3), top + ROW - 5);
        print_text(label, out);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static void draw_line(const char *class, int x, int y, const char *text, FILE *out)
{
    fprintf(out, "<text class=\"%s\" x=\"%d\" y=\"%d\">", class, x, y);
    print_text(text, out);
    fputs("</text>\n", out);
}

static GPtrArray *gather_notes(const Flame *flame)
{
    const RkSession *session = flame->export->session;
    GPtrArray *notes = g_ptr_array_new();
    g_ptr_array_extend(notes, flame->export->report->captions, NULL, NULL);
    g_ptr_array_extend(notes, session->warnings, NULL, NULL);
    for (const char *const *warning = rk_dataset_warnings(session->dataset); *warning; warning++)
        g_ptr_array_add(notes, rk_unconst(*warning));
    return notes;
}

static void draw_legend(const Flame *flame, int y)
{
    enum { SWATCH = 10, ENTRY = 190, LONGEST_NAME = 25 };
    FILE *out = flame->export->out;
    const RkComparison *comparison = flame->measures->comparison;
    if (compares(flame)) {
        g_autofree char *text =
            g_strdup_printf("Orange has grown and blue has shrunk, from %s to %s. Width is the mean of the two.",
                            rk_comparison_group(comparison, 0)->label,
                            rk_comparison_group(comparison, comparison->groups->len - 1)->label);
        draw_line("note", MARGIN, y, text, out);
    }
    const RkCatalog *catalog = rk_dataset_catalog(flame->export->session->dataset);
    for (int i = 0; i < (int)flame->libraries->len; i++) {
        const RkObject *object = &rk_catalog_objects(catalog, NULL)[g_array_index(flame->libraries, uint32_t, i)];
        g_autofree char *harmless = rk_text_harmless(rk_catalog_text(catalog, object->name));
        g_autofree char *name = rk_shorten(*harmless ? harmless : "No library", LONGEST_NAME);
        fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>", MARGIN + i * ENTRY, y - SWATCH,
                SWATCH, SWATCH, library_colours[i]);
        draw_line("note", MARGIN + i * ENTRY + SWATCH + 5, y, name, out);
    }
}

static void draw(const Flame *flame)
{
    FILE *out = flame->export->out;
    g_autoptr(GPtrArray) notes = gather_notes(flame);
    int bottom = (int)(notes->len + 2) * HEADER_LINE + MARGIN + (flame->depth + 1) * ROW;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\">\n"
            "<style>text{font:11px monospace;fill:#16191f} g rect{stroke:#fff;stroke-width:.5}"
            " .title{font:600 15px sans-serif} .note{font:12px sans-serif;fill:#555d6b}</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            WIDTH, bottom + FOOTER, WIDTH, bottom + FOOTER);
    g_autofree char *paths = rk_export_title(flame->export);
    g_autofree char *total =
        compares(flame) ? describe_value(flame, RK_ROW_TOTAL)
                        : rk_findings_figure(rk_metric_cell_kind(flame->metric), value_of(flame, RK_ROW_TOTAL, false));
    g_autofree char *title = g_strdup_printf("%s of %s: %s", flame->metric->title, paths, total);
    draw_line("title", MARGIN, MARGIN + HEADER_LINE - 4, title, out);
    for (size_t i = 0; i < notes->len; i++)
        draw_line("note", MARGIN, MARGIN + (int)(i + 2) * HEADER_LINE - 4, notes->pdata[i], out);
    draw_box(flame, &(Box){RK_ROW_TOTAL, RK_NO_FUNCTION, "<Total>", .weight = weight_of(flame, RK_ROW_TOTAL)}, bottom);
    for (size_t i = 0; i < flame->boxes->len; i++)
        draw_box(flame, &g_array_index(flame->boxes, Box, i), bottom);
    draw_legend(flame, bottom + FOOTER - 10);
    fputs("</svg>\n", out);
}

bool rk_export_svg(const RkExport *export, GError **error)
{
    g_auto(Flame) flame = {export, .paths = rk_paths_new(), .boxes = g_array_new(FALSE, FALSE, sizeof(Box)),
                           .libraries = g_array_new(FALSE, FALSE, sizeof(uint32_t))};
    if (!measure(&flame, error) || !make_boxes(&flame, error))
        return false;
    lay_out(&flame);
    draw(&flame);
    return true;
}
