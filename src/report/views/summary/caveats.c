// What a reader of the summary should know before trusting it.

#include "report/views/summary/summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

// With fewer samples, a share of a half is uncertain by more than 10 points (at 95%).
enum { ENOUGH_SAMPLES = 100 };

#define NOTABLE_SHARE 0.05
#define DENSE_TRACE 500000 // calls in a second of CPU time
#define CROWDED_SHARE 0.2  // of the time in which threads could run

typedef struct {
    RkSummary *summary;
    size_t count;
} Doubts;

static void G_GNUC_PRINTF(3, 4) add(Doubts *doubts, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    rk_findings_add(doubts->summary->report,
                    &(RkFinding){"doubt", .name = name, .title = doubts->count++ ? "" : "Doubts", .detail = text});
}

// Judges the stacks of the sum of some metrics. `what` says what that is.
static void doubt_stacks(Doubts *doubts, const char *const *metrics, const char *what)
{
    const RkSummary *summary = doubts->summary;
    const RkFunction *functions = rk_catalog_functions(summary->catalog, NULL);
    double total = 0, placed = 0, nameless = 0, cut = 0;
    for (; *metrics; metrics++) {
        int metric = rk_summary_find(summary, *metrics);
        total += rk_summary_total(summary, *metrics);
        for (size_t i = 0; metric >= 0 && i < rk_values_row_count(summary->values); i++) {
            const char *symbol = rk_catalog_text(summary->catalog, functions[i].symbol);
            double value = rk_values_get(summary->values, i, metric, RK_EXCLUSIVE);
            bool is_cut = g_str_equal(symbol, "<Truncated-stack>") || g_str_equal(symbol, "<Stack-unwind-failed>");
            placed += value;
            nameless += g_str_has_prefix(symbol, "<static>") || g_str_has_prefix(symbol, "<Unknown>") ? value : 0;
            cut += is_cut ? rk_values_get(summary->values, i, metric, RK_INCLUSIVE) : 0;
        }
    }
    if (total - placed > NOTABLE_SHARE * total)
        add(doubts, "no_stack", "%.0f%% of %s has no stack", 100 * (total - placed) / total, what);
    if (nameless > NOTABLE_SHARE * total)
        add(doubts, "no_symbols", "%.0f%% of %s is in code without symbols (-debugdir supplies them)",
            100 * nameless / total, what);
    if (cut > NOTABLE_SHARE * total)
        add(doubts, "cut_stacks", "%.0f%% of %s has a stack that is cut short", 100 * cut / total, what);
}

static void doubt_clock(Doubts *doubts)
{
    const RkSummary *summary = doubts->summary;
    double cpu = 0, total = 0, wait = rk_summary_total(summary, "wait");
    const char *on_cpu[RK_SUMMARY_STATES + 1] = {0}, *blocked[RK_SUMMARY_STATES + 1] = {0};
    size_t cpu_count = 0, blocked_count = 0;
    for (const RkSummaryState *state = rk_summary_states; state < rk_summary_states + RK_SUMMARY_STATES; state++) {
        total += rk_summary_total(summary, state->metric);
        cpu += state->kind == RK_ON_CPU ? rk_summary_total(summary, state->metric) : 0;
        if (state->kind == RK_ON_CPU)
            on_cpu[cpu_count++] = state->metric;
        if (state->kind == RK_BLOCKED)
            blocked[blocked_count++] = state->metric;
    }
    double samples = rk_summary_total(summary, "cpu_samples"), unplaced = rk_summary_total(summary, "unplaced");
    size_t columns = rk_measures_shape(summary->session->comparison).group_count;
    if (samples > 0 && samples < ENOUGH_SAMPLES * (double)columns)
        add(doubts, "few_samples", "only %.0f CPU sample%s%s, so their shares are rough (run longer, or collect -p hi)",
            samples, samples == 1 ? "" : "s", columns > 1 ? " in all" : "");
    if (wait > CROWDED_SHARE * (cpu + wait) && wait > NOTABLE_SHARE * total)
        add(doubts, "crowded", "threads that could run waited for a CPU %.0f%% of the time: the CPUs were busy",
            100 * wait / (cpu + wait));
    if (unplaced > NOTABLE_SHARE * total)
        add(doubts, "unplaced", "%.0f%% of the time is in no known state", 100 * unplaced / total);
    const RkDataset *dataset = summary->session->dataset;
    uint64_t traced = rk_dataset_packet_count(dataset, RK_PACKET_HEAP) + rk_dataset_packet_count(dataset, RK_PACKET_IO);
    if (samples > 0 && !summary->session->filter && (double)traced > DENSE_TRACE * cpu)
        add(doubts, "tracing", "CPU time includes the cost of tracing %" PRIu64 " calls", traced);
    doubt_stacks(doubts, on_cpu, "CPU time");
    if (total - cpu - wait > NOTABLE_SHARE * total)
        doubt_stacks(doubts, blocked, "blocked time");
}

static void doubt_recording(Doubts *doubts)
{
    const RkDataset *dataset = doubts->summary->session->dataset;
    for (const char *const *warning = rk_dataset_warnings(dataset); *warning; warning++)
        add(doubts, "warning", "%s", *warning);
    if (doubts->count == 0 && rk_dataset_summary(dataset).partial)
        add(doubts, "partial", "the run crashed, lost data or is not over");
    size_t count;
    const RkExperiment *experiments = rk_dataset_experiments(dataset, &count);
    for (size_t i = 0; i < count; i++) {
        const char *heap = rk_summary_fact(&experiments[i], "heap");
        if (heap && g_str_has_prefix(heap, "a sample"))
            add(doubts, "sampled_heap", "the heap figures of %s are estimates, from %.*s", experiments[i].path,
                (int)strcspn(heap, ":"), heap);
    }
}

void rk_summary_add_doubts(RkSummary *summary)
{
    Doubts doubts = {summary, 0};
    doubt_recording(&doubts);
    doubt_clock(&doubts);
    size_t count;
    const RkCounter *counters = rk_dataset_counters(summary->session->dataset, &count);
    if (count > 0 && rk_summary_total(summary, "cpu_samples") == 0)
        doubt_stacks(&doubts, (const char *[]){counters->name, NULL}, counters->name);
    if (doubts.count == 0 && rk_findings_are_for_people(summary->report))
        add(&doubts, NULL, "none");
}
