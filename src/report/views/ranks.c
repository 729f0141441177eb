// -ranks: a row for each rank of a parallel job, the slowest first.
#include "report/table/metric_table.h"
#include "report/views/balance.h"
#include "report/views/views.h"

#include <inttypes.h>
#include <math.h>

typedef struct {
    RkRankOrThread worker;
    char name[sizeof "Rank -9223372036854775808"];
    double value; // of the metric that orders the rows
} Rank;

typedef struct {
    const RkCatalog *catalog;
    GHashTable *ranks;      // by number
    const RkMetric *metric; // that orders the rows; NULL in a comparison, or if none does
    RkVariation whole;
} View;

static Rank *find_rank(const View *view, int64_t number)
{
    return g_hash_table_lookup(view->ranks, &number);
}

static void adjust_columns(void *data, RkSession *session, RkColumns *columns)
{
    static const char *const companions[] = {"mpiwait", "mpitime", "mpibytessent", "mpibytesrecv"};
    View *view = data;
    RkItem items[1 + G_N_ELEMENTS(companions)] = {{rk_work_metric(session->metrics, RK_OVER_RANKS), .value = true}};
    size_t count = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(companions); i++) {
        items[count] = (RkItem){rk_metrics_find(session->metrics, companions[i], NULL), .value = true};
        count += items[count].metric != NULL;
    }
    if (items[0].metric && count > 1)
        rk_columns_prefer(columns, session, items, count);
    if (!session->comparison && rk_metric_has_flavors(columns->sort.item.metric))
        view->metric = columns->sort.item.metric;
}

// A rank that has no packets still has a row. Of several runs, the first gives the host.
static void add_ranks(View *view, const GArray *workers, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows)
{
    RK_EACH (const RkRankOrThread, worker, workers) {
        if (!find_rank(view, worker->rank)) {
            Rank *rank = RK_NEW((Rank){.worker = *worker});
            g_snprintf(rank->name, sizeof rank->name, "Rank %" PRId64, worker->rank);
            g_hash_table_insert(view->ranks, &rank->worker.rank, rank);
        }
    }
    g_autofree double *empty = g_new(double, (size_t)metrics->len *RK_FLAVORS);
    for (size_t i = 0; i < (size_t)metrics->len * RK_FLAVORS; i++)
        empty[i] = rk_metrics_empty_value(slice->metrics, metrics->pdata[i / RK_FLAVORS]);
    for (size_t i = 0; i < workers->len; i++)
        memcpy(rk_row_set_add(rows, &(RkRowId){{g_array_index(workers, RkRankOrThread, i).rank}}), empty,
               (size_t)metrics->len * RK_FLAVORS * sizeof *empty);
}

static void find_variation(View *view, const RkRowSet *rows, size_t metric)
{
    RkVariation whole = {NAN, NAN, NAN, NULL};
    long double sum = 0;
    size_t count = 0;
    for (size_t row = 0; row < rk_row_set_count(rows); row++) {
        Rank *rank = find_rank(view, rk_row_set_id(rows, row)->parts[0]);
        rank->value = rk_row_set_values(rows, 0, row)[metric * RK_FLAVORS];
        if (isnan(rank->value))
            continue;
        if (count++ == 0 || rank->value > whole.maximum)
            whole.highest = &rank->worker;
        whole.minimum = fmin(whole.minimum, rank->value);
        whole.maximum = fmax(whole.maximum, rank->value);
        sum += rank->value;
    }
    whole.mean = count > 0 ? (double)(sum / count) : NAN;
    view->whole = whole;
}

static bool fill(void *data, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows, RkReport *report,
                 GError **error)
{
    static const RkGrouping by_rank = {RK_EVERY_PACKET_TYPE, .keys = {"RANK"}, .where = "RANK >= 0"};
    View *view = data;
    g_autoptr(GArray) workers = rk_ranks_or_threads_list(slice->dataset, slice->filter, RK_OVER_RANKS, error);
    g_autoptr(RkValues) values = workers ? rk_slice_query_groups(slice, metrics, &by_rank, report, error) : NULL;
    if (!values)
        return false;
    add_ranks(view, workers, slice, metrics, rows);
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t row = 0; row < rk_values_row_count(values); row++)
        if (find_rank(view, rk_values_key(values, row, 0)))
            rk_row_set_copy(rows, &(RkRowId){{rk_values_key(values, row, 0)}}, values, row);
    unsigned index;
    if (view->metric && g_ptr_array_find(rk_unconst(metrics), view->metric, &index))
        find_variation(view, rows, index);
    return true;
}

static void name_row(void *view, const RkRowId *id, RkCell *name)
{
    name->text = find_rank(view, id->parts[0])->name;
}

static int order_rows(G_GNUC_UNUSED void *view, const RkRowId *a, const RkRowId *b)
{
    return (a->parts[0] > b->parts[0]) - (a->parts[0] < b->parts[0]);
}

static const RkColumn labels[] = {
    {RK_IN_DATA, RK_LAYOUT_LABEL, .key = "rank"},
    {RK_IN_ALL, RK_LAYOUT_LABEL, "host", .heading = "Host"},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, "times_mean", .unit = RK_CELL_RATIO},
};

static void label_row(void *data, const RkRowId *id, RkCell *cells)
{
    const View *view = data;
    if (!id)
        return;
    const Rank *rank = find_rank(view, id->parts[0]);
    cells[0] = (RkCell){RK_CELL_ID, .number = (double)rank->worker.rank};
    cells[1] = (RkCell){RK_CELL_TEXT, .text = rk_catalog_text(view->catalog, rank->worker.host)};
    if (view->metric)
        cells[2] = (RkCell){RK_CELL_RATIO, .number = view->whole.mean != 0 ? rank->value / view->whole.mean : NAN};
}

RkReport *rk_view_ranks(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkTableSource source = {"ranks",
                                         "Ranks",
                                         RK_TABLE_EXCLUSIVE,
                                         .fill = fill,
                                         .name = name_row,
                                         .order = order_rows,
                                         .adjust_columns = adjust_columns,
                                         .labels = labels,
                                         .label_count = G_N_ELEMENTS(labels),
                                         .label = label_row};
    if (!rk_session_require_ranks(session, "ranks", error))
        return NULL;
    g_autoptr(GHashTable) ranks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    View view = {rk_dataset_catalog(session->dataset), .ranks = ranks};
    RkReport *report = rk_metric_table_report(session, &source, &view, error);
    if (report && view.metric)
        rk_balance_add_captions(report, view.metric, view.whole, RK_OVER_RANKS, view.catalog);
    return report;
}
