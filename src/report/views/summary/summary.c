// A first answer: the run, where its time went by state, and the top functions for each.

#include "report/views/summary/summary.h"
#include "experiment/dataset/recordings.h"
#include "report/base/names.h"
#include "report/render/text.h"
#include "report/table/columns.h"
#include "report/views/views.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { TOP_FUNCTIONS = 3, COMMAND_WIDTH = 100 };

// Smaller states share a line, and smaller functions are not named.
#define NOTABLE_PERCENT 1.0

// A thread's start and Reckon's own time have packets that are no samples, and are mostly shorter than a tick.
#define ON_CPU "MSTATE IN (USER, SYSTEM, TRAP, LINUX_CPU)"
#define CPU_PACKETS "count(clock where " ON_CPU ")"

static void summary_clear(RkSummary *summary)
{
    rk_hiding_suggest(summary->session->hiding, RK_PLUMBING_NONE);
    g_clear_pointer(&summary->report, rk_report_free);
    g_clear_pointer(&summary->values, rk_values_free);
    g_ptr_array_unref(summary->metrics);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkSummary, summary_clear)

static const RkMetric *metric_at(const RkSummary *summary, size_t index)
{
    return summary->metrics->pdata[index];
}

// What was not recorded is passed over.
static void ask_for(RkSummary *summary, const char *text)
{
    rk_add_private_metric(summary->metrics, summary->session->metrics, text, NULL);
}

// Only for people: a script gets the states of all threads.
static bool set_idle_threads_apart(RkSummary *summary, GError **error)
{
    g_autofree char *is_idle = NULL;
    if (summary->session->comparison || !(summary->is_for_page || rk_findings_are_for_people(summary->report)))
        return true;
    if (!rk_summary_find_idle_threads(summary, &is_idle, error))
        return false;
    for (size_t i = 0; is_idle && i < RK_SUMMARY_STATES; i++) {
        const char *name = rk_summary_states[i].metric;
        g_autofree char *busy = g_strdup_printf("busy_%s = (%s where !(%s))", name, name, is_idle);
        ask_for(summary, busy);
    }
    g_autofree char *idle = is_idle ? g_strdup_printf("idle_threads = (total where %s)", is_idle) : NULL;
    if (idle)
        ask_for(summary, idle);
    return true;
}

static bool run_query(RkSummary *summary, GError **error)
{
    for (size_t i = 0; i < RK_SUMMARY_STATES; i++)
        ask_for(summary, rk_summary_states[i].metric);
    for (const char *const *name = rk_summary_others; *name; name++)
        ask_for(summary, *name);
    RK_EACH_OF (counter, rk_dataset_counters, summary->session->dataset)
        ask_for(summary, counter->name);
    ask_for(summary, "cpu_samples = min(" CPU_PACKETS ", sum(clock: NTICK where " ON_CPU "))");
    if (rk_summary_find(summary, "cpu_samples") < 0)
        ask_for(summary, "cpu_samples = " CPU_PACKETS);
    ask_for(summary, "rsspeak");
    ask_for(summary, "critical");
    if (!set_idle_threads_apart(summary, error))
        return false;
    summary->values = rk_session_query_groups(summary->session, summary->metrics, NULL, summary->report, error);
    return summary->values != NULL;
}

// The run

// The experiment has a row for each program, but an exec makes no new process or thread.
static void add_count(GPtrArray *parts, const RkDataset *dataset, const char *things)
{
    const char *rows = rk_experiment_fact(rk_dataset_experiments(dataset, &(size_t){0}), things);
    int64_t count = g_ascii_strtoll(rows ?: "0", NULL, 10);
    g_autoptr(GArray) lives = rk_recordings_processes(dataset);
    for (size_t i = 0; i < lives->len; i++)
        count -= g_array_index(lives, RkProcessLife, i).is_exec;
    if (count > 1)
        g_ptr_array_add(parts, g_strdup_printf("%" PRId64 " %s", count, things));
}

static void add_run(RkSummary *summary)
{
    size_t count;
    const RkExperiment *experiment = rk_dataset_experiments(summary->session->dataset, &count);
    const char *command = count == 1 ? rk_experiment_fact(experiment, "command") : NULL;
    g_autofree char *name = count == 1 ? g_strdup(experiment->path) : g_strdup_printf("%zu experiments, summed", count);
    g_autofree char *line = g_strdelimit(g_strdup(command ? command : ""), "\t\n", ' '),
                    *harmless = rk_text_harmless(line);
    int shown = (int)(rk_text_head_end(harmless, COMMAND_WIDTH) - harmless);
    g_ptr_array_insert(summary->report->captions, 0,
                       g_strdup_printf("Summary of %s%s%.*s%s", name, command ? ": " : "", shown, harmless,
                                       harmless[shown] ? "..." : ""));

    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(g_free);
    if (count == 1) {
        add_count(parts, summary->session->dataset, "processes");
        add_count(parts, summary->session->dataset, "threads");
    }
    g_autofree char *peak = rk_findings_figure(RK_CELL_BYTES, rk_summary_total(summary, "rsspeak"));
    if (rk_summary_total(summary, "rsspeak") > 0)
        g_ptr_array_add(parts, g_strdup_printf("peak memory %s", peak));
    g_ptr_array_add(parts, count == 1 ? g_strdup(rk_experiment_fact(experiment, "ending")) : NULL);
    g_ptr_array_add(parts, NULL);
    g_autofree char *detail = g_strjoinv(", ", (char **)parts->pdata);
    double duration = rk_dataset_summary(summary->session->dataset).duration;
    if (!isnan(duration))
        rk_findings_add(summary->report, &(RkFinding){"run",
                                                      "duration",
                                                      name,
                                                      {RK_CELL_SECONDS, .number = duration},
                                                      NAN,
                                                      .title = "Wall time",
                                                      .detail = detail});
}

// Metrics and their functions

static double exclusive(const RkSummary *summary, size_t function, size_t metric)
{
    return rk_values_get(summary->values, function, metric, RK_EXCLUSIVE);
}

// Equal values go by symbol, so that the order of packets does not show.
static bool outranks(const RkSummary *summary, size_t metric, size_t a, size_t b)
{
    const RkFunction *functions = rk_catalog_functions(summary->catalog, NULL);
    if (exclusive(summary, a, metric) != exclusive(summary, b, metric))
        return exclusive(summary, a, metric) > exclusive(summary, b, metric);
    return strcmp(rk_catalog_text(summary->catalog, functions[a].symbol),
                  rk_catalog_text(summary->catalog, functions[b].symbol)) < 0;
}

static GArray *find_top(const RkSummary *summary, size_t metric)
{
    GArray *top = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t function = 0; function < rk_values_row_count(summary->values); function++) {
        if (!(exclusive(summary, function, metric) > 0))
            continue;
        size_t position = top->len;
        while (position > 0 && outranks(summary, metric, function, g_array_index(top, size_t, position - 1)))
            position--;
        g_array_insert_val(top, position, function);
        g_array_set_size(top, MIN(top->len, TOP_FUNCTIONS));
    }
    return top;
}

static char *list_functions(const RkSummary *summary, size_t metric, const GArray *top)
{
    RkNameStyle style =
        summary->session->settings.name_style == RK_NAME_LONG ? RK_NAME_SHORT : summary->session->settings.name_style;
    g_autoptr(RkNames) names = rk_names_new(summary->catalog, top, style, false);
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < top->len; i++) {
        size_t function = g_array_index(top, size_t, i);
        double percent = 100 * exclusive(summary, function, metric) / exclusive(summary, RK_ROW_TOTAL, metric);
        g_autofree char *name = rk_findings_brief(rk_names_name(names, function));
        if (i == 0 || percent >= NOTABLE_PERCENT)
            g_string_append_printf(list, "%s%s %.*f%%", i > 0 ? ", " : "", name, percent < NOTABLE_PERCENT, percent);
    }
    return g_string_free(list, FALSE);
}

// Fills in the rest of `finding`.
static void add_metric(RkSummary *summary, size_t metric, RkFinding finding)
{
    g_autoptr(GArray) top = find_top(summary, metric);
    g_autofree char *detail = list_functions(summary, metric, top);
    double total = exclusive(summary, RK_ROW_TOTAL, metric);
    finding.metric = finding.name = metric_at(summary, metric)->name;
    finding.value = (RkCell){rk_metric_cell_kind(metric_at(summary, metric)), .number = total};
    finding.detail = top->len > 0 ? detail : "no stack";
    rk_findings_add(summary->report, &finding);

    g_autoptr(RkNames) names = rk_names_new(summary->catalog, top, summary->session->settings.name_style, false);
    for (size_t i = 0; i < top->len; i++) {
        size_t function = g_array_index(top, size_t, i);
        finding.value.number = exclusive(summary, function, metric);
        const char *name = rk_names_name(names, function);
        rk_findings_add(summary->report, &(RkFinding){"function", finding.metric, name, finding.value,
                                                      100 * (finding.value.number / total), .function = name});
    }
}

static double time_in(const RkSummary *summary, const RkSummaryState *state)
{
    return rk_summary_total_at(summary, rk_summary_find_state(summary, state));
}

static int compare_states(const void *a, const void *b, void *summary)
{
    return RK_COMPARE(time_in(summary, b), time_in(summary, a));
}

static void add_states(RkSummary *summary)
{
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(RkSummaryState));
    double total = 0, rest = 0, cpu = 0;
    for (const RkSummaryState *state = rk_summary_states; state < rk_summary_states + RK_SUMMARY_STATES; state++) {
        if (time_in(summary, state) > 0)
            g_array_append_vals(order, state, 1);
        total += time_in(summary, state);
        cpu += state->kind == RK_ON_CPU ? time_in(summary, state) : 0;
    }
    if (order->len > 1)
        rk_findings_add(summary->report, &(RkFinding){"run",
                                                      "total",
                                                      "total",
                                                      {RK_CELL_SECONDS, .number = total},
                                                      100,
                                                      .title = "Thread time",
                                                      .detail = "by state, with the top functions of each:"});
    g_array_sort_with_data(order, compare_states, summary);
    g_autoptr(GString) small = g_string_new(NULL);
    RK_EACH (const RkSummaryState, state, order) {
        double percent = 100 * (time_in(summary, state) / total);
        // However many threads idle, the work that is done stays in sight.
        bool is_notable = percent >= NOTABLE_PERCENT || (state->kind == RK_ON_CPU && time_in(summary, state) > cpu / 4);
        if (!is_notable) {
            g_string_append_printf(small, "%s%s", small->len ? ", " : "", state->metric);
            rest += time_in(summary, state);
        }
        add_metric(summary, rk_summary_find_state(summary, state),
                   (RkFinding){"state", .percent = percent, .title = is_notable ? state->title : NULL});
    }
    if (rest > 0 && rk_findings_are_for_people(summary->report))
        rk_findings_add(summary->report,
                        &(RkFinding){"state", .value = {RK_CELL_SECONDS, .number = rest}, 100 * rest / total,
                                     .title = "Other states", .detail = small->str});
    g_autofree char *idle =
        g_strdup_printf("%zu idle thread%s", summary->idle_threads, summary->idle_threads == 1 ? "" : "s");
    if (rk_summary_find(summary, "idle_threads") >= 0)
        add_metric(summary, rk_summary_find(summary, "idle_threads"),
                   (RkFinding){"idle", .percent = NAN, .title = idle});
}

static void add_other(RkSummary *summary, const char *name)
{
    int metric = rk_summary_find(summary, name);
    if (rk_summary_total(summary, name) > 0)
        add_metric(summary, metric, (RkFinding){"metric", .percent = NAN, .title = metric_at(summary, metric)->title});
}

static bool add_findings(RkSummary *summary, GError **error)
{
    add_run(summary);
    if (rk_summary_total(summary, "critical") > 0)
        add_metric(summary, rk_summary_find(summary, "critical"),
                   (RkFinding){"metric", .percent = NAN, .title = "Critical path"});
    add_states(summary);
    RK_EACH_OF (counter, rk_dataset_counters, summary->session->dataset)
        add_other(summary, counter->name);
    for (const char *const *name = rk_summary_others; *name; name++)
        add_other(summary, *name);
    return rk_summary_add_worst(summary, error);
}

static bool summarise(RkSummary *summary, RkSession *session, bool is_for_page, GError **error)
{
    *summary = (RkSummary){session, .metrics = g_ptr_array_new(), .is_for_page = is_for_page};
    if (!rk_session_metrics(session, error) || !rk_comparison_split_difference(session, error))
        return false;
    summary->catalog = rk_dataset_catalog(session->dataset);
    summary->report = rk_findings_new(session);
    rk_hiding_suggest(session->hiding, RK_PLUMBING_RUNTIMES);
    if (!run_query(summary, error) || !(session->comparison ? rk_summary_add_changes : add_findings)(summary, error) ||
        !rk_summary_add_gaps(summary, error))
        return false;
    rk_summary_add_caveats(summary);
    return true;
}

RkReport *rk_view_summary(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    g_auto(RkSummary) summary;
    return summarise(&summary, session, false, error) ? g_steal_pointer(&summary.report) : NULL;
}

RkReport *rk_summary_for_page(RkSession *session, GError **error)
{
    RkPrintMode mode = session->settings.print_mode;
    session->settings.print_mode.format = RK_PRINT_JSON;
    g_auto(RkSummary) summary;
    bool is_made = summarise(&summary, session, true, error);
    session->settings.print_mode = mode;
    return is_made ? g_steal_pointer(&summary.report) : NULL;
}

bool rk_show_first_screen(RkSession *session, GError **error)
{
    if (!rk_comparison_begin(session, error))
        return false;
    g_auto(RkSummary) summary;
    bool is_made = summarise(&summary, session, false, error), compares = session->comparison;
    rk_comparison_end(session, summary.report);
    if (is_made && compares)
        rk_session_report(session, g_steal_pointer(&summary.report));
    else if (is_made)
        rk_summary_show_screen(&summary);
    return is_made;
}
