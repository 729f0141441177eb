// The call tree, top-down or bottom-up, pruned so that it can be read.

#include "report/base/error.h"
#include "report/table/metric_table.h"
#include "report/views/views.h"

#include <math.h>

// Every hot function heads a bottom-up tree, and all of those end in the same few callers.
enum { TOP_DOWN_DEPTH = 200, BOTTOM_UP_DEPTH = 8, ROWS_ON_A_TERMINAL = 60, METRICS_ON_A_TERMINAL = 2 };

enum { PATH, IS_REST }; // the parts of a row's identity; a rest is the pruned branches of its path

typedef struct {
    RkTreeShape shape;
    RkPaths *paths;
    GArray *pruned; // of uint32_t, by path: the most in any run
    size_t runs;
    bool is_uneven; // a later run kept a branch that an earlier one has no value for
    GStringChunk *texts;
    uint32_t *depths;      // by path
    bool has_more_metrics; // than are shown
} View;

static void view_clear(View *view)
{
    rk_paths_free(view->paths);
    g_array_unref(view->pruned);
    g_string_chunk_free(view->texts);
    g_free(view->depths);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

// Where no metric has shares, the number of packets says what is small.
static bool add_weights(const RkSlice *slice, GPtrArray *metrics, GError **error)
{
    uint32_t types = 0;
    for (size_t i = 0; i < metrics->len; i++) {
        if (((const RkMetric *)metrics->pdata[i])->adds_up)
            return true;
        types |= rk_metrics_packet_types(slice->metrics, metrics->pdata[i]);
    }
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        if (types ? !(types >> type & 1) : rk_dataset_packet_count(slice->dataset, type) == 0)
            continue;
        g_autofree char *definition = g_strdup_printf("packets = count(%s)", rk_schema_packet(type)->name);
        if (!rk_add_private_metric(metrics, slice->metrics, definition, error))
            return false;
    }
    return true;
}

static bool fill(void *data, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                 GError **error)
{
    View *view = data;
    g_autoptr(GPtrArray) weighed = g_ptr_array_new();
    g_ptr_array_extend(weighed, rk_unconst(metrics), NULL, NULL);
    if (!add_weights(slice, weighed, error))
        return false;
    RkQuery query = rk_slice_new_query(slice, weighed);
    size_t known = rk_paths_count(view->paths);
    g_autoptr(GArray) pruned = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    g_autoptr(RkValues) values = rk_query_tree(slice->metrics, &query, view->shape, view->paths, pruned, error);
    if (!values)
        return false;
    rk_session_note_query(slice->session, values, report);
    view->is_uneven |= view->runs++ > 0 && rk_paths_count(view->paths) > known;
    g_array_set_size(view->pruned, pruned->len);
    for (size_t path = 0; path < pruned->len; path++) {
        uint32_t *most = &g_array_index(view->pruned, uint32_t, path);
        *most = MAX(*most, g_array_index(pruned, uint32_t, path));
    }
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t row = 1; row < rk_values_row_count(values); row++)
        if (rk_values_has_packets(values, row))
            rk_row_set_copy(rows, &(RkRowId){{(int64_t)row / 2, (int64_t)row % 2}}, values, row);
    return true;
}

static size_t function_of(void *data, const RkRowId *id)
{
    const View *view = data;
    return id->parts[IS_REST] ? RK_NO_FUNCTION : rk_paths_function(view->paths, id->parts[PATH]);
}

static uint32_t pruned_below(const View *view, size_t path)
{
    return g_array_index(view->pruned, uint32_t, path);
}

static void name_rest(void *data, const RkRowId *id, RkCell *name)
{
    View *view = data;
    if (!id->parts[IS_REST])
        return;
    g_autofree char *text = g_strdup_printf("<%u pruned>", pruned_below(view, id->parts[PATH]));
    name->text = g_string_chunk_insert_const(view->texts, text);
}

static uint32_t depth_of(const View *view, const RkRowId *id)
{
    return id ? view->depths[id->parts[PATH]] + id->parts[IS_REST] : 0;
}

static void label(void *data, const RkRowId *id, RkCell *cells)
{
    const View *view = data;
    cells[0] = (RkCell){RK_CELL_ID, .number = depth_of(view, id)};
    cells[1] =
        (RkCell){RK_CELL_ID, .number = id && id->parts[IS_REST] ? 0 : pruned_below(view, id ? id->parts[PATH] : 0)};
}

// A tree needs the terminal's width for its names.
static void adjust_columns(void *data, RkSession *session, RkColumns *columns)
{
    View *view = data;
    for (size_t i = columns->items->len; rk_columns_are_free(session) && i-- > METRICS_ON_A_TERMINAL;) {
        const RkMetric *metric = g_array_index(columns->items, RkItem, i).metric;
        if (metric->unit != RK_UNIT_TEXT && metric != columns->sort.item.metric) {
            g_array_remove_index(columns->items, i);
            view->has_more_metrics = true;
        }
    }
}

static RkMetricTable *make_table(RkSession *session, View *view, GError **error)
{
    static const RkColumn labels[] = {{RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "depth"},
                                      {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "pruned"}};
    static const RkTableSource source = {
        "calltree",        .flavors = RK_TABLE_ATTRIBUTED,   .fill = fill,     .function = function_of,
        .name = name_rest, .adjust_columns = adjust_columns, .labels = labels, .label_count = G_N_ELEMENTS(labels),
        .label = label};
    RkMetricTable *table = rk_metric_table_new(session, &source, view, error);
    if (!table || !view->is_uneven)
        return table;
    rk_metric_table_free(table);
    g_array_set_size(view->pruned, 0);
    return rk_metric_table_new(session, &source, view, error);
}

typedef struct {
    size_t row;
    double share;
    uint32_t depth;
} Candidate;

static int compare_candidates(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return RK_COMPARE(b->share, a->share) ?: RK_COMPARE(a->depth, b->depth);
}

// The largest come first, so that -limit drops the smallest branches and not the tree's second half. The sum of a row's
// pruned branches is shown only if a branch of its size would be, and not merely to say that a caller has callers.
static GArray *list_candidates(const View *view, const RkMetricTable *table)
{
    const RkRowSet *rows = rk_metric_table_rows(table);
    GArray *candidates = g_array_new(FALSE, FALSE, sizeof(Candidate));
    for (size_t row = 0; row < rk_row_set_count(rows); row++) {
        const RkRowId *id = rk_row_set_id(rows, row);
        double share = rk_metric_table_share(table, row, RK_ROW_TOTAL);
        Candidate candidate = {row, isnan(share) ? 0 : share, depth_of(view, id)};
        bool is_obvious = view->shape.is_bottom_up && candidate.depth > view->shape.max_depth;
        if (!id->parts[IS_REST] || !(is_obvious || share < view->shape.threshold))
            g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, compare_candidates);
    return candidates;
}

// Shows those of `rows` whose ancestors are among them, and returns how many they are.
static size_t show_branches(const View *view, RkMetricTable *table, GArray *rows)
{
    // Lists of children, linked by indices in `rows` plus 1. The row that sums up pruned branches comes last.
    const RkRowSet *set = rk_metric_table_rows(table);
    g_autofree size_t *first = g_new0(size_t, rk_paths_count(view->paths)), *next = g_new0(size_t, rows->len + 1);
    rk_metric_table_sort(table, rows);
    for (int is_rest = 1; is_rest >= 0; is_rest--) {
        for (size_t position = rows->len; position > 0; position--) {
            const RkRowId *id = rk_row_set_id(set, g_array_index(rows, size_t, position - 1));
            size_t parent = is_rest ? id->parts[PATH] : rk_paths_parent(view->paths, id->parts[PATH]);
            if (id->parts[IS_REST] == is_rest) {
                next[position] = first[parent];
                first[parent] = position;
            }
        }
    }
    size_t shown = 0;
    for (size_t path = 0; path != 0 || first[0];) {
        size_t position = first[path];
        if (!position) {
            path = rk_paths_parent(view->paths, path);
            continue;
        }
        first[path] = next[position];
        size_t row = g_array_index(rows, size_t, position - 1);
        rk_metric_table_show(table, row, RK_ROW_TOTAL, (int)depth_of(view, rk_row_set_id(set, row)));
        shown++;
        path = rk_row_set_id(set, row)->parts[PATH];
    }
    return shown;
}

static void add_captions(const View *view, RkReport *report)
{
    g_ptr_array_insert(report->captions, 0,
                       g_strdup(view->shape.is_bottom_up ? "Call tree, bottom-up: where the cost is, then the callers"
                                                         : "Call tree, top-down"));
    size_t small = 0, deep = 0;
    for (size_t path = 0; path < view->pruned->len; path++)
        *(view->depths[path] < view->shape.max_depth ? &small : &deep) += pruned_below(view, path);
    if (view->has_more_metrics)
        g_ptr_array_add(report->captions, g_strdup("More was recorded: -metrics or -sort adds its columns"));
    if (small > 0)
        g_ptr_array_add(report->captions,
                        g_strdup_printf("Pruned: %zu branch%s under %g%% (-tree_threshold 0 shows all)", small,
                                        small == 1 ? "" : "es", 100 * view->shape.threshold));
    if (deep > 0)
        g_ptr_array_add(report->captions,
                        g_strdup_printf("Pruned: %zu branch%s past depth %zu (-tree_depth 0 shows all)", deep,
                                        deep == 1 ? "" : "es", view->shape.max_depth));
}

RkReport *rk_view_calltree(RkSession *session, const char *direction, GError **error)
{
    int is_bottom_up = rk_choose("calltree", direction, (const char *[]){"top-down", "bottom-up", NULL}, error);
    if (is_bottom_up < 0)
        return NULL;
    g_auto(View) view = {session->settings.tree, rk_paths_new(), g_array_new(FALSE, TRUE, sizeof(uint32_t)),
                         .texts = g_string_chunk_new(1024)};
    view.shape.is_bottom_up = is_bottom_up;
    if (view.shape.max_depth == 0)
        view.shape.max_depth = is_bottom_up ? BOTTOM_UP_DEPTH : TOP_DOWN_DEPTH;
    g_autoptr(RkMetricTable) table = make_table(session, &view, error);
    if (!table)
        return NULL;
    view.depths = g_new0(uint32_t, rk_paths_count(view.paths));
    for (size_t path = 1; path < rk_paths_count(view.paths); path++)
        view.depths[path] = view.depths[rk_paths_parent(view.paths, path)] + 1;

    g_autoptr(GArray) candidates = list_candidates(&view, table);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    size_t limit = rk_session_row_limit(session);
    size_t wanted =
        MIN(candidates->len, (session->settings.limit < 0 && limit != SIZE_MAX ? ROWS_ON_A_TERMINAL : limit) - 1);
    for (size_t i = 0; i < wanted; i++)
        g_array_append_val(rows, g_array_index(candidates, Candidate, i).row);
    rk_metric_table_show(table, RK_ROW_TOTAL, RK_ROW_TOTAL, 0);
    size_t shown = show_branches(&view, table, rows);
    RkReport *report = rk_metric_table_finish(table);
    report->rows_left_out = candidates->len - shown;
    add_captions(&view, report);
    return report;
}
