// In a comparison each part is a layer of the rows, which holds the metrics and then their variances.
#include "report/compare/measures.h"

#include "report/compare/noise.h"

#include <math.h>

bool rk_fill_functions(G_GNUC_UNUSED void *view, const RkSlice *slice, const GPtrArray *metrics, RkRowSet *rows,
                       RkReport *report, GError **error)
{
    g_autoptr(RkValues) values = rk_slice_query_groups(slice, metrics, NULL, report, error);
    if (!values)
        return false;
    rk_row_set_copy(rows, NULL, values, RK_ROW_TOTAL);
    for (size_t function = 0; function < rk_values_row_count(values); function++)
        if (rk_values_has_packets(values, function))
            rk_row_set_copy(rows, &(RkRowId){{(int64_t)function}}, values, function);
    return true;
}

// `metrics` are bound to the session's whole dataset. Returns them as bound to the slice, and then their variances.
static GPtrArray *metrics_of_part(RkMeasures *measures, const RkSlice *slice, const GPtrArray *metrics)
{
    GPtrArray *own = g_ptr_array_new();
    bool has_warned = false;
    for (size_t i = 0; i < metrics->len; i++) {
        g_autoptr(GError) problem = NULL;
        const RkMetric *metric = rk_metrics_same(slice->metrics, slice->session->metrics, metrics->pdata[i], &problem);
        if (!metric) {
            g_prefix_error(&problem, "%s: ", rk_dataset_experiments(slice->dataset, &(size_t){0})->path);
            if (!has_warned)
                rk_session_warn(slice->session, "%s; what a run lacks is undefined there", problem->message);
            has_warned = true;
            if (!measures->unrecorded)
                measures->unrecorded = g_steal_pointer(&problem);
            metric = rk_metrics_private(slice->metrics, "unrecorded = 1 / 0", NULL);
        }
        g_ptr_array_add(own, rk_unconst(metric));
    }
    for (size_t i = 0; i < metrics->len; i++)
        g_ptr_array_add(own, rk_unconst(rk_metrics_variance(slice->metrics, own->pdata[i])));
    return own;
}

static void warn_of_unsplit(RkSession *session, const RkComparison *comparison, const GPtrArray *metrics)
{
    uint32_t types = 0;
    for (size_t i = 0; i < metrics->len; i++)
        types |= rk_metrics_packet_types(session->metrics, metrics->pdata[i]);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if ((types & comparison->unsplit_types) >> type & 1)
            rk_session_warn(session, "%s has no value for `%s` packets, so their metrics are the same in every column",
                            session->settings.compare.by, rk_schema_packet(type)->name);
}

// The baseline's packets are those with a negative value.
static bool find_base_totals(RkMeasures *measures, RkSession *session, const GPtrArray *metrics, GError **error)
{
    g_autofree char *text = g_strdup_printf("(%s\n) && HWCINT < 0", session->filter ? session->filter_text : "1");
    g_autoptr(RkFilter) filter =
        rk_filter_new(session->dataset, rk_definitions_macros(session->definitions), "-filters", text, error);
    RkQuery query = rk_session_new_query(session, metrics);
    query.filter = filter;
    g_autoptr(RkValues) values = filter ? rk_query_functions(session->metrics, &query, error) : NULL;
    measures->base_totals = g_new0(double, metrics->len);
    for (size_t i = 0; values && i < metrics->len; i++)
        measures->base_totals[i] = fabs(rk_values_get(values, RK_ROW_TOTAL, i, RK_EXCLUSIVE));
    return values != NULL;
}

RkMeasures *rk_measures_new(RkSession *session, RkComparison *comparison, const GPtrArray *metrics, RkFill fill,
                            void *view, RkReport *report, GError **error)
{
    size_t part_count = comparison ? comparison->parts->len : 1;
    g_autoptr(RkMeasures) measures = g_new(RkMeasures, 1);
    *measures = (RkMeasures){comparison, comparison ? comparison->groups->len : 1,
                             rk_row_set_new((size_t)metrics->len * (comparison ? 2 : 1)), metrics->len,
                             .empty_values = g_new(double, part_count * metrics->len)};
    bool is_filled = comparison || !rk_dataset_is_difference(session->dataset) ||
                     find_base_totals(measures, session, metrics, error);
    for (size_t part = 0; is_filled && part < part_count; part++) {
        RkSlice slice = rk_comparison_slice(session, comparison, part);
        g_autoptr(GPtrArray) own =
            comparison ? metrics_of_part(measures, &slice, metrics) : g_ptr_array_ref(rk_unconst(metrics));
        for (size_t i = 0; i < metrics->len; i++)
            measures->empty_values[part * metrics->len + i] = rk_metrics_empty_value(slice.metrics, own->pdata[i]);
        rk_row_set_begin_layer(measures->rows);
        is_filled = fill(view, &slice, own, measures->rows, report, error);
    }
    if (comparison) {
        comparison->was_shown = true;
        warn_of_unsplit(session, comparison, metrics);
    }
    return is_filled ? g_steal_pointer(&measures) : NULL;
}

void rk_measures_free(RkMeasures *measures)
{
    g_clear_error(&measures->unrecorded);
    g_free(measures->empty_values);
    g_free(measures->base_totals);
    rk_row_set_free(measures->rows);
    g_free(measures);
}

static RkGroup group_at(const RkMeasures *measures, size_t group)
{
    return measures->comparison ? *rk_comparison_group(measures->comparison, group) : (RkGroup){.part_count = 1};
}

static RkMoments moments_of(const RkMeasures *measures, size_t number, RkMeasure measure)
{
    RkGroup group = group_at(measures, number);
    size_t at = measure.metric * RK_FLAVORS + measure.flavor, variance_at = at + measures->metric_count * RK_FLAVORS;
    RkMoments moments = {0};
    for (size_t part = group.first_part; part < group.first_part + group.part_count; part++) {
        const double *values = rk_row_set_values(measures->rows, part, measure.row);
        if (values)
            rk_moments_add(&moments, values[at], measures->comparison ? values[variance_at] : NAN);
        else
            rk_moments_add(&moments, measures->empty_values[part * measures->metric_count + measure.metric], 0);
    }
    return moments;
}

double rk_measures_value(const RkMeasures *measures, size_t group, RkMeasure measure)
{
    RkMoments moments = moments_of(measures, group, measure);
    return rk_moments_mean(&moments);
}

double rk_measures_whole(const RkMeasures *measures, size_t group, RkMeasure whole)
{
    return measures->base_totals ? measures->base_totals[whole.metric] : rk_measures_value(measures, group, whole);
}

double rk_measures_noise(const RkMeasures *measures, size_t group, RkMeasure measure)
{
    RkMoments baseline = moments_of(measures, 0, measure), other = moments_of(measures, group, measure);
    return rk_noise_margin(&baseline, &other);
}

bool rk_measures_has_row(const RkMeasures *measures, size_t number, size_t row)
{
    RkGroup group = group_at(measures, number);
    for (size_t part = group.first_part; part < group.first_part + group.part_count; part++)
        if (rk_row_set_values(measures->rows, part, row))
            return true;
    return false;
}
