// The summary of a comparison: each total side by side, and the functions whose part in it changed most.

#include "report/base/names.h"
#include "report/table/columns.h"
#include "report/views/summary/summary.h"

#include <math.h>

enum { TOP_FUNCTIONS = 3 };

// Of a total. Smaller changes are not named, and neither are states that are smaller in every column.
#define NOTABLE_SHARE 0.01

typedef struct {
    const char *section, *title;
} Line;

// `lines` has one for each of `metrics`.
typedef struct {
    RkSummary *summary;
    GPtrArray *metrics;
    GArray *lines;
    RkMeasures *measures;
} View;

// What was not recorded is passed over.
static void ask_for(View *view, const char *text, Line line)
{
    const RkMetric *metric = rk_metrics_private(view->summary->session->metrics, text, NULL);
    if (!metric)
        return;
    line.title = line.title ? line.title : metric->title;
    g_ptr_array_add(view->metrics, rk_unconst(metric));
    g_array_append_val(view->lines, line);
}

static void choose_metrics(View *view)
{
    const RkSummary *summary = view->summary;
    if (summary->session->comparison->is_of_runs) {
        ask_for(view, "duration", (Line){"run", "Wall time"});
        ask_for(view, "rsspeak", (Line){"run", "Peak memory"});
    }
    ask_for(view, "total", (Line){"run", "Thread time"});
    for (const RkSummaryState *state = rk_summary_states; state < rk_summary_states + RK_SUMMARY_STATES; state++)
        ask_for(view, state->metric, (Line){"state", state->title});
    RK_EACH_OF (counter, rk_dataset_counters, summary->session->dataset)
        ask_for(view, counter->name, (Line){.section = "metric"});
    for (const char *const *name = rk_summary_others; *name; name++)
        if (rk_summary_total(summary, *name) > 0)
            ask_for(view, *name, (Line){.section = "metric"});
    ask_for(view, "contended = sum(sync: EVT_TIME where CONTENDED && STYPE <= SYNC_WRLOCK)",
            (Line){"lock", "Waits for locks"});
    ask_for(view, "iotime", (Line){"file", "Time in I/O"});
    ask_for(view, "heapleakbytes", (Line){"leak", "Leaked"});
}

static double largest_total(const View *view, size_t metric)
{
    double largest = 0;
    for (size_t group = 0; group < view->measures->group_count; group++)
        largest =
            fmax(largest, rk_measures_value(view->measures, group, (RkMeasure){RK_ROW_TOTAL, metric, RK_EXCLUSIVE}));
    return largest;
}

// From the first column to the last; 0 if it is within noise.
static double change(const View *view, size_t row, size_t metric)
{
    RkMeasure measure = {row, metric, RK_EXCLUSIVE};
    size_t last = view->measures->group_count - 1;
    double difference =
        rk_measures_value(view->measures, last, measure) - rk_measures_value(view->measures, 0, measure);
    return isnan(difference) || fabs(difference) <= rk_measures_noise(view->measures, last, measure) ? 0 : difference;
}

static GArray *find_top(const View *view, size_t metric)
{
    GArray *top = g_array_new(FALSE, FALSE, sizeof(size_t));
    double least = NOTABLE_SHARE * largest_total(view, metric);
    for (size_t row = 0; row < rk_row_set_count(view->measures->rows); row++) {
        double size = fabs(change(view, row, metric));
        if (size <= least)
            continue;
        size_t position = top->len;
        while (position > 0 && size > fabs(change(view, g_array_index(top, size_t, position - 1), metric)))
            position--;
        g_array_insert_val(top, position, row);
        g_array_set_size(top, MIN(top->len, TOP_FUNCTIONS));
    }
    return top;
}

static void add_line(const View *view, size_t index, bool is_notable)
{
    const RkSummary *summary = view->summary;
    const RkMetric *metric = view->metrics->pdata[index];
    const Line *line = &g_array_index(view->lines, Line, index);
    g_autoptr(GArray) top =
        g_str_equal(line->section, "run") ? g_array_new(FALSE, FALSE, sizeof(size_t)) : find_top(view, index);
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t i = 0; i < top->len; i++)
        g_array_append_vals(functions,
                            &(size_t){rk_row_set_id(view->measures->rows, g_array_index(top, size_t, i))->parts[0]}, 1);
    RkNameStyle style = summary->session->settings.name_style;
    g_autoptr(RkNames) names = rk_names_new(summary->catalog, functions, style, false);
    g_autoptr(RkNames) short_names =
        rk_names_new(summary->catalog, functions, style == RK_NAME_LONG ? RK_NAME_SHORT : style, false);

    RkCellKind kind = rk_metric_cell_kind(metric);
    g_autoptr(GString) detail = g_string_new(NULL);
    for (size_t i = 0; i < top->len; i++) {
        double difference = change(view, g_array_index(top, size_t, i), index);
        g_autofree char *name = rk_findings_brief(rk_names_name(short_names, g_array_index(functions, size_t, i)));
        g_autofree char *figure = rk_findings_figure(kind, fabs(difference));
        g_string_append_printf(detail, "%s%s %c%s", i > 0 ? ", " : "", name, difference > 0 ? '+' : '-', figure);
    }
    RkFinding finding = {line->section,
                         metric->name,
                         metric->name,
                         {.kind = kind},
                         NAN,
                         .title = is_notable ? line->title : NULL,
                         .detail = top->len > 0 ? detail->str : NULL,
                         .measures = view->measures,
                         .measure = {RK_ROW_TOTAL, index, RK_EXCLUSIVE}};
    rk_findings_add(summary->report, &finding);
    for (size_t i = 0; i < top->len; i++) {
        const char *name = rk_names_name(names, g_array_index(functions, size_t, i));
        rk_findings_add(summary->report, &(RkFinding){"function",
                                                      metric->name,
                                                      name,
                                                      {.kind = kind},
                                                      NAN,
                                                      .function = name,
                                                      .measures = view->measures,
                                                      .measure = {g_array_index(top, size_t, i), index, RK_EXCLUSIVE}});
    }
}

static bool is_state(const View *view, size_t index)
{
    return g_str_equal(g_array_index(view->lines, Line, index).section, "state");
}

bool rk_summary_add_changes(RkSummary *summary, GError **error)
{
    RkSession *session = summary->session;
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    View view = {summary, metrics, .lines = lines};
    choose_metrics(&view);
    g_autoptr(RkMeasures) measures = view.measures =
        rk_measures_new(session, session->comparison, metrics, rk_fill_functions, NULL, summary->report, error);
    if (!measures)
        return false;
    g_ptr_array_insert(summary->report->captions, 0, g_strdup("Summary of a comparison"));
    double time = 0;
    for (size_t i = 0; i < metrics->len; i++)
        time += is_state(&view, i) ? largest_total(&view, i) : 0;
    for (size_t i = 0; i < metrics->len; i++) {
        double largest = largest_total(&view, i);
        // However many threads idle, the work that is done stays in sight.
        bool is_work = g_str_equal(((const RkMetric *)metrics->pdata[i])->name, "user");
        if (largest > 0 || (!is_state(&view, i) && !g_str_equal(g_array_index(lines, Line, i).section, "run")))
            add_line(&view, i, !is_state(&view, i) || is_work || largest >= NOTABLE_SHARE * time);
    }
    return true;
}
