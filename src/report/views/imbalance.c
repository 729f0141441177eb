// -imbalance: each function's minimum, mean and maximum over the ranks or the threads.
#include "report/base/error.h"
#include "report/base/names.h"
#include "report/table/metric_table.h"
#include "report/views/balance.h"
#include "report/views/views.h"

#include <math.h>

enum { ROOMY_WIDTH = 120 };

typedef struct {
    RkImbalanceOver kind;
    bool has_ranks;
    const RkCatalog *catalog;
    RkColumns *columns;
    GArray *items;      // of RkItem: those that are shown
    RkItem key;         // whose excess is shown, and orders the rows unless their names do
    GPtrArray *metrics; // of both
    GArray *workers;
    RkImbalance *spreads;
    RkNames *names;
    double *excesses, *maxima; // by function; the second breaks ties
    RkReport *report;
} View;

static void view_clear(View *view)
{
    g_clear_pointer(&view->columns, rk_columns_free);
    g_array_unref(view->items);
    g_ptr_array_unref(view->metrics);
    g_clear_pointer(&view->spreads, rk_imbalance_free);
    g_clear_pointer(&view->workers, g_array_unref);
    g_clear_pointer(&view->names, rk_names_free);
    g_free(view->excesses);
    g_free(view->maxima);
    g_clear_pointer(&view->report, rk_report_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(View, view_clear)

// Choosing

static bool choose_workers(View *view, RkSession *session, const char *word, GError **error)
{
    int choice = rk_choose("imbalance", word, (const char *[]){"ranks", "threads", NULL}, error);
    bool wants_ranks = word && choice == 0;
    if (choice < 0)
        return false;
    if (wants_ranks ? !rk_session_require_ranks(session, "imbalance ranks", error)
                    : !rk_session_metrics(session, error))
        return false;
    view->catalog = rk_dataset_catalog(session->dataset);
    view->has_ranks = rk_dataset_has_ranks(session->dataset);
    view->kind = (word ? wants_ranks : view->has_ranks) ? RK_OVER_RANKS : RK_OVER_THREADS;
    view->workers = rk_ranks_or_threads_list(session->dataset, session->filter, view->kind, error);
    if (view->workers && view->workers->len == 0)
        return rk_refuse(error, "-imbalance has no %s to compare: %s",
                         view->kind == RK_OVER_RANKS ? "ranks" : "threads",
                         session->filter ? "none is selected" : "the recording tells of none");
    return view->workers != NULL;
}

static void add_metric(View *view, const RkMetric *metric)
{
    if (!g_ptr_array_find(view->metrics, metric, NULL))
        g_ptr_array_add(view->metrics, rk_unconst(metric));
}

// Facts about a function, such as its size, do not vary.
static bool choose_items(View *view, RkSession *session, GError **error)
{
    view->columns = rk_columns_new(session, error);
    if (!view->columns)
        return false;
    const RkMetric *work = rk_work_metric(session->metrics, view->kind);
    const RkItem both[] = {{work, RK_EXCLUSIVE, .value = true}, {work, RK_INCLUSIVE, .value = true}};
    if (work)
        rk_columns_prefer(view->columns, session, both, G_N_ELEMENTS(both));
    RK_EACH (const RkItem, item, view->columns->items) {
        if (!item->metric->is_static && (item->value || item->percent)) {
            g_array_append_vals(view->items, item, 1);
            add_metric(view, item->metric);
        }
    }
    if (view->items->len == 0)
        return rk_refuse(error, "-imbalance needs a metric that was measured; `analyze -metric_list` lists them");
    view->key =
        view->columns->sort.item.metric->is_static ? g_array_index(view->items, RkItem, 0) : view->columns->sort.item;
    add_metric(view, view->key.metric);
    return true;
}

// Measuring and ordering

static RkVariation variation_of(const View *view, size_t row, const RkItem *item)
{
    unsigned metric = 0;
    g_ptr_array_find(view->metrics, item->metric, &metric);
    return rk_imbalance_get(view->spreads, row, metric, item->flavor);
}

// A function that only calls others has no exclusive value, so the first column that has one is then used.
static RkVariation deciding_variation(const View *view, size_t row)
{
    RkVariation variation = variation_of(view, row, &view->key);
    for (size_t i = 0; i < view->items->len && (isnan(variation.mean) || (!variation.minimum && !variation.maximum));
         i++)
        variation = variation_of(view, row, &g_array_index(view->items, RkItem, i));
    return variation;
}

static double excess_of(const View *view, size_t row)
{
    RkVariation variation = variation_of(view, row, &view->key);
    return variation.maximum - variation.mean;
}

static int compare_names(const View *view, size_t a, size_t b)
{
    return strcmp(rk_names_name(view->names, a), rk_names_name(view->names, b))
               ?: g_strcmp0(rk_names_qualifier(view->names, a), rk_names_qualifier(view->names, b));
}

// By excess, then by maximum, then by name.
static int compare_rows(const void *left, const void *right, void *data)
{
    const View *view = data;
    const RkSortKey *sort = &view->columns->sort;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    const double *values = view->excesses[a] == view->excesses[b] ? view->maxima : view->excesses;
    return rk_sort_key_compare(sort, values[a], values[b]) ?: rk_sort_key_name_sign(sort) * compare_names(view, a, b);
}

static GArray *order_functions(View *view, const RkSession *session)
{
    GArray *functions = g_array_new(FALSE, FALSE, sizeof(size_t));
    view->excesses = g_new0(double, rk_imbalance_row_count(view->spreads));
    view->maxima = g_new0(double, rk_imbalance_row_count(view->spreads));
    for (size_t function = 0; function < rk_imbalance_row_count(view->spreads); function++) {
        if (rk_imbalance_presence(view->spreads, function) > 0) {
            g_array_append_val(functions, function);
            view->excesses[function] = excess_of(view, function);
            view->maxima[function] = deciding_variation(view, function).maximum;
        }
    }
    view->names = rk_session_names(session, functions);
    g_array_sort_with_data(functions, compare_rows, view);
    return functions;
}

// The report

static const char *flavor_word(const RkItem *item)
{
    return item->flavor == RK_EXCLUSIVE ? "exclusive" : "inclusive";
}

static void add_captions(const View *view)
{
    const RkSortKey *sort = &view->columns->sort;
    g_autofree char *order =
        sort->item.metric->unit == RK_UNIT_TEXT
            ? g_strdup("Name")
            : g_strdup_printf("the excess of %s %s", flavor_word(&view->key), view->key.metric->title);
    g_ptr_array_insert(view->report->captions, 0,
                       g_strdup_printf("Functions over %u %s%s, sorted by %s%s", view->workers->len,
                                       view->kind == RK_OVER_RANKS ? "rank" : "thread",
                                       view->workers->len == 1 ? "" : "s", order, sort->reversed ? ", reversed" : ""));
    rk_balance_add_captions(view->report, view->key.metric, variation_of(view, RK_ROW_TOTAL, &view->key), view->kind,
                            view->catalog);
}

static void add_item_columns(RkReport *report, const RkItem *item, RkFormats formats)
{
    static const char *const keys[] = {"min", "mean", "max"}, *const headings[] = {"Min", "Mean", "Max"};
    g_autofree char *title = g_strconcat(item->flavor == RK_EXCLUSIVE ? "Excl. " : "Incl. ", item->metric->title, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *key = g_strdup_printf("%c.%s.%s", flavor_word(item)[0], item->metric->name, keys[i]);
        rk_report_add_column(
            report, (RkColumn){formats, RK_LAYOUT_NUMBER, key, headings[i], title, rk_metric_cell_kind(item->metric)});
    }
}

static void add_columns(const View *view, const RkSession *session)
{
    static const char *const identity[] = {"name", "symbol", "object", "file"};
    for (size_t i = 0; i < G_N_ELEMENTS(identity); i++)
        rk_report_add_column(view->report, (RkColumn){RK_IN_JSON, RK_LAYOUT_LABEL, .key = identity[i]});
    // Columns that nobody asked for must not crowd out the names.
    int width = rk_output_width(session->output);
    bool is_tight = !session->settings.metric_list && width > 0 && width < ROOMY_WIDTH;
    RkFormats optional = is_tight ? RK_IN_DATA : RK_IN_ALL;
    RK_EACH (const RkItem, item, view->items) {
        bool is_key = item->metric == view->key.metric && item->flavor == view->key.flavor;
        add_item_columns(view->report, item, is_key ? RK_IN_ALL : optional);
    }

    RkFormats of_ranks = view->has_ranks ? RK_IN_ALL : 0, of_threads = view->kind == RK_OVER_THREADS ? RK_IN_ALL : 0;
    const char *title = view->key.metric->unit == RK_UNIT_SECONDS ? "Slowest" : "Highest";
    const RkColumn columns[] = {
        {RK_IN_ALL, RK_LAYOUT_NUMBER, "excess", "Excess", .unit = rk_metric_cell_kind(view->key.metric)},
        {optional, RK_LAYOUT_NUMBER, "seen_in", "Seen in", .unit = RK_CELL_COUNT},
        {of_ranks, RK_LAYOUT_LABEL, "rank", "Rank", .title = title},
        {of_ranks | RK_IN_DATA, RK_LAYOUT_LABEL, "host", "Host", .title = title},
        {of_threads & RK_IN_DATA, RK_LAYOUT_NUMBER, .key = "pid"},
        {of_threads, RK_LAYOUT_LABEL, "tid", "TID", .title = title},
        {of_threads & (of_ranks ? optional : RK_IN_ALL), RK_LAYOUT_LABEL, "thread_name", "Thread", .title = title},
        {RK_IN_TEXT | RK_IN_CSV, RK_LAYOUT_NAME, "name", .heading = "Name"},
    };
    rk_report_add_columns(view->report, columns, G_N_ELEMENTS(columns));
}

static void add_id(RkReport *report, int64_t id)
{
    rk_report_add_cell(report, (RkCell){id < 0 ? RK_CELL_EMPTY : RK_CELL_ID, .number = (double)id});
}

// Where all are equal, none is slowest.
static void add_slowest(const View *view, size_t row)
{
    RkVariation variation = deciding_variation(view, row);
    const RkRankOrThread *worker = variation.maximum > variation.minimum ? variation.highest : NULL;
    add_id(view->report, worker ? worker->rank : -1);
    rk_report_add_text(view->report, worker ? rk_catalog_text(view->catalog, worker->host) : NULL);
    add_id(view->report, worker ? worker->pid : -1);
    add_id(view->report, worker ? worker->tid : -1);
    rk_report_add_text(view->report, worker ? rk_catalog_text(view->catalog, worker->name) : NULL);
}

static void add_row(const View *view, size_t row)
{
    RkCell name = {RK_CELL_TEXT, .text = row == RK_ROW_TOTAL ? "<Total>" : rk_names_name(view->names, row),
                   .qualifier = row == RK_ROW_TOTAL ? NULL : rk_names_qualifier(view->names, row)};
    rk_report_add_cell(view->report, name);
    rk_report_add_identity(view->report, view->catalog, row == RK_ROW_TOTAL ? RK_NO_FUNCTION : row);
    RK_EACH (const RkItem, item, view->items) {
        RkVariation variation = variation_of(view, row, item);
        rk_report_add_number(view->report, rk_metric_cell_kind(item->metric), variation.minimum);
        rk_report_add_number(view->report, rk_metric_cell_kind(item->metric), variation.mean);
        rk_report_add_number(view->report, rk_metric_cell_kind(item->metric), variation.maximum);
    }
    rk_report_add_number(view->report, rk_metric_cell_kind(view->key.metric), excess_of(view, row));
    rk_report_add_number(view->report, RK_CELL_COUNT, (double)rk_imbalance_presence(view->spreads, row));
    add_slowest(view, row);
    rk_report_add_cell(view->report, name);
}

RkReport *rk_view_imbalance(RkSession *session, const char *over, GError **error)
{
    g_auto(View) view = {
        .items = rk_metric_list_new(), .metrics = g_ptr_array_new(), .report = rk_report_new("imbalance")};
    if (!choose_workers(&view, session, over, error) || !choose_items(&view, session, error))
        return NULL;
    RkQuery query = rk_session_new_query(session, view.metrics);
    view.spreads = rk_query_imbalance(session->metrics, &query, view.kind, view.workers, error);
    if (!view.spreads)
        return NULL;
    rk_session_note_settings(session, rk_imbalance_warnings(view.spreads), view.report);
    g_autoptr(GArray) functions = order_functions(&view, session);
    add_captions(&view);
    add_columns(&view, session);
    add_row(&view, RK_ROW_TOTAL);
    size_t shown = MIN(functions->len, rk_session_row_limit(session) - 1);
    for (size_t i = 0; i < shown; i++)
        add_row(&view, g_array_index(functions, size_t, i));
    view.report->rows_left_out = functions->len - shown;
    return g_steal_pointer(&view.report);
}
