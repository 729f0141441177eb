// Panels of callers and callees: for every function, for one, or for a fragment of a stack.

#include "metrics/query/attribution.h"
#include "metrics/stacks/function_lookup.h"
#include "report/base/error.h"
#include "report/table/metric_table.h"
#include "report/views/views.h"

#define TOTAL_NAME "<Total>"

enum { PANEL, ROLE, FUNCTION }; // the parts of a row's identity

typedef struct {
    RkSession *session;
    RkPanels panels;
    size_t number; // of the panel being shown, from 1
    char *subject; // its function, or its fragment
    char *title;
} View;

static void view_clear(View *view)
{
    g_free(view->subject);
    g_free(view->title);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

static bool fill(void *data, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                 GError **error)
{
    const View *view = data;
    RkQuery query = rk_slice_new_query(slice, metrics);
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(RkPanelRow));
    g_autoptr(RkValues) values = rk_query_panels(slice->metrics, &query, view->panels, found, error);
    if (!values)
        return false;
    rk_session_note_query(slice->session, values, report);
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t i = 0; i < found->len; i++) {
        RkPanelRow row = g_array_index(found, RkPanelRow, i);
        rk_row_set_copy(rows, &(RkRowId){{row.panel, row.role, row.function}}, values, i);
    }
    return true;
}

static size_t function_of(G_GNUC_UNUSED void *view, const RkRowId *id)
{
    return id->parts[FUNCTION] == RK_ROOT_FUNCTION ? RK_NO_FUNCTION : (size_t)id->parts[FUNCTION];
}

static void name_root(G_GNUC_UNUSED void *view, const RkRowId *id, RkCell *name)
{
    if (id->parts[FUNCTION] == RK_ROOT_FUNCTION)
        name->text = TOTAL_NAME;
}

static const RkColumn labels[] = {
    {RK_IN_TEXT, RK_LAYOUT_SECTION, .key = NULL},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "panel"},
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "function"},
    {RK_IN_ALL, RK_LAYOUT_LABEL, "role", .heading = "Role"},
};

static void label(void *data, const RkRowId *id, RkCell *cells)
{
    static const char *const roles[] = {
        [RK_ROLE_CALLER] = "caller", [RK_ROLE_SELF] = "self", [RK_ROLE_CALLEE] = "callee"};
    const View *view = data;
    *cells++ = (RkCell){RK_CELL_TEXT, .text = view->title};
    *cells++ = (RkCell){RK_CELL_ID, .number = (double)view->number};
    *cells++ = (RkCell){RK_CELL_TEXT, .text = view->subject};
    *cells = (RkCell){RK_CELL_TEXT, .text = roles[id->parts[ROLE]]};
}

static const RkTableSource source = {
    "callers-callees",       "Callers and callees", RK_TABLE_ATTRIBUTED, .fill = fill,
    .function = function_of, .name = name_root,     .labels = labels,    .label_count = G_N_ELEMENTS(labels),
    .leading_labels = 1,     .label = label};

static char *path_text(const RkSession *session, const uint32_t *path, size_t length, RkNameStyle style)
{
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < length; i++) {
        g_autofree char *name =
            path[i] == RK_ROOT_FUNCTION ? g_strdup(TOTAL_NAME) : rk_catalog_function_name(catalog, path[i], style);
        g_string_append_printf(text, "%s%s", i > 0 ? " > " : "", name);
    }
    return g_string_free(text, FALSE);
}

static void start_panel(View *view, uint32_t function)
{
    size_t length = view->panels.fragment_length;
    const uint32_t *path = length ? view->panels.fragment : &function;
    RkNameStyle style = view->session->settings.name_style;
    view_clear(view);
    view->number++;
    view->subject = path_text(view->session, path, MAX(length, 1), style);
    g_autofree char *brief =
        path_text(view->session, path, MAX(length, 1), style == RK_NAME_LONG ? RK_NAME_SHORT : style);
    view->title = length ? g_steal_pointer(&brief) : g_strdup_printf("[%zu] %s", view->number, brief);
}

// The functions (uint32_t) that have panels: the root, then the others as -functions orders them.
static GArray *order_panels(const RkMetricTable *table, RkRole role)
{
    const RkRowSet *set = rk_metric_table_rows(table);
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < rk_row_set_count(set); row++)
        if (rk_row_set_id(set, row)->parts[ROLE] == role && rk_row_set_id(set, row)->parts[PANEL] != RK_ROOT_FUNCTION)
            g_array_append_val(rows, row);
    rk_metric_table_sort(table, rows);
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_array_append_vals(functions, &(uint32_t){RK_ROOT_FUNCTION}, 1);
    for (size_t i = 0; i < rows->len; i++)
        g_array_append_vals(functions, &(uint32_t){rk_row_set_id(set, g_array_index(rows, size_t, i))->parts[PANEL]},
                            1);
    return functions;
}

static GArray *rows_of(GHashTable *panels, uint32_t function)
{
    GArray *rows = g_hash_table_lookup(panels, GUINT_TO_POINTER(function));
    if (!rows)
        g_hash_table_insert(panels, GUINT_TO_POINTER(function), rows = g_array_new(FALSE, FALSE, sizeof(size_t)));
    return rows;
}

static void show_panels(View *view, RkMetricTable *table, const uint32_t *functions, size_t count)
{
    const RkRowSet *set = rk_metric_table_rows(table);
    g_autoptr(GHashTable) panels = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (size_t row = 0; row < rk_row_set_count(set); row++)
        g_array_append_val(rows_of(panels, rk_row_set_id(set, row)->parts[PANEL]), row);
    for (size_t i = 0; i < count; i++) {
        GArray *rows = rows_of(panels, functions[i]);
        size_t whole = RK_ROW_TOTAL;
        rk_row_set_find(set, &(RkRowId){{functions[i], RK_ROLE_WHOLE, functions[i]}}, &whole);
        rk_metric_table_sort(table, rows);
        start_panel(view, functions[i]);
        for (RkRole role = RK_ROLE_CALLER; role <= RK_ROLE_CALLEE; role++) {
            for (const size_t *row = (size_t *)rows->data; row < (size_t *)rows->data + rows->len; row++)
                if (rk_row_set_id(set, *row)->parts[ROLE] == role)
                    rk_metric_table_show(table, *row, whole, role == RK_ROLE_SELF ? 0 : 1);
        }
    }
}

RkReport *rk_view_callers(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    g_autoptr(RkColumns) columns = rk_columns_new(session, error);
    if (!columns)
        return NULL;
    // Under a limit, the panels are chosen first: there can be a call for every stack.
    size_t limit = rk_session_row_limit(session);
    g_auto(View) view = {session, .panels.omits_calls = limit != SIZE_MAX};
    g_autoptr(RkMetricTable) table = rk_metric_table_new(session, &source, &view, error);
    if (!table)
        return NULL;
    g_autoptr(GArray) order =
        order_panels(table, columns->sort.item.flavor == RK_EXCLUSIVE ? RK_ROLE_SELF : RK_ROLE_WHOLE);
    size_t shown = MIN(order->len, limit);
    g_autofree bool *chosen = g_new0(bool, RK_COUNT_OF(rk_catalog_functions, rk_dataset_catalog(session->dataset)) + 1);
    if (view.panels.omits_calls) {
        for (size_t i = 1; i < shown; i++)
            chosen[g_array_index(order, uint32_t, i)] = true;
        view.panels = (RkPanels){.chosen = chosen};
        rk_metric_table_free(table);
        if (!(table = rk_metric_table_new(session, &source, &view, error)))
            return NULL;
    }
    show_panels(&view, table, (uint32_t *)order->data, shown);
    RkReport *report = rk_metric_table_finish(table);
    report->rows_left_out = order->len - shown;
    return report;
}

// Fragments. The session keeps the functions as they were named, so that they outlast a change of experiments.

static bool look_up(RkSession *session, char *const *words, uint32_t *function, GError **error)
{
    *function = RK_ROOT_FUNCTION;
    return g_str_equal(words[0], TOTAL_NAME) ||
           rk_function_look_up(rk_dataset_catalog(session->dataset), words[0], words[1], function, error);
}

// Takes over `fragment`, which becomes the session's if its panel can be made.
static RkReport *show_fragment(RkSession *session, GPtrArray *fragment, GError **error)
{
    g_autoptr(GPtrArray) named = fragment;
    g_autofree uint32_t *functions = g_new0(uint32_t, named->len);
    if (!rk_session_dataset(session, error))
        return NULL;
    for (size_t i = 0; i < named->len; i++)
        if (!look_up(session, named->pdata[i], &functions[i], error))
            return NULL;
    g_auto(View) view = {session, .panels = {functions, .fragment_length = named->len}};
    g_autoptr(RkMetricTable) table = rk_metric_table_new(session, &source, &view, error);
    if (!table)
        return NULL;
    show_panels(&view, table, &functions[named->len - 1], 1);
    const RkRowSet *rows = rk_metric_table_rows(table);
    if (rk_row_set_count(rows) == 2 && functions[0] != RK_ROOT_FUNCTION)
        rk_session_warn(session, "%s is on no stack that is shown", view.subject);
    g_ptr_array_unref(session->fragment);
    session->fragment = g_steal_pointer(&named);
    return rk_metric_table_finish(table);
}

// The session's fragment from `first` up to `end`, with `arguments` (if any) inserted at `position`.
static RkReport *edit_fragment(RkSession *session, size_t first, size_t end, const char *const *arguments, int position,
                               GError **error)
{
    GPtrArray *fragment = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (size_t i = first; i < end; i++)
        g_ptr_array_add(fragment, g_strdupv(session->fragment->pdata[i]));
    if (arguments)
        g_ptr_array_insert(fragment, position, g_strdupv(rk_unconst(arguments)));
    return show_fragment(session, fragment, error);
}

RkReport *rk_view_csingle(RkSession *session, const char *const *arguments, GError **error)
{
    return edit_fragment(session, 0, 0, arguments, 0, error);
}

RkReport *rk_view_cprepend(RkSession *session, const char *const *arguments, GError **error)
{
    return edit_fragment(session, 0, session->fragment->len, arguments, 0, error);
}

RkReport *rk_view_cappend(RkSession *session, const char *const *arguments, GError **error)
{
    return edit_fragment(session, 0, session->fragment->len, arguments, -1, error);
}

static RkReport *shorten_fragment(RkSession *session, bool at_start, GError **error)
{
    size_t length = session->fragment->len;
    if (length == 0)
        return rk_refuse_null(error, "there is no stack fragment to shorten: -csingle FUNCTION starts one");
    if (length == 1)
        rk_session_warn(session, "the stack fragment keeps its only function");
    return edit_fragment(session, length > 1 && at_start, length - (length > 1 && !at_start), NULL, 0, error);
}

RkReport *rk_view_crmfirst(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    return shorten_fragment(session, true, error);
}

RkReport *rk_view_crmlast(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    return shorten_fragment(session, false, error);
}
