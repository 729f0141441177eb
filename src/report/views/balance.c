#include "report/views/balance.h"

#include "report/base/error.h"
#include "report/render/figure.h"

#include <inttypes.h>

const RkMetric *rk_work_metric(RkMetrics *metrics, RkImbalanceOver kind)
{
    static const char *const choices[][3] = {
        [RK_OVER_RANKS] = {"mpiwork", "ompwork", "totalcpu"},
        [RK_OVER_THREADS] = {"ompwork", "mpiwork", "totalcpu"},
    };
    const RkMetric *metric = NULL;
    for (size_t i = 0; !metric && i < G_N_ELEMENTS(choices[kind]); i++)
        metric = rk_metrics_find(metrics, choices[kind][i], NULL);
    return metric;
}

void rk_columns_prefer(RkColumns *columns, const RkSession *session, const RkItem *items, size_t count)
{
    if (session->settings.metric_list)
        return;
    if (!session->settings.sort)
        columns->sort = (RkSortKey){.item = items[0]};
    const RkItem *key = &columns->sort.item;
    bool shows_key = key->metric->unit == RK_UNIT_TEXT;
    for (size_t i = 0; i < count; i++)
        shows_key |= items[i].metric == key->metric && items[i].flavor == key->flavor;
    g_array_set_size(columns->items, 0);
    if (!shows_key)
        g_array_append_vals(columns->items, key, 1);
    g_array_append_vals(columns->items, items, count);
    rk_metric_list_finish(columns->items, NULL);
}

bool rk_session_require_ranks(RkSession *session, const char *command, GError **error)
{
    if (!rk_session_metrics(session, error))
        return false;
    return rk_dataset_has_ranks(session->dataset) ||
           rk_refuse(error,
                     "-%s needs a parallel job: record one with `mpirun collect -m on PROGRAM`; "
                     "`-imbalance threads` compares threads",
                     command);
}

static char *describe(const RkRankOrThread *worker, RkImbalanceOver kind, const RkCatalog *catalog)
{
    GString *text = g_string_new(NULL);
    if (kind == RK_OVER_THREADS)
        g_string_printf(text, "thread %" PRId64 " (%s)%s", worker->tid, rk_catalog_text(catalog, worker->name),
                        worker->rank >= 0 ? " of " : "");
    if (worker->rank >= 0)
        g_string_append_printf(text, "rank %" PRId64 " on %s", worker->rank, rk_catalog_text(catalog, worker->host));
    return g_string_free(text, FALSE);
}

void rk_balance_add_captions(RkReport *report, const RkMetric *metric, RkVariation whole, RkImbalanceOver kind,
                             const RkCatalog *catalog)
{
    const double values[] = {whole.minimum, whole.mean, whole.maximum};
    RkFigure figures[G_N_ELEMENTS(values)];
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        figures[i] = rk_figure_readable(&(RkCell){rk_metric_cell_kind(metric), .number = values[i]}, true);
    g_ptr_array_add(report->captions, g_strdup_printf("%s: minimum %s%s, mean %s%s, maximum %s%s", metric->title,
                                                      figures[0].digits, figures[0].unit, figures[1].digits,
                                                      figures[1].unit, figures[2].digits, figures[2].unit));
    if (!whole.highest || whole.maximum == whole.minimum)
        return;
    g_autofree char *who = describe(whole.highest, kind, catalog);
    g_autofree char *ratio =
        whole.minimum >= 0 ? g_strdup_printf(", at %.2f times the mean", whole.maximum / whole.mean) : NULL;
    g_ptr_array_add(report->captions,
                    g_strconcat(metric->unit == RK_UNIT_SECONDS ? "Slowest: " : "Highest: ", who, ratio, NULL));
}
