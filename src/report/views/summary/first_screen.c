// What follows the summary when plain `analyze` has a terminal: the top functions, and what to type next.
#include "experiment/base/files.h"
#include "report/base/names.h"
#include "report/table/columns.h"
#include "report/views/summary/summary.h"

#include <string.h>

enum { SCREEN_WIDTH = 100, SCREEN_HEIGHT = 40, LEAST_ROWS = 3, MOST_ROWS = 12, MOST_COLUMNS = 6 };

// The lines that are neither findings nor functions, and the width that the findings' labels and numbers take.
enum { FRAME_LINES = 16, LABEL_WIDTH = 42 };

#define NOTABLE_SHARE 0.02

typedef struct {
    const RkSummary *summary;
    size_t metrics[MOST_COLUMNS];
    const char *titles[MOST_COLUMNS];
    size_t count;
    size_t ranked; // the first so many add up to what orders the functions
} Columns;

static void add_column(Columns *columns, int metric, const char *title)
{
    if (rk_summary_total_at(columns->summary, metric) > 0 && columns->count < MOST_COLUMNS) {
        columns->metrics[columns->count] = metric;
        columns->titles[columns->count++] = title ?: ((RkMetric *)columns->summary->metrics->pdata[metric])->title;
    }
}

// The critical path matters most, then the time of the threads that work, then whatever was counted.
static Columns choose_columns(const RkSummary *summary)
{
    Columns columns = {summary, .count = 0};
    add_column(&columns, rk_summary_find(summary, "critical"), "Critical path");
    bool has_path = columns.count > 0;
    double busy = 0;
    for (size_t i = 0; i < RK_SUMMARY_STATES; i++)
        busy += rk_summary_total_at(summary, rk_summary_find_state(summary, &rk_summary_states[i]));
    for (const RkSummaryState *state = rk_summary_states; state < rk_summary_states + RK_SUMMARY_STATES; state++)
        if (rk_summary_total_at(summary, rk_summary_find_state(summary, state)) > NOTABLE_SHARE * busy ||
            state == rk_summary_states)
            add_column(&columns, rk_summary_find_state(summary, state), state->title);
    columns.ranked = has_path ? 1 : MAX(columns.count, 1);
    RK_EACH_OF (counter, rk_dataset_counters, summary->session->dataset)
        add_column(&columns, rk_summary_find(summary, counter->name), NULL);
    for (const char *const *name = rk_summary_others; *name; name++)
        add_column(&columns, rk_summary_find(summary, *name), NULL);
    return columns;
}

static double weight_of(const Columns *columns, size_t function)
{
    double weight = 0;
    for (size_t i = 0; i < MIN(columns->ranked, columns->count); i++)
        weight += rk_values_get(columns->summary->values, function, columns->metrics[i], RK_EXCLUSIVE);
    return weight;
}

static int compare_weights(const void *a, const void *b, void *columns)
{
    double first = weight_of(columns, *(const size_t *)a), second = weight_of(columns, *(const size_t *)b);
    return (first < second) - (first > second);
}

static size_t rows_that_fit(const RkReport *findings)
{
    int lines = FRAME_LINES;
    for (size_t row = 0; row < rk_report_row_count(findings); row++) {
        const RkCell *detail = rk_report_cell(findings, row, findings->columns->len - 1);
        lines += 1 + (detail->kind == RK_CELL_TEXT ? (int)strlen(detail->text) / (SCREEN_WIDTH - LABEL_WIDTH) : 0);
    }
    return CLAMP(SCREEN_HEIGHT - lines, LEAST_ROWS, MOST_ROWS);
}

// Sets `first` to the top function's name, for the caller to free.
static RkReport *top_functions(const Columns *columns, char **first)
{
    const RkSummary *summary = columns->summary;
    g_autoptr(GArray) top = g_array_new(false, false, sizeof(size_t));
    for (size_t function = 0; function < rk_values_row_count(summary->values); function++)
        if (weight_of(columns, function) > 0)
            g_array_append_val(top, function);
    g_array_sort_with_data(top, compare_weights, rk_unconst(columns));
    g_array_set_size(top, MIN(top->len, rows_that_fit(summary->report)));
    if (top->len == 0)
        return NULL;

    RkReport *report = rk_report_new("functions");
    g_ptr_array_add(report->captions, g_strdup("Top functions, each without the functions that it calls"));
    for (size_t i = 0; i < columns->count; i++) {
        g_auto(GStrv) lines = g_strsplit(columns->titles[i], " ", 2);
        rk_report_add_column(report, (RkColumn){RK_IN_TEXT, RK_LAYOUT_NUMBER, .heading = lines[1] ?: lines[0],
                                                .title = lines[1] ? lines[0] : NULL});
    }
    rk_report_add_column(report, (RkColumn){RK_IN_TEXT, RK_LAYOUT_NAME, .heading = "Name"});
    g_autoptr(RkNames) names = rk_names_new(summary->catalog, top, summary->session->settings.name_style, false);
    for (size_t row = 0; row < top->len; row++) {
        size_t function = g_array_index(top, size_t, row);
        for (size_t i = 0; i < columns->count; i++)
            rk_report_add_number(report, rk_metric_cell_kind(summary->metrics->pdata[columns->metrics[i]]),
                                 rk_values_get(summary->values, function, columns->metrics[i], RK_EXCLUSIVE));
        rk_report_add_text(report, rk_names_name(names, function));
        if (!*first && rk_names_name(names, function)[0] != '<')
            *first = g_strdup(rk_names_name(names, function));
    }
    return report;
}

static void suggest(RkReport *report, const RkSession *session, const char *options, const char *purpose)
{
    g_autoptr(GString) command = g_string_new("analyze ");
    g_string_append(command, options);
    for (size_t i = 0; i < session->paths->len; i++) {
        g_autofree char *path = rk_shell_word(session->paths->pdata[i]);
        g_string_append_printf(command, " %s", path);
    }
    rk_report_add_cell(report, (RkCell){RK_CELL_TEXT, 1, .text = command->str});
    rk_report_add_text(report, purpose);
}

static RkReport *next_commands(const RkSession *session, const char *function)
{
    enum { MOST_COMMANDS = 3, LONGEST_NAME = 40 };
    RkReport *report = rk_report_new("next");
    g_ptr_array_add(report->captions, g_strdup("Next"));
    rk_report_add_column(report, (RkColumn){RK_IN_TEXT, RK_LAYOUT_LABEL, .key = NULL});
    rk_report_add_column(report, (RkColumn){RK_IN_TEXT, RK_LAYOUT_PROSE, .key = NULL});
    for (RkPacketType type = RK_PACKET_TYPES; type-- > 0 && rk_report_row_count(report) < MOST_COMMANDS - 1;) {
        const RkPacketInfo *info = rk_schema_packet(type);
        g_autofree char *purpose =
            g_strconcat("more on ", type == RK_PACKET_WAKEUP ? "the critical path" : info->topic, NULL);
        if (info->report && info->topic && rk_dataset_packet_count(session->dataset, type) > 0)
            suggest(report, session, info->report, purpose);
    }
    if (function && strlen(function) <= LONGEST_NAME && rk_report_row_count(report) < MOST_COMMANDS - 1) {
        g_autofree char *word = rk_shell_word(function), *options = g_strconcat("-csingle ", word, NULL);
        suggest(report, session, options, "its callers and callees");
    }
    suggest(report, session, "-html report.html", "timeline, flame graph and source");
    return report;
}

void rk_summary_show_screen(RkSummary *summary)
{
    Columns columns = choose_columns(summary);
    g_autofree char *first = NULL;
    RkReport *functions = top_functions(&columns, &first);
    rk_session_report(summary->session, g_steal_pointer(&summary->report));
    if (functions)
        rk_session_report(summary->session, functions);
    rk_session_report(summary->session, next_commands(summary->session, first));
}
