// -regions: for each name, the lengths of its regions, and the time that threads spent in them.
#include "experiment/dataset/regions.h"

#include "report/table/metric_table.h"
#include "report/views/views.h"

static bool is_of_regions(const RkMetrics *metrics, const RkMetric *metric)
{
    return (rk_metrics_packet_types(metrics, metric) & ~(1U << RK_PACKET_REGION)) == 0;
}

// Metrics of other packets are added up over nested regions, so they must be sums.
static bool suits_rows(const RkSession *session, const RkMetric *metric)
{
    uint32_t types = rk_metrics_packet_types(session->metrics, metric);
    return types == 1U << RK_PACKET_REGION || (types && metric->adds_up && !(types & 1U << RK_PACKET_REGION));
}

static void add_items(RkSession *session, RkColumns *columns, const char *const *names)
{
    for (; *names; names++) {
        RkItem item = {rk_metrics_private(session->metrics, *names, NULL), RK_EXCLUSIVE, .value = true};
        if (item.metric)
            g_array_append_val(columns->items, item);
    }
}

static RkColumns *choose_columns(G_GNUC_UNUSED void *view, RkSession *session, GError **error)
{
    static const char *const lengths[] = {"regioncnt", "regiontime", "regionmean", "regionmedian",
                                          "regionp99", "regionmax",  NULL};
    static const char *const states[] = {"totalcpu", "wait", "lock", "sleep", "stop", "datapfault", "unplaced", NULL};
    g_autoptr(RkColumns) asked = NULL, columns = g_new0(RkColumns, 1);
    columns->items = rk_metric_list_new();
    if ((session->settings.metric_list || session->settings.sort) && !(asked = rk_columns_new(session, error)))
        return NULL;
    bool has_lengths = false;
    for (size_t i = 0; asked && session->settings.metric_list && i < asked->items->len; i++) {
        RkItem item = g_array_index(asked->items, RkItem, i);
        if (suits_rows(session, item.metric)) {
            g_array_append_val(columns->items, item);
            has_lengths |= is_of_regions(session->metrics, item.metric);
        }
    }
    columns->hides_zeros = columns->items->len == 0;
    if (!has_lengths) {
        g_autoptr(GArray) sums = g_array_copy(columns->items);
        g_array_set_size(columns->items, 0);
        add_items(session, columns, lengths);
        g_array_append_vals(columns->items, sums->data, sums->len);
    }
    if (columns->hides_zeros)
        add_items(session, columns, states);
    columns->sort.item = g_array_index(columns->items, RkItem, !has_lengths); // regiontime, or the user's first
    const RkMetric *key = asked && session->settings.sort ? asked->sort.item.metric : NULL;
    if (key && (key->unit == RK_UNIT_TEXT || suits_rows(session, key)))
        columns->sort = asked->sort;
    return rk_metric_list_finish(columns->items, error) ? g_steal_pointer(&columns) : NULL;
}

// Some of the table's metrics, in groups.
typedef struct {
    GPtrArray *metrics;
    GArray *places; // of size_t: each one's number in the table
    RkValues *values;
} Part;

static void part_clear(Part *part)
{
    g_clear_pointer(&part->metrics, g_ptr_array_unref);
    g_clear_pointer(&part->places, g_array_unref);
    g_clear_pointer(&part->values, rk_values_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Part, part_clear)

static Part choose_part(const RkSlice *slice, const GPtrArray *metrics, bool of_regions)
{
    Part part = {g_ptr_array_new(), .places = g_array_new(FALSE, FALSE, sizeof(size_t))};
    for (size_t i = 0; i < metrics->len; i++) {
        if (is_of_regions(slice->metrics, metrics->pdata[i]) == of_regions) {
            g_ptr_array_add(part.metrics, metrics->pdata[i]);
            g_array_append_val(part.places, i);
        }
    }
    return part;
}

static void add_values(RkRowSet *rows, const RkRowId *id, const Part *part, size_t row)
{
    double *sums = rk_row_set_add(rows, id);
    for (size_t i = 0; i < part->metrics->len; i++)
        sums[g_array_index(part->places, size_t, i) * RK_FLAVORS] += rk_values_get(part->values, row, i, RK_EXCLUSIVE);
}

// A name that has time and no region that passes the filter has no mean either.
static void add_name(RkRowSet *rows, GHashTable *names, const RkSlice *slice, const Part *lengths, RkText name)
{
    if (!g_hash_table_add(names, GUINT_TO_POINTER(name)))
        return;
    double *values = rk_row_set_add(rows, &(RkRowId){{name}});
    for (size_t i = 0; i < lengths->metrics->len; i++)
        values[g_array_index(lengths->places, size_t, i) * RK_FLAVORS] =
            rk_metrics_empty_value(slice->metrics, lengths->metrics->pdata[i]);
}

static bool fill(G_GNUC_UNUSED void *view, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows,
                 RkReport *report, GError **error)
{
    enum { PROCESS, ID, NAME };
    static const RkGrouping by_name = {RK_PACKET_REGION, .keys = {"REGION"}};
    static const RkGrouping by_region = {RK_EVERY_PACKET_TYPE, {"EXPID", "REGION_ID", "REGION"}, "REGION_ID"};
    if (!rk_dataset_has_feature(slice->dataset, rk_schema_packet(RK_PACKET_REGION)->name))
        return true;
    g_auto(Part) lengths = choose_part(slice, metrics, true), sums = choose_part(slice, metrics, false);
    if (!(lengths.values = rk_slice_query_groups(slice, lengths.metrics, &by_name, report, error)))
        return false;
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL), counted = g_hash_table_new(NULL, NULL);
    add_values(rows, NULL, &lengths, RK_ROW_TOTAL);
    for (size_t row = 0; row < rk_values_row_count(lengths.values); row++) {
        RkText name = rk_values_key(lengths.values, row, 0);
        g_hash_table_add(names, GUINT_TO_POINTER(name));
        add_values(rows, &(RkRowId){{name}}, &lengths, row);
    }
    if (sums.metrics->len == 0)
        return true;
    if (!(sums.values = rk_slice_query_groups(slice, sums.metrics, &by_region, report, error)))
        return false;
    add_values(rows, NULL, &sums, RK_ROW_TOTAL);
    const GArray *regions = NULL;
    for (size_t row = 0; row < rk_values_row_count(sums.values); row++) {
        int64_t process = rk_values_key(sums.values, row, PROCESS);
        if ((row == 0 || process != rk_values_key(sums.values, row - 1, PROCESS)) &&
            !(regions = rk_regions_of_process(slice->dataset, process, error)))
            return false;
        RkTimedRegion lost = {.name = rk_values_key(sums.values, row, NAME)};
        const RkTimedRegion *region = rk_regions_find(regions, rk_values_key(sums.values, row, ID)) ?: &lost;
        g_hash_table_remove_all(counted);
        for (; region; region = rk_region_parent(region)) {
            add_name(rows, names, slice, &lengths, region->name);
            if (g_hash_table_add(counted, GUINT_TO_POINTER(region->name)))
                add_values(rows, &(RkRowId){{region->name}}, &sums, row);
        }
    }
    return true;
}

static void name_row(void *session, const RkRowId *id, RkCell *name)
{
    name->text =
        id->parts[0] ? rk_catalog_text(rk_dataset_catalog(((RkSession *)session)->dataset), id->parts[0]) : "<unnamed>";
}

RkReport *rk_view_regions(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    static const RkTableSource source = {"regions", "Regions",        RK_TABLE_PLAIN,           "Region",
                                         fill,      .name = name_row, .columns = choose_columns};
    if (!rk_session_require(session, RK_PACKET_REGION, &(RkReport){.view = source.view}, error) ||
        !rk_session_metrics(session, error))
        return NULL;
    return rk_metric_table_report(session, &source, session, error);
}
