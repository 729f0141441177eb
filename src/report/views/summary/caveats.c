// What a reader of the summary should know before trusting it.

#include "report/views/summary/summary.h"

#include <inttypes.h>
#include <string.h>

// With fewer samples, a share of a half is uncertain by more than 10 points (at 95%).
enum { ENOUGH_SAMPLES = 100 };

#define NOTABLE_SHARE 0.05
#define DENSE_TRACE 500000 // calls in a second of CPU time
#define CROWDED_SHARE 0.2  // of the time in which threads could run

typedef struct {
    RkSummary *summary;
    size_t count;
} Caveats;

static void G_GNUC_PRINTF(3, 4) add(Caveats *caveats, const char *name, const char *format, ...)
{
    g_autofree char *text = RK_FORMATTED(format);
    rk_findings_add(caveats->summary->report,
                    &(RkFinding){"doubt", .name = name, .title = caveats->count++ ? "" : "Warnings", .detail = text});
}

static const char *object_name(const RkCatalog *catalog, size_t object)
{
    return rk_catalog_text(catalog, rk_catalog_objects(catalog, NULL)[object].name);
}

// An import calls it after its map.
static bool is_generated(const char *object)
{
    return g_str_equal(object, "[jit]") || (g_str_has_prefix(object, "perf-") && g_str_has_suffix(object, ".map"));
}

// What makes the program's runtime write a perf map or a jitdump.
static const char *advise_on_generated_code(const RkCatalog *catalog)
{
    static const struct {
        const char *objects, *advice;
    } runtimes[] = {
        {"^(lib)?node(js)?(\\.so.*)?$", "node --perf-basic-prof"},
        {"^libjvm\\.so$", "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"},
        {"^libcoreclr\\.so$", "DOTNET_PerfMapEnabled=1"},
        {"^(lib)?ruby", "ruby --yjit-perf"},
        {"^libjulia", "ENABLE_JITPROFILING=1"},
        {"^beam\\.smp$", "erl +JPperf true"},
        {"^wasmtime$", "wasmtime --profile=perfmap"},
    };
    size_t count;
    rk_catalog_objects(catalog, &count);
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        for (size_t object = 1; object < count; object++)
            if (g_regex_match_simple(runtimes[i].objects, object_name(catalog, object), G_REGEX_RAW, 0))
                return runtimes[i].advice;
    return "a perf map or a jitdump from the runtime";
}

// Judges the stacks of the sum of some metrics. `what` says what that is.
static void judge_stacks(Caveats *caveats, const char *const *metrics, const char *what)
{
    const RkSummary *summary = caveats->summary;
    const RkFunction *functions = rk_catalog_functions(summary->catalog, NULL);
    double total = 0, with_stack = 0, nameless = 0, generated = 0, cut = 0;
    for (; *metrics; metrics++) {
        int metric = rk_summary_find(summary, *metrics);
        total += rk_summary_total(summary, *metrics);
        for (size_t i = 0; metric >= 0 && i < rk_values_row_count(summary->values); i++) {
            const char *symbol = rk_catalog_text(summary->catalog, functions[i].symbol);
            double value = rk_values_get(summary->values, i, metric, RK_EXCLUSIVE);
            bool is_cut = g_str_equal(symbol, "<Truncated-stack>") || g_str_equal(symbol, "<Stack-unwind-failed>");
            with_stack += value;
            if (g_str_has_prefix(symbol, "<static>") || g_str_has_prefix(symbol, "<Unknown>"))
                *(is_generated(object_name(summary->catalog, functions[i].object)) ? &generated : &nameless) += value;
            cut += is_cut ? rk_values_get(summary->values, i, metric, RK_INCLUSIVE) : 0;
        }
    }
    if (total - with_stack > NOTABLE_SHARE * total)
        add(caveats, "no_stack", "%.0f%% of %s has no stack", 100 * (total - with_stack) / total, what);
    if (nameless > NOTABLE_SHARE * total)
        add(caveats, "no_symbols", "%.0f%% of %s is in code without symbols (-debugdir or -debuginfod supplies them)",
            100 * nameless / total, what);
    if (generated > NOTABLE_SHARE * total)
        add(caveats, "generated_code", "%.0f%% of %s is in generated code without names (%s supplies them)",
            100 * generated / total, what, advise_on_generated_code(summary->catalog));
    if (cut > NOTABLE_SHARE * total)
        add(caveats, "cut_stacks", "%.0f%% of %s has a stack that is cut short", 100 * cut / total, what);
}

static void judge_clock(Caveats *caveats)
{
    const RkSummary *summary = caveats->summary;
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
        add(caveats, "few_samples",
            "only %.0f CPU sample%s%s, so their shares are rough (run longer, or collect -p hi)", samples,
            samples == 1 ? "" : "s", columns > 1 ? " in all" : "");
    if (wait > CROWDED_SHARE * (cpu + wait) && wait > NOTABLE_SHARE * total)
        add(caveats, "crowded", "threads that could run waited for a CPU %.0f%% of the time: the CPUs were busy",
            100 * wait / (cpu + wait));
    if (unplaced > NOTABLE_SHARE * total)
        add(caveats, "unplaced", "%.0f%% of the time is in no known state", 100 * unplaced / total);
    const RkDataset *dataset = summary->session->dataset;
    uint64_t traced = rk_dataset_packet_count(dataset, RK_PACKET_HEAP) + rk_dataset_packet_count(dataset, RK_PACKET_IO);
    if (samples > 0 && !summary->session->filter && (double)traced > DENSE_TRACE * cpu)
        add(caveats, "tracing", "CPU time includes the cost of tracing %" PRIu64 " calls", traced);
    judge_stacks(caveats, on_cpu, "CPU time");
    if (total - cpu - wait > NOTABLE_SHARE * total)
        judge_stacks(caveats, blocked, "blocked time");
}

static void judge_recording(Caveats *caveats)
{
    const RkDataset *dataset = caveats->summary->session->dataset;
    for (const char *const *warning = rk_dataset_warnings(dataset); *warning; warning++)
        add(caveats, "warning", "%s", *warning);
    if (caveats->count == 0 && rk_dataset_summary(dataset).partial)
        add(caveats, "partial", "the run crashed, lost data or is not over");
    RK_EACH_OF (experiment, rk_dataset_experiments, dataset) {
        const char *heap = rk_experiment_fact(experiment, "heap");
        if (heap && g_str_has_prefix(heap, "a sample"))
            add(caveats, "sampled_heap", "the heap figures of %s are estimates, from %.*s", experiment->path,
                (int)strcspn(heap, ":"), heap);
    }
}

void rk_summary_add_caveats(RkSummary *summary)
{
    Caveats caveats = {summary, 0};
    judge_recording(&caveats);
    judge_clock(&caveats);
    size_t count;
    const RkCounter *counters = rk_dataset_counters(summary->session->dataset, &count);
    if (count > 0 && rk_summary_total(summary, "cpu_samples") == 0)
        judge_stacks(&caveats, (const char *[]){counters->name, NULL}, counters->name);
    if (caveats.count == 0 && rk_findings_are_for_people(summary->report))
        add(&caveats, NULL, "none");
}
