#include "report/session/session.h"

#include "experiment/cluster/sharing.h"
#include "experiment/dataset/gaps.h"
#include "experiment/dataset/recordings.h"
#include "experiment/format/directory.h"
#include "report/base/error.h"
#include "report/base/interrupt.h"
#include "report/render/text.h"
#include "report/session/latency.h"

enum { ROWS_ON_A_TERMINAL = 30, STACKS_ON_A_TERMINAL = 10, HOT_PERCENT = 75 };
#define TREE_THRESHOLD 0.005

static void clear_default(void *data)
{
    RkDefault *item = data;
    g_free(item->text);
    g_free(item->origin);
}

static RkDefaults new_defaults(void)
{
    GArray *items = g_array_new(FALSE, FALSE, sizeof(RkDefault));
    g_array_set_clear_func(items, clear_default);
    return (RkDefaults){.items = items};
}

RkSession *rk_session_new(void)
{
    return RK_NEW((RkSession){
        .settings = {.sort_by_default = true,
                     .limit = -1,
                     .name_style = RK_NAME_LONG,
                     .tree.threshold = TREE_THRESHOLD,
                     .print_mode.format = RK_PRINT_TEXT,
                     .listing = {HOT_PERCENT, HOT_PERCENT, .shows_bytes = false}},
        .paths = g_ptr_array_new_with_free_func(g_free),
        .definitions = rk_definitions_new(),
        .output = rk_output_new(),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .damage = g_array_new(FALSE, FALSE, sizeof(RkDamageWarning)),
        .index_objects = g_ptr_array_new_with_free_func(g_free),
        .default_metrics = new_defaults(),
        .default_sorts = new_defaults(),
        .whatifs = g_array_new(FALSE, FALSE, sizeof(RkWhatIf)),
        .hiding = rk_hiding_new(),
        .fragment = g_ptr_array_new(),
        .search = rk_search_new(),
    });
}

void rk_session_note_damage(const RkSession *session)
{
    for (size_t i = 0; i < session->damage->len; i++) {
        RkDamageWarning warning = g_array_index(session->damage, RkDamageWarning, i);
        rk_dataset_note_damage(session->dataset, warning.experiment, warning.sentence);
        g_free(warning.sentence);
    }
    g_array_set_size(session->damage, 0);
}

void rk_session_close(RkSession *session)
{
    rk_session_note_damage(session);
    g_clear_pointer(&session->filter, rk_filter_free);
    g_clear_pointer(&session->metrics, rk_metrics_free);
    g_clear_pointer(&session->dataset, rk_dataset_free);
}

void rk_session_free(RkSession *session)
{
    rk_session_close(session);
    rk_search_free(session->search);
    rk_definitions_free(session->definitions);
    rk_output_free(session->output);
    g_array_unref(session->whatifs);
    rk_hiding_free(session->hiding);
    g_ptr_array_unref(session->fragment);
    g_ptr_array_unref(session->paths);
    g_ptr_array_unref(session->warnings);
    g_array_unref(session->damage);
    g_ptr_array_unref(session->index_objects);
    g_array_unref(session->default_metrics.items);
    g_array_unref(session->default_sorts.items);
    g_free(session->origin);
    for (RkConditionKind kind = 0; kind < RK_CONDITIONS; kind++)
        g_free(session->conditions[kind].text);
    g_free(session->filter_text);
    g_free(session);
}

bool rk_session_has_experiment(const RkSession *session)
{
    g_autofree char *newest = session->paths->len == 0 ? rk_experiment_find_newest(".") : NULL;
    return session->paths->len > 0 || newest;
}

static bool choose_newest(RkSession *session, GError **error)
{
    if (session->has_dropped_all)
        return rk_refuse(error, "no experiment is left: open_exp opens one");
    g_autofree char *path = rk_experiment_find_newest(".");
    if (!path)
        return rk_refuse(error, "there is no experiment in this folder: name one, or record one with collect PROGRAM");
    const char *name = g_str_has_prefix(path, "./") ? path + 2 : path;
    rk_say("reading %s, the newest experiment in this folder", name);
    g_ptr_array_add(session->paths, g_strdup(name));
    return true;
}

static char *join_conditions(const RkCondition *conditions)
{
    size_t count = 0;
    for (RkConditionKind kind = 0; kind < RK_CONDITIONS; kind++)
        count += conditions[kind].text != NULL;
    GString *whole = g_string_new(NULL);
    for (RkConditionKind kind = 0; kind < RK_CONDITIONS; kind++) {
        const char *text = conditions[kind].text;
        if (text)
            g_string_append_printf(whole, count > 1 ? "%s(%s)" : "%s%s", whole->len > 0 ? " && " : "", text);
    }
    return g_string_free(whole, FALSE);
}

bool rk_session_apply_conditions(RkSession *session, GError **error)
{
    g_autofree char *text = join_conditions(session->conditions);
    RkFilter *filter = NULL;
    if (session->dataset && *text &&
        !(filter =
              rk_filter_new(session->dataset, rk_definitions_macros(session->definitions), "-filters", text, error)))
        return false;
    g_clear_pointer(&session->filter, rk_filter_free);
    g_free(session->filter_text);
    session->filter = filter;
    session->filter_text = g_steal_pointer(&text);
    return true;
}

const RkDataset *rk_session_dataset(RkSession *session, GError **error)
{
    if (session->dataset)
        return session->dataset;
    if (session->paths->len == 0 && !choose_newest(session, error))
        return NULL;
    g_autofree const char **paths = g_new0(const char *, session->paths->len + 1);
    memcpy(paths, session->paths->pdata, session->paths->len * sizeof *paths);
    session->dataset = rk_dataset_open_shared(paths, session->search, session->team, error);
    if (session->dataset && !(rk_session_apply_conditions(session, error) && rk_latency_apply(session, error)))
        rk_session_close(session);
    return session->dataset;
}

RkMetrics *rk_session_metrics(RkSession *session, GError **error)
{
    if (!session->metrics && rk_session_dataset(session, error))
        session->metrics = rk_metrics_new(session->definitions, session->dataset);
    return session->metrics;
}

void rk_session_definitions_changed(RkSession *session)
{
    g_clear_pointer(&session->metrics, rk_metrics_free);
}

RkSlice rk_session_slice(RkSession *session)
{
    return (RkSlice){session, session->dataset, session->metrics, session->filter};
}

bool rk_slice_require(const RkSlice *slice, RkPacketType type, const RkReport *report, GError **error)
{
    const char *name = rk_schema_packet(type)->name;
    return rk_dataset_has_feature(slice->dataset, name) ||
           rk_refuse(error, "-%s needs `%s` data, which was not recorded: %s", report->view, name,
                     rk_dataset_feature_advice(slice->dataset, name));
}

bool rk_session_require(RkSession *session, RkPacketType type, const RkReport *report, GError **error)
{
    if (!rk_session_metrics(session, error))
        return false;
    RkSlice whole = rk_session_slice(session);
    return rk_slice_require(&whole, type, report, error);
}

RkQuery rk_slice_new_query(const RkSlice *slice, const GPtrArray *metrics)
{
    RkSession *session = slice->session;
    return (RkQuery){
        .metrics = (const RkMetric *const *)metrics->pdata,
        .metric_count = metrics->len,
        .cancel = rk_interrupt_flag(),
        .filter = slice->filter,
        .parts = session->parts,
        .fold_inlined = session->settings.fold_inlined,
        .unspliced_stacks = session->settings.unspliced_stacks,
        .damage = session->damage,
        .visibility = rk_hiding_apply(session->hiding, rk_dataset_catalog(slice->dataset), session->warnings),
    };
}

RkQuery rk_session_new_query(RkSession *session, const GPtrArray *metrics)
{
    RkSlice whole = rk_session_slice(session);
    return rk_slice_new_query(&whole, metrics);
}

void rk_session_note_query(RkSession *session, const RkValues *values, RkReport *report)
{
    rk_session_note_settings(session, rk_values_warnings(values), report);
}

void rk_session_note_settings(RkSession *session, const char *const *warnings, RkReport *report)
{
    rk_session_note_damage(session);
    bool is_filtered = session->filter_text && *session->filter_text;
    rk_add_once(report->captions, is_filtered ? g_strconcat("Filter: ", session->filter_text, NULL) : NULL);
    rk_add_once(report->captions, rk_hiding_caption(session->hiding, rk_dataset_catalog(session->dataset)));
    for (const char *const *warning = warnings; *warning; warning++)
        rk_session_warn(session, "%s", *warning);
}

static bool has_selections(const RkSession *session)
{
    const RkCondition *conditions = session->conditions;
    return conditions[RK_CONDITION_THREADS].text || conditions[RK_CONDITION_CPUS].text ||
           conditions[RK_CONDITION_SAMPLES].text;
}

RkValues *rk_slice_query_groups(const RkSlice *slice, const GPtrArray *metrics, const RkGrouping *grouping,
                                RkReport *report, GError **error)
{
    RkQuery query = rk_slice_new_query(slice, metrics);
    RkValues *values = grouping ? rk_query_groups(slice->metrics, &query, grouping, error)
                                : rk_query_functions(slice->metrics, &query, error);
    if (!values)
        return NULL;
    rk_session_note_query(slice->session, values, report);
    bool reads_all = !slice->session->comparison && (!grouping || grouping->type == RK_EVERY_PACKET_TYPE);
    if (reads_all && has_selections(slice->session) && !rk_values_has_packets(values, RK_ROW_TOTAL))
        rk_session_warn(slice->session,
                        "no packet is selected; thread_list, cpu_list and sample_list show what there is");
    return values;
}

RkValues *rk_session_query_groups(RkSession *session, const GPtrArray *metrics, const RkGrouping *grouping,
                                  RkReport *report, GError **error)
{
    RkSlice whole = rk_session_slice(session);
    return rk_slice_query_groups(&whole, metrics, grouping, report, error);
}

RkNames *rk_session_names(const RkSession *session, const GArray *functions)
{
    return rk_names_new(rk_dataset_catalog(session->dataset), functions, session->settings.name_style,
                        session->settings.name_has_object);
}

bool rk_session_choose_experiment(RkSession *session, const char *command, const char *word, size_t *chosen,
                                  GError **error)
{
    if (!rk_session_dataset(session, error))
        return false;
    size_t count = RK_COUNT_OF(rk_dataset_experiments, session->dataset);
    *chosen = 0;
    return !word || g_str_equal(word, "all") || g_ascii_string_to_unsigned(word, 10, 1, count, chosen, NULL) ||
           rk_refuse(error, "there is no experiment %s: -%s takes a number from 1 to %zu, or all", word, command,
                     count);
}

bool rk_session_is_read_by_eye(const RkSession *session)
{
    return session->settings.print_mode.format == RK_PRINT_TEXT && rk_output_width(session->output) > 0;
}

size_t rk_session_row_limit(const RkSession *session)
{
    if (session->settings.limit > 0)
        return session->settings.limit;
    return session->settings.limit < 0 && rk_session_is_read_by_eye(session) ? ROWS_ON_A_TERMINAL : SIZE_MAX;
}

size_t rk_session_stack_limit(const RkSession *session)
{
    size_t limit = rk_session_row_limit(session);
    return session->settings.limit < 0 && limit != SIZE_MAX ? STACKS_ON_A_TERMINAL + 1 : limit;
}

void rk_session_warn(RkSession *session, const char *format, ...)
{
    rk_add_once(session->warnings, RK_FORMATTED(format));
}

void rk_session_say_error(const RkSession *session, const GError *error)
{
    rk_say("%s", error->message);
    rk_session_note_damage(session);
    if (!session->dataset || session->has_failed || !rk_dataset_summary(session->dataset).partial)
        return;
    for (const char *const *warning = rk_dataset_warnings(session->dataset); *warning; warning++)
        rk_say("warning: %s", *warning);
}

void rk_session_report(RkSession *session, RkReport *report)
{
    rk_session_note_damage(session);
    rk_latency_warn_of_breaks(session);
    const char *const *warning = session->dataset ? rk_dataset_warnings(session->dataset) : NULL;
    for (; warning && *warning; warning++)
        g_ptr_array_add(report->warnings, g_strdup(*warning));
    for (size_t i = 0; i < session->warnings->len; i++)
        g_ptr_array_add(report->warnings, g_strdup(session->warnings->pdata[i]));
    g_ptr_array_set_size(session->warnings, 0);
    session->sort_is_new = false;
    for (RkConditionKind kind = 0; kind < RK_CONDITIONS; kind++)
        session->conditions[kind].is_used = true;
    rk_output_add(session->output, report, session->settings.print_mode);
}

bool rk_add_private_metric(GPtrArray *list, RkMetrics *metrics, const char *text, GError **error)
{
    const RkMetric *metric = rk_metrics_private(metrics, text, error);
    if (metric)
        g_ptr_array_add(list, rk_unconst(metric));
    return metric != NULL;
}

GPtrArray *rk_private_metrics(RkMetrics *metrics, const char *const *texts, GError **error)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (; *texts; texts++)
        if (!rk_add_private_metric(found, metrics, *texts, error))
            return NULL;
    return g_steal_pointer(&found);
}

RkValues *rk_session_query_private(RkSession *session, const char *const *texts, const RkGrouping *grouping,
                                   RkReport *report, GError **error)
{
    g_autoptr(GPtrArray) metrics = rk_private_metrics(session->metrics, texts, error);
    return metrics ? rk_session_query_groups(session, metrics, grouping, report, error) : NULL;
}
