#include "report/table/group_table.h"

#include "metrics/stacks/calltree.h"
#include "report/session/stack_cells.h"
#include "report/table/metric_table.h"

#define NO_KEY INT64_MIN

// In a comparison, the stacks that show the same functions are one row, since lines do not outlast a rebuild.
typedef struct {
    uint32_t stack;   // that is shown: the last run's
    uint32_t fill;    // the last that had it, counted from 1
    bool has_several; // stacks in that run, so that no line stands for them all
} Path;

typedef struct {
    RkSession *session;
    const RkGroupTable *table;
    RkColumn labels[RK_MAX_KEYS];
    size_t number_count;   // of the labels, which a stack may follow
    RkStackCells *stacks;  // NULL if the rows are files
    uint32_t *first_alike; // by stack, the first of its path; NULL unless stacks are compared
    Path *paths;           // by their first stack
    uint32_t fills;
    RkShownFrame *frames; // of the row being shown
} View;

static void view_clear(View *view)
{
    g_clear_pointer(&view->stacks, rk_stack_cells_free);
    g_free(view->first_alike);
    g_free(view->paths);
    g_free(view->frames);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

// Choosing the columns

static bool applies(const View *view, const RkMetric *metric)
{
    return rk_metrics_packet_types(view->session->metrics, metric) == 1U << view->table->grouping.type;
}

static bool add_default_items(const View *view, RkColumns *columns, GError **error)
{
    columns->hides_zeros = true;
    for (size_t i = 0; i < RK_MAX_TABLE_METRICS && view->table->metrics[i]; i++) {
        const RkMetric *metric = rk_metrics_private(view->session->metrics, view->table->metrics[i], error);
        if (!metric)
            return false;
        g_array_append_vals(columns->items, &(RkItem){metric, RK_EXCLUSIVE, true, i == 0}, 1);
    }
    return true;
}

// One list and one order serve all reports, so what is about other packets is passed over.
static RkColumns *choose_columns(void *data, RkSession *session, GError **error)
{
    const View *view = data;
    g_autoptr(RkColumns) asked = NULL, columns = g_new0(RkColumns, 1);
    columns->items = rk_metric_list_new();
    if ((session->settings.metric_list || session->settings.sort) && !(asked = rk_columns_new(session, error)))
        return NULL;
    for (size_t i = 0; asked && session->settings.metric_list && i < asked->items->len; i++)
        if (applies(view, g_array_index(asked->items, RkItem, i).metric))
            g_array_append_val(columns->items, g_array_index(asked->items, RkItem, i));
    bool by_default = columns->items->len == 0;
    if (by_default && !add_default_items(view, columns, error))
        return NULL;
    columns->sort.item = g_array_index(columns->items, RkItem, 0);
    const RkMetric *key = asked && session->settings.sort ? asked->sort.item.metric : NULL;
    if (key && (key->unit == RK_UNIT_TEXT || applies(view, key)))
        columns->sort = asked->sort;
    if (key && by_default && applies(view, key))
        g_array_append_vals(columns->items, &(RkItem){key, .value = true}, 1);
    return rk_metric_list_finish(columns->items, error) ? g_steal_pointer(&columns) : NULL;
}

// Measuring

static void match_stacks(View *view)
{
    const RkSession *session = view->session;
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    RkRowRules rules = {session->settings.fold_inlined,
                        .visibility = rk_hiding_apply(session->hiding, catalog, session->warnings)};
    g_autoptr(RkCallTree) tree = rk_call_tree_new(catalog, rules);
    view->first_alike = rk_call_tree_first_alike(tree);
    view->paths = g_new0(Path, tree->stack_count);
}

static bool choose_shown_stacks(View *view, const RkSlice *slice, RkReport *report, GError **error)
{
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(RkValues) stacks = rk_slice_query_groups(slice, none, &view->table->grouping, report, error);
    view->fills++;
    for (size_t row = 0; stacks && row < rk_values_row_count(stacks); row++) {
        uint32_t stack = rk_values_key(stacks, row, 0);
        Path *path = &view->paths[view->first_alike[stack]];
        *path = (Path){stack, view->fills, path->fill == view->fills};
    }
    return stacks != NULL;
}

static bool fill(void *data, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                 GError **error)
{
    View *view = data;
    const RkGrouping *grouping = &view->table->grouping;
    if (view->paths && !choose_shown_stacks(view, slice, report, error))
        return false;
    RkQuery query = rk_slice_new_query(slice, metrics);
    query.stack_keys = view->first_alike;
    g_autoptr(RkValues) values = rk_query_groups(slice->metrics, &query, grouping, error);
    if (!values)
        return false;
    rk_session_note_query(slice->session, values, report);
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        RkRowId id = {{rk_values_key(values, row, 0)}};
        for (size_t i = 1; i < G_N_ELEMENTS(id.parts) && grouping->keys[i]; i++)
            id.parts[i] = rk_values_has_key(values, row, i) ? rk_values_key(values, row, i) : NO_KEY;
        rk_row_set_copy(rows, &id, values, row);
    }
    return true;
}

// Showing

static uint32_t stack_of(const View *view, const RkRowId *id)
{
    return view->paths ? view->paths[id->parts[0]].stack : id->parts[0];
}

static void name_row(void *data, const RkRowId *id, RkCell *name)
{
    const View *view = data;
    if (view->stacks)
        name->text = rk_stack_name(view->stacks, stack_of(view, id));
    else if (id->parts[0])
        name->text = rk_catalog_text(rk_dataset_catalog(view->session->dataset), id->parts[0]);
    else
        name->text = "<unknown>";
}

static RkCell stack_cell(View *view, const RkRowId *id)
{
    RkCell cell = rk_stack_cell(view->stacks, stack_of(view, id));
    if (!view->paths || !view->paths[id->parts[0]].has_several)
        return cell;
    g_free(view->frames);
    cell.frames = view->frames = g_memdup2(cell.frames, cell.depth * sizeof *cell.frames);
    for (int i = 0; i < cell.depth; i++)
        view->frames[i].line = 0;
    return cell;
}

static void label_row(void *data, const RkRowId *id, RkCell *cells)
{
    View *view = data;
    for (size_t i = 0; id && i < view->number_count; i++)
        if (id->parts[i + 1] != NO_KEY)
            cells[i] = (RkCell){RK_CELL_ID, .number = (double)id->parts[i + 1]};
    if (id && view->stacks)
        cells[view->number_count] = stack_cell(view, id);
}

RkReport *rk_group_table(RkSession *session, const RkGroupTable *table, GError **error)
{
    if (!rk_session_require(session, table->grouping.type, &(RkReport){.view = table->view}, error))
        return NULL;
    g_auto(View) view = {session, .table = table};
    for (size_t i = 0; i + 1 < RK_MAX_KEYS && table->labels[i].key; i++)
        view.labels[view.number_count++] =
            (RkColumn){RK_IN_ALL, RK_LAYOUT_LABEL, table->labels[i].key, .heading = table->labels[i].heading};
    bool has_stacks = rk_schema_find(table->grouping.keys[0])->kind == RK_VALUE_STACK;
    if (has_stacks) {
        view.stacks = rk_stack_cells_new(session);
        view.labels[view.number_count] = (RkColumn){RK_IN_ALL, RK_LAYOUT_STACK, .key = "stack"};
    }
    if (has_stacks && session->comparison)
        match_stacks(&view);
    RkTableSource source = {table->view,
                            table->subject,
                            RK_TABLE_PLAIN,
                            has_stacks ? "Stack" : "File",
                            fill,
                            .name = name_row,
                            .columns = choose_columns,
                            .row_limit = has_stacks ? rk_session_stack_limit : NULL,
                            .labels = view.labels,
                            .label_count = view.number_count + has_stacks,
                            .label = label_row};
    return rk_metric_table_report(session, &source, &view, error);
}
