#include "report/table/process_tree.h"

#include "experiment/dataset/recordings.h"

// Deeper rows are indented no further, and an ancestor is sought no further.
enum { DEEPEST_INDENT = 16, MOST_ANCESTORS = 1024 };

struct RkProcessTree {
    GArray *lives;
    GHashTable *by_number;
};

const RkColumn rk_process_labels[RK_PROCESS_LABELS] = {
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "start", "Start", .unit = RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "end", "End", .unit = RK_CELL_SECONDS},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "process"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "parent"},
};

RkProcessTree *rk_process_tree_new(const RkSession *session)
{
    RkProcessTree *tree = g_new(RkProcessTree, 1);
    *tree = (RkProcessTree){rk_recordings_processes(session->dataset), g_hash_table_new(g_int64_hash, g_int64_equal)};
    RK_EACH (RkProcessLife, life, tree->lives) {
        RkProcessLife *match = g_hash_table_lookup(tree->by_number, &life->number);
        if (match) // the runs of a comparison do not share their times
            match->end = match->start;
        else
            g_hash_table_insert(tree->by_number, &life->number, life);
    }
    return tree;
}

void rk_process_tree_free(RkProcessTree *tree)
{
    g_hash_table_unref(tree->by_number);
    g_array_unref(tree->lives);
    g_free(tree);
}

void rk_process_tree_label(const RkProcessTree *tree, int64_t process, RkCell *cells)
{
    const RkProcessLife *life = g_hash_table_lookup(tree->by_number, &process);
    if (!life)
        return;
    if (life->end > life->start) {
        cells[0] = (RkCell){RK_CELL_SECONDS, .number = (double)life->start / 1e9};
        cells[1] = (RkCell){RK_CELL_SECONDS, .number = (double)life->end / 1e9};
    }
    cells[2] = (RkCell){RK_CELL_ID, .number = (double)process};
    if (life->parent)
        cells[3] = (RkCell){RK_CELL_ID, .number = (double)life->parent};
}

// Rows are numbered by their order from 1, and 0 is the root.
typedef struct {
    size_t row;
    size_t parent, first_child, next_sibling;
} Node;

// Processes that are matched across runs may make a circle, so an ancestor must come earlier in `lives`.
static size_t find_ancestor(const RkProcessTree *tree, GHashTable *nodes, int64_t process)
{
    const RkProcessLife *life = g_hash_table_lookup(tree->by_number, &process);
    for (size_t steps = 0; life && steps < MOST_ANCESTORS; steps++) {
        const RkProcessLife *parent = g_hash_table_lookup(tree->by_number, &life->parent);
        life = parent && parent < life ? parent : NULL;
        if (life && g_hash_table_contains(nodes, life))
            return GPOINTER_TO_SIZE(g_hash_table_lookup(nodes, life));
    }
    return 0;
}

static void show_nodes(RkMetricTable *table, const Node *nodes)
{
    int depth = 0;
    for (size_t at = nodes[0].first_child; at;) {
        rk_metric_table_show(table, nodes[at].row, RK_ROW_TOTAL, MIN(depth, DEEPEST_INDENT));
        if (nodes[at].first_child) {
            at = nodes[at].first_child;
            depth++;
            continue;
        }
        for (; at && !nodes[at].next_sibling; depth--)
            at = nodes[at].parent;
        at = nodes[at].next_sibling;
    }
}

RkReport *rk_process_tree_report(const RkProcessTree *tree, RkSession *session, const RkTableSource *source, void *view,
                                 GError **error)
{
    g_autoptr(RkMetricTable) table = rk_metric_table_new(session, source, view, error);
    if (!table)
        return NULL;
    const RkRowSet *all = rk_metric_table_rows(table);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < rk_row_set_count(all); row++)
        g_array_append_val(rows, row);
    rk_metric_table_sort(table, rows);
    size_t shown = MIN(rows->len, rk_session_row_limit(session) - 1);
    g_autofree Node *nodes = g_new0(Node, shown + 1);
    g_autoptr(GHashTable) by_life = g_hash_table_new(NULL, NULL);
    for (size_t i = 1; i <= shown; i++) {
        nodes[i].row = g_array_index(rows, size_t, i - 1);
        g_hash_table_insert(by_life, g_hash_table_lookup(tree->by_number, &rk_row_set_id(all, nodes[i].row)->parts[1]),
                            GSIZE_TO_POINTER(i));
    }
    for (size_t i = shown; i > 0; i--) {
        nodes[i].parent = find_ancestor(tree, by_life, rk_row_set_id(all, nodes[i].row)->parts[1]);
        nodes[i].next_sibling = nodes[nodes[i].parent].first_child;
        nodes[nodes[i].parent].first_child = i;
    }
    rk_metric_table_show(table, RK_ROW_TOTAL, RK_ROW_TOTAL, 0);
    show_nodes(table, nodes);
    RkReport *report = rk_metric_table_finish(table);
    report->rows_left_out = rows->len - shown;
    return report;
}
