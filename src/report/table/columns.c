#include "report/table/columns.h"

// One rc file serves all experiments, so a default that this one cannot give is passed over. A faulty definition is
// not. Takes over `problem`.
static bool pass_over(RkSession *session, const RkDefault *item, GError *problem, GError **error)
{
    if (problem->domain != RK_METRICS_ERROR)
        return RK_PASS_ON(error, problem);
    if (problem->code == RK_METRICS_ERROR_UNKNOWN)
        rk_session_warn(session, "%s: %s", item->origin, problem->message);
    g_error_free(problem);
    return true;
}

static bool has_values(const GArray *list)
{
    for (size_t i = 0; i < list->len; i++)
        if (g_array_index(list, RkItem, i).metric->unit != RK_UNIT_TEXT)
            return true;
    return false;
}

static bool add_default_items(GArray *list, RkSession *session, GError **error)
{
    const GArray *defaults = session->default_metrics.items;
    RK_EACH (const RkDefault, item, defaults) {
        GError *problem = NULL;
        if (!rk_metric_list_add(list, session->metrics, item->text, true, &problem) &&
            !pass_over(session, item, problem, error))
            return false;
    }
    if (has_values(list))
        return true;
    g_array_set_size(list, 0);
    if (!rk_metric_list_add_defaults(list, session->metrics, error))
        return false;
    if (!has_values(list))
        rk_session_warn(session, "no metric that is shown by default was recorded; `analyze -metric_list` lists what "
                                 "-metrics can show, and `collect -p on` records time");
    return true;
}

static bool choose_sort(RkColumns *columns, RkSession *session, GError **error)
{
    if (session->settings.sort)
        return rk_sort_key_parse(&columns->sort, columns->items, session->metrics, session->settings.sort, error);
    columns->sort = rk_sort_key_default(columns->items);
    const GArray *defaults = session->default_sorts.items;
    for (size_t i = 0; session->settings.sort_by_default && i < defaults->len; i++) {
        const RkDefault *item = &g_array_index(defaults, RkDefault, i);
        GError *problem = NULL;
        if (rk_sort_key_parse(&columns->sort, columns->items, session->metrics, item->text, &problem))
            break;
        if (!pass_over(session, item, problem, error))
            return false;
    }
    return true;
}

// Whoever sorts by a metric without choosing the columns wants to see it.
static void show_sort_key(RkColumns *columns)
{
    const RkItem *key = &columns->sort.item;
    RK_EACH (const RkItem, item, columns->items)
        if (item->metric == key->metric && item->flavor == key->flavor)
            return;
    if (key->metric->unit != RK_UNIT_TEXT)
        g_array_prepend_vals(columns->items, key, 1);
}

RkColumns *rk_columns_new(RkSession *session, GError **error)
{
    RkMetrics *metrics = rk_session_metrics(session, error);
    if (!metrics)
        return NULL;
    g_autoptr(RkColumns) columns = g_new0(RkColumns, 1);
    columns->items = rk_metric_list_new();
    bool listed = session->settings.metric_list
                      ? rk_metric_list_add(columns->items, metrics, session->settings.metric_list, false, error)
                      : add_default_items(columns->items, session, error);
    if (!listed || !rk_metric_list_finish(columns->items, error) || !choose_sort(columns, session, error))
        return NULL;
    if (!session->settings.metric_list)
        show_sort_key(columns);
    return g_steal_pointer(&columns);
}

void rk_columns_free(RkColumns *columns)
{
    g_array_unref(columns->items);
    g_free(columns);
}

bool rk_columns_are_free(const RkSession *session)
{
    return rk_session_is_read_by_eye(session) && !session->settings.metric_list &&
           session->default_metrics.items->len == 0;
}

void rk_columns_drop_flavors(RkColumns *columns)
{
    RkItem *items = (RkItem *)columns->items->data;
    size_t kept = 0;
    for (size_t i = 0; i < columns->items->len; i++) {
        size_t same = 0;
        while (same < kept && items[same].metric != items[i].metric)
            same++;
        if (same == kept)
            items[kept++] = items[i];
        items[same].flavor = RK_EXCLUSIVE;
        items[same].value |= items[i].value;
        items[same].percent |= items[i].percent;
    }
    g_array_set_size(columns->items, kept);
    columns->sort.item.flavor = RK_EXCLUSIVE;
}

RkCellKind rk_metric_cell_kind(const RkMetric *metric)
{
    static const RkCellKind kinds[] = {
        [RK_UNIT_NONE] = RK_CELL_NUMBER,
        [RK_UNIT_COUNT] = RK_CELL_COUNT,
        [RK_UNIT_BYTES] = RK_CELL_BYTES,
        [RK_UNIT_SECONDS] = RK_CELL_SECONDS,
        [RK_UNIT_RATIO] = RK_CELL_RATIO,
        [RK_UNIT_PERCENT] = RK_CELL_FRACTION,
        [RK_UNIT_ADDRESS] = RK_CELL_ADDRESS,
        [RK_UNIT_TEXT] = RK_CELL_TEXT,
        [RK_UNIT_PER_SECOND] = RK_CELL_PER_SECOND,
        [RK_UNIT_BYTES_PER_SECOND] = RK_CELL_BYTES_PER_SECOND,
        [RK_UNIT_SECONDS_PER_BYTE] = RK_CELL_SECONDS_PER_BYTE,
        [RK_UNIT_BYTE_SECONDS] = RK_CELL_BYTE_SECONDS,
    };
    return kinds[metric->unit];
}
