#include "report/export/profile.h"

#include "report/base/error.h"
#include "report/table/columns.h"

#include <math.h>

// A difference of metrics that should be 0 may miss it by this part of the largest value.
#define ROUNDING_NOISE 1e-12
#define LARGEST_WHOLE 0x1p63

static GPtrArray *choose_metrics(const RkExport *export, const RkProfileShape *shape, GError **error)
{
    RkSession *session = export->session;
    g_autoptr(RkColumns) columns = rk_columns_new(session, error);
    if (!columns)
        return NULL;
    if (shape->has_one_metric || session->settings.sort)
        g_array_prepend_val(columns->items, columns->sort.item);
    rk_columns_drop_flavors(columns);

    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    const char *unfit = NULL;
    for (size_t i = 0; i < columns->items->len; i++) {
        const RkMetric *metric = g_array_index(columns->items, RkItem, i).metric;
        bool is_asked_for = session->settings.metric_list && metric->unit != RK_UNIT_TEXT;
        if (metric->adds_up && (!shape->has_one_metric || metrics->len == 0))
            g_ptr_array_add(metrics, rk_unconst(metric));
        else if (is_asked_for && metric->adds_up)
            rk_session_warn(session, "%s holds one metric, so it has `%s` and not `%s`", export->format,
                            ((const RkMetric *)metrics->pdata[0])->name, metric->name);
        else if (is_asked_for)
            rk_session_warn(session, "`%s` does not add up over stacks, so %s leaves it out", unfit = metric->name,
                            export->format);
    }
    if (metrics->len > 0)
        return g_steal_pointer(&metrics);
    if (unfit)
        return rk_refuse_null(error,
                              "`%s` does not add up over stacks, so %s cannot hold it; export its parts, or use sqlite",
                              unfit, export->format);
    return rk_refuse_null(error,
                          "%s needs a metric that adds up over stacks; choose one from -metric_list with -metrics",
                          export->format);
}

static double group_value(const RkProfile *profile, size_t group, size_t metric)
{
    double value = rk_values_get(profile->groups, group, metric, RK_EXCLUSIVE);
    return isfinite(value) ? value : 0;
}

static bool has_weight(const RkProfile *profile, size_t group)
{
    for (size_t metric = 0; metric < profile->metrics->len; metric++)
        if (group_value(profile, group, metric) != 0)
            return true;
    return false;
}

RK_DEFINE_ORDER(compare_samples, RkSample, path)

static GArray *place_groups(RkProfile *profile, RkSession *session, RkFrameGrain grain)
{
    g_autofree bool *wanted = g_new0(bool, RK_COUNT_OF(rk_catalog_stacks, rk_dataset_catalog(session->dataset)));
    GArray *placed = g_array_new(FALSE, FALSE, sizeof(RkSample));
    for (size_t group = 0; group < rk_values_row_count(profile->groups); group++) {
        if (has_weight(profile, group)) {
            wanted[rk_values_key(profile->groups, group, 0)] = true;
            g_array_append_vals(placed, &(RkSample){.group = group}, 1);
        }
    }
    profile->stacks = rk_export_stacks_new(session, grain, wanted);
    RK_EACH (RkSample, sample, placed)
        sample->path = profile->stacks->path_of[rk_values_key(profile->groups, sample->group, 0)];
    g_array_sort(placed, compare_samples);
    return placed;
}

static double *value_at(RkProfile *profile, size_t sample, size_t metric)
{
    return &g_array_index(profile->values, double, (sample * profile->metrics->len) + metric);
}

static void add_samples(RkProfile *profile, const GArray *placed, bool has_labels)
{
    for (size_t i = 0; i < placed->len; i++) {
        const RkSample *sample = &g_array_index(placed, RkSample, i);
        if (i == 0 || has_labels || sample[-1].path != sample->path) {
            g_array_append_vals(profile->samples, sample, 1);
            g_array_set_size(profile->values, profile->samples->len * profile->metrics->len);
        }
        for (size_t metric = 0; metric < profile->metrics->len; metric++)
            *value_at(profile, profile->samples->len - 1, metric) += group_value(profile, sample->group, metric);
    }
}

static double magnitude(const RkProfile *profile, size_t metric)
{
    double sum = 0;
    for (size_t sample = 0; sample < profile->samples->len; sample++)
        sum += fabs(rk_profile_value(profile, sample, metric));
    return sum;
}

static bool check_signs(RkProfile *profile, const RkExport *export, GError **error)
{
    for (size_t metric = 0; metric < profile->metrics->len; metric++) {
        double noise = magnitude(profile, metric) * ROUNDING_NOISE;
        for (size_t sample = 0; sample < profile->samples->len; sample++) {
            double *value = value_at(profile, sample, metric);
            if (*value < -noise)
                return rk_refuse(error, "`%s` is negative for some stacks, which %s cannot hold; pprof and sqlite can",
                                 ((const RkMetric *)profile->metrics->pdata[metric])->name, export->format);
            *value = MAX(*value, 0);
        }
    }
    return true;
}

RkProfile *rk_profile_new(const RkExport *export, const RkProfileShape *shape, GError **error)
{
    g_autoptr(RkProfile) profile = g_new0(RkProfile, 1);
    profile->samples = g_array_new(FALSE, FALSE, sizeof(RkSample));
    profile->values = g_array_new(FALSE, TRUE, sizeof(double));
    RkGrouping grouping = {RK_EVERY_PACKET_TYPE, .keys = {"STACKID"}};
    memcpy(grouping.keys + 1, shape->labels, (RK_MAX_KEYS - 1) * sizeof *grouping.keys);
    profile->metrics = choose_metrics(export, shape, error);
    if (profile->metrics)
        profile->groups = rk_session_query_groups(export->session, profile->metrics, &grouping, export->report, error);
    if (!profile->groups)
        return NULL;
    g_autoptr(GArray) placed = place_groups(profile, export->session, shape->grain);
    add_samples(profile, placed, shape->labels[0] != NULL);
    if (placed->len == 0)
        rk_session_warn(export->session, "the %s export is empty: no packet that is selected adds to its metrics",
                        export->format);
    return shape->allows_negative || check_signs(profile, export, error) ? g_steal_pointer(&profile) : NULL;
}

void rk_profile_free(RkProfile *profile)
{
    g_clear_pointer(&profile->metrics, g_ptr_array_unref);
    g_clear_pointer(&profile->stacks, rk_export_stacks_free);
    g_clear_pointer(&profile->groups, rk_values_free);
    g_array_unref(profile->samples);
    g_array_unref(profile->values);
    g_free(profile);
}

static bool has_fractions(const RkProfile *profile, size_t metric)
{
    for (size_t sample = 0; sample < profile->samples->len; sample++) {
        double value = rk_profile_value(profile, sample, metric);
        if (fabs(value - round(value)) > fabs(value) * ROUNDING_NOISE)
            return true;
    }
    return false;
}

typedef struct {
    const char *unit;
    double factor;
} Scale;

// A sum of a billion units is precise enough, and bytes are never split.
static Scale choose_scale(const RkProfile *profile, size_t metric)
{
    static const Scale scales[] = {{"count", 1}, {"thousandths", 1e3}, {"millionths", 1e6}, {"billionths", 1e9}};
    RkUnit unit = ((const RkMetric *)profile->metrics->pdata[metric])->unit;
    if (unit == RK_UNIT_SECONDS || unit == RK_UNIT_BYTES)
        return unit == RK_UNIT_SECONDS ? (Scale){"nanoseconds", 1e9} : (Scale){"bytes", 1};
    double sum = has_fractions(profile, metric) ? magnitude(profile, metric) : INFINITY;
    const Scale *scale = scales;
    while (scale + 1 < scales + G_N_ELEMENTS(scales) && sum * scale->factor < 1e9)
        scale++;
    return *scale;
}

const char **rk_profile_make_whole(RkProfile *profile, const RkExport *export, GError **error)
{
    g_autofree const char **units = g_new0(const char *, profile->metrics->len);
    for (size_t i = 0; i < profile->metrics->len; i++) {
        const RkMetric *metric = profile->metrics->pdata[i];
        Scale scale = choose_scale(profile, i);
        units[i] = scale.unit;
        if (magnitude(profile, i) * scale.factor >= LARGEST_WHOLE)
            return rk_refuse_null(error,
                                  "`%s` is too large for the whole numbers of %s; define a metric that scales it down",
                                  metric->name, export->format);
        if (scale.factor > 1 && metric->unit != RK_UNIT_SECONDS)
            rk_session_warn(export->session, "%s holds whole numbers, so `%s` is written in %s", export->format,
                            metric->name, scale.unit);
        // What rounding takes from one sample goes to the next, so that the total holds.
        double carried = 0;
        for (size_t sample = 0; sample < profile->samples->len; sample++) {
            double *value = value_at(profile, sample, i);
            double exact = *value * scale.factor;
            *value = floor(exact) + floor((exact - floor(exact)) + carried + 0.5);
            carried += exact - *value;
        }
    }
    return g_steal_pointer(&units);
}
