#include "report/compare/comparison.h"

#include "experiment/base/order.h"
#include "expr/source.h"
#include "report/base/error.h"
#include "report/render/text.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_PARTS = 16 };

static RkPart *part_at(const RkComparison *comparison, size_t part)
{
    return &g_array_index(comparison->parts, RkPart, part);
}

static void add_group(RkComparison *comparison, const char *label)
{
    RkGroup group = {rk_text_harmless(label), comparison->parts->len, 0};
    g_array_append_val(comparison->groups, group);
}

// Adds to the last group. `earlier` asks for a differential profile's baseline. `condition` may be NULL.
static bool add_part(RkSession *session, size_t experiment, bool earlier, const char *condition, GError **error)
{
    RkComparison *comparison = session->comparison;
    const char *own = session->filter ? session->filter_text : NULL;
    g_autofree char *text =
        own && condition ? g_strdup_printf("(%s\n) && %s", own, condition) : g_strdup(own ? own : condition);
    RkPart part = {.slice.session = session, .experiment = experiment};
    part.slice.dataset = experiment == RK_ALL_EXPERIMENTS
                             ? session->dataset
                             : rk_matching_slice(comparison->matching, experiment, earlier);
    part.slice.filter =
        text ? rk_filter_new(session->dataset, rk_definitions_macros(session->definitions), "-compare_by", text, error)
             : NULL;
    part.slice.metrics =
        experiment == RK_ALL_EXPERIMENTS ? session->metrics : rk_metrics_new(session->definitions, part.slice.dataset);
    if (session->parts)
        rk_parts_add(session->parts, part.slice.filter);
    g_array_append_val(comparison->parts, part);
    g_array_index(comparison->groups, RkGroup, comparison->groups->len - 1).part_count++;
    return !text || part.slice.filter;
}

// Runs

// The last part of the path, unless another group's is the same.
static char *label_of_run(const RkExperiment *experiments, size_t count, const RkExperiment *experiment)
{
    g_autofree char *name = g_path_get_basename(experiment->group_path);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *other = g_path_get_basename(experiments[i].group_path);
        if (experiments[i].group != experiment->group && strcmp(name, other) == 0)
            return g_strdup(experiment->group_path);
    }
    return g_steal_pointer(&name);
}

// Adds the experiments from `first` up to `end` as one group, or as two if they are differential profiles.
static bool add_group_of_runs(RkSession *session, const char *label, size_t first, size_t end, GError **error)
{
    bool is_differential = true;
    for (size_t i = first; i < end; i++)
        is_differential &= rk_dataset_has_baseline(session->dataset, i);
    for (int earlier = is_differential; earlier >= 0; earlier--) {
        g_autofree char *heading = g_strconcat(label, !is_differential ? "" : earlier ? ":before" : ":after", NULL);
        add_group(session->comparison, heading);
        for (size_t i = first; i < end; i++)
            if (!add_part(session, i, earlier, NULL, error))
                return false;
    }
    return true;
}

static bool add_runs(RkSession *session, GError **error)
{
    size_t count = 0;
    const RkExperiment *experiments = rk_dataset_experiments(session->dataset, &count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && experiments[end].group == experiments[first].group)
            end++;
        g_autofree char *label = label_of_run(experiments, count, &experiments[first]);
        if (!add_group_of_runs(session, label, first, end, error))
            return false;
    }
    return true;
}

// Parts of the packets

// Adds the values that the expression has for packets of one type.
static bool find_keys(RkSession *session, RkPacketType type, GArray *keys, GError **error)
{
    const char *expression = session->settings.compare.by;
    g_autoptr(GPtrArray) nothing = g_ptr_array_new();
    g_autoptr(RkReport) unused = rk_report_new("compare_by");
    g_autoptr(GError) problem = NULL;
    g_autoptr(RkValues) values =
        rk_session_query_groups(session, nothing, &(RkGrouping){type, .keys = {expression}}, unused, &problem);
    // The expression has been checked, so a fault in it is a property that this type lacks.
    if (!values && problem->domain != RK_SOURCE_ERROR)
        return RK_PASS_ON(error, g_steal_pointer(&problem));
    if (!values || (rk_values_row_count(values) == 1 && !rk_values_has_key(values, 0, 0)))
        session->comparison->unsplit_types |= 1U << type;
    for (size_t row = 0; values && row < rk_values_row_count(values); row++) {
        int64_t key = rk_values_key(values, row, 0);
        if (!rk_values_has_key(values, row, 0) || g_array_binary_search(keys, &key, rk_compare_int64, NULL))
            continue;
        if (keys->len == MOST_PARTS)
            return rk_refuse(error,
                             "-compare_by %s makes more than %d parts, which is the limit; narrow them with -filters, "
                             "or use -by, which gives each a row",
                             expression, MOST_PARTS);
        g_array_sort(g_array_append_val(keys, key), rk_compare_int64);
    }
    return true;
}

static char *quoted(const char *text)
{
    GString *result = g_string_new(text);
    g_string_replace(result, "\\", "\\\\", 0);
    g_string_replace(result, "\"", "\\\"", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(result, '"'), '"'), FALSE);
}

// A string cannot hold a line break, but a pattern can spell one.
static char *test_of_text(const char *property, const char *text)
{
    if (!strchr(text, '\n')) {
        g_autofree char *string = quoted(text);
        return g_strdup_printf("%s == %s", property, string);
    }
    GString *test = g_string_new(NULL);
    g_string_printf(test, "%s =~ \"\\A", property);
    for (; *text; text++)
        g_string_append_printf(test, "\\x%02x", (unsigned char)*text);
    return g_string_free(g_string_append(test, "\\z\""), FALSE);
}

static bool add_keyed_part(RkSession *session, int64_t key, GError **error)
{
    const char *expression = session->settings.compare.by;
    const RkProperty *property = rk_dataset_find_property(session->dataset, expression);
    g_autofree char *label = NULL, *condition = NULL;
    if (property && property->kind == RK_VALUE_TEXT) {
        const char *text = rk_catalog_text(rk_dataset_catalog(session->dataset), key);
        label = g_strdup(*text ? text : "<none>");
        condition = test_of_text(expression, text);
    } else {
        const RkCode *code = property ? property->codes : NULL;
        while (code && code->name && code->value != key)
            code++;
        label = code && code->name ? g_strdup(code->name) : g_strdup_printf("%" PRId64, key);
        // A key has no fraction.
        condition = g_strdup_printf("(%s\n) - (%s\n) %% 1 == 0x%" PRIx64, expression, expression, (uint64_t)key);
    }
    add_group(session->comparison, label);
    return add_part(session, RK_ALL_EXPERIMENTS, false, condition, error);
}

static bool add_parts(RkSession *session, GError **error)
{
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (rk_dataset_chunk_count(session->dataset, type) > 0 && !find_keys(session, type, keys, error))
            return false;
    if (keys->len == 0)
        return rk_refuse(error,
                         "-compare_by %s has no value for any packet%s; `analyze -describe` lists their properties",
                         session->settings.compare.by, session->filter ? " that passes the filter" : "");
    session->parts = rk_parts_new();
    for (size_t i = 0; i < keys->len; i++)
        if (!add_keyed_part(session, g_array_index(keys, int64_t, i), error))
            return false;
    return true;
}

// The comparison

static bool name_groups(RkSession *session, GError **error)
{
    GArray *groups = session->comparison->groups;
    g_auto(GStrv) names = g_strsplit(session->settings.compare.legend ? session->settings.compare.legend : "", ",", -1);
    if (g_strv_length(names) > groups->len)
        return rk_refuse(error, "-legend has %u names, but the comparison has %u column%s", g_strv_length(names),
                         groups->len, groups->len == 1 ? "" : "s");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < groups->len; i++) {
        char **label = &g_array_index(groups, RkGroup, i).label;
        g_autofree char *own = *label;
        *label = rk_text_harmless(i < g_strv_length(names) && *g_strstrip(names[i]) ? names[i] : own);
        if (g_hash_table_contains(seen, *label)) {
            g_autofree char *repeated = *label;
            *label = g_strdup_printf("%s #%zu", repeated, i + 1);
        }
        g_hash_table_add(seen, *label);
    }
    return true;
}

static bool begin(RkSession *session, RkCompareMode mode, GError **error)
{
    const RkCompareSettings *settings = &session->settings.compare;
    session->comparison = RK_NEW(
        (RkComparison){mode, g_array_new(FALSE, FALSE, sizeof(RkGroup)), g_array_new(FALSE, FALSE, sizeof(RkPart)),
                       rk_matching_new(session->dataset), rk_session_slice(session), .is_of_runs = !settings->by});
    session->dataset = rk_matching_slice(session->comparison->matching, RK_ALL_EXPERIMENTS, false);
    session->metrics = rk_metrics_new(session->definitions, session->dataset);
    session->filter = NULL;
    if (rk_session_apply_conditions(session, error) &&
        (settings->by ? add_parts(session, error) : add_runs(session, error)) && name_groups(session, error))
        return true;
    rk_comparison_end(session, NULL);
    return false;
}

bool rk_comparison_begin(RkSession *session, GError **error)
{
    const RkCompareSettings *settings = &session->settings.compare;
    if (settings->mode == RK_COMPARE_OFF && !settings->by) {
        if (settings->legend)
            rk_session_warn(session, "-legend names the columns of a comparison, and there is none: add -compare on");
        return true;
    }
    if (!rk_session_has_experiment(session))
        return true;
    if (!rk_session_metrics(session, error))
        return false;
    return begin(session, settings->mode == RK_COMPARE_OFF ? RK_COMPARE_ON : settings->mode, error);
}

bool rk_comparison_split_difference(RkSession *session, GError **error)
{
    return session->comparison || !rk_dataset_is_difference(session->dataset) ||
           begin(session, RK_COMPARE_DELTA, error);
}

static bool shows_measures(const RkReport *report)
{
    for (size_t i = 0; i < report->cells->len; i++) {
        RkCellKind kind = g_array_index(report->cells, RkCell, i).kind;
        if (kind == RK_CELL_SECONDS || kind == RK_CELL_BYTES || kind == RK_CELL_PERCENT ||
            rk_report_column(report, i % report->columns->len)->unit == RK_CELL_COUNT)
            return true;
    }
    return false;
}

void rk_comparison_end(RkSession *session, RkReport *report)
{
    RkComparison *comparison = g_steal_pointer(&session->comparison);
    if (report && session->dataset && !(comparison && comparison->is_of_runs) && shows_measures(report) &&
        rk_dataset_has_baseline(session->dataset, RK_WHOLE_DATASET))
        rk_session_warn(session, "a differential profile holds two runs, and this is %s; -compare on shows both",
                        rk_dataset_is_difference(session->dataset) ? "the later less the earlier" : "the later");
    if (!comparison)
        return;
    if (report && !comparison->was_shown && comparison->parts->len > 1 && shows_measures(report))
        rk_session_warn(session, "-%s does not compare: it shows all the %s together", report->view,
                        comparison->is_of_runs ? "runs" : "parts");
    for (size_t i = 0; i < comparison->parts->len; i++) {
        RkPart *part = part_at(comparison, i);
        g_clear_pointer(&part->slice.filter, rk_filter_free);
        if (part->experiment != RK_ALL_EXPERIMENTS) {
            rk_metrics_free(part->slice.metrics);
            rk_dataset_free(part->slice.dataset);
        }
    }
    g_clear_pointer(&session->parts, rk_parts_free);
    for (size_t i = 0; i < comparison->groups->len; i++)
        g_free(rk_comparison_group(comparison, i)->label);
    rk_session_close(session);
    session->dataset = comparison->unmatched.dataset;
    session->metrics = comparison->unmatched.metrics;
    session->filter = comparison->unmatched.filter;
    rk_matching_free(comparison->matching);
    g_array_unref(comparison->parts);
    g_array_unref(comparison->groups);
    g_free(comparison);
}

RkSlice rk_comparison_slice(RkSession *session, const RkComparison *comparison, size_t part)
{
    return comparison ? part_at(comparison, part)->slice : rk_session_slice(session);
}
