// Functions, by the wall time that the run would save if each took half as long, and none.

#include "experiment/latency/replay.h"
#include "metrics/stacks/shown_stacks.h"
#include "report/base/names.h"
#include "report/session/latency.h"
#include "report/views/latency/sections.h"
#include "report/views/latency/shares.h"
#include "report/views/views.h"

#include <math.h>

// Each costs two replays.
enum { USUAL_CANDIDATES = 20 };
#define NOTABLE 0.005

static const RkColumn layout[] = {
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "half", "Time", "Saved at half", RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "%half", "%", "Saved at half", RK_CELL_PERCENT},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "none", "Time", "Saved at none", RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "%none", "%", "Saved at none", RK_CELL_PERCENT},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "i.critical", "Incl.", "Critical Path", RK_CELL_SECONDS},
    {RK_IN_ALL, RK_LAYOUT_NUMBER, "i.totalcpu", "Incl.", "CPU Time", RK_CELL_SECONDS},
    {RK_IN_DATA, RK_LAYOUT_NUMBER, "upper_bound", .unit = RK_CELL_NUMBER},
    {RK_IN_ALL, RK_LAYOUT_NAME, "name", .heading = "Name"},
};

enum { CRITICAL, CPU, MEASURES };

typedef struct {
    uint32_t function;
    double times[MEASURES]; // inclusive
    double own;             // of both, where no other function of the program is below it
    double promise;         // its larger part of the two totals
    double half, none;
    uint32_t last_stack; // that was counted
    uint32_t callee;     // one through which it has time
    bool branches;       // it has time through several
    bool is_called;      // by the program's own code
} Candidate;

typedef struct {
    const RkCatalog *catalog;
    const RkShownStacks *shown;
    GArray *frames; // of RkFrame
    Candidate *all; // by function
    size_t count;
    double totals[MEASURES];
} Tally;

static void count_in(Tally *tally, uint32_t function, uint32_t stack, const double *times)
{
    Candidate *candidate = &tally->all[function];
    for (size_t i = 0; candidate->last_stack != stack && i < MEASURES; i++)
        candidate->times[i] += times[i];
    candidate->last_stack = stack;
}

static bool is_programs_own(const Tally *tally, const RkFrame *frame)
{
    const RkCatalog *catalog = tally->catalog;
    const RkFunction *function = &rk_catalog_functions(catalog, NULL)[frame->function];
    RkShownFrame shown = {rk_catalog_text(catalog, function->symbol),
                          rk_catalog_text(catalog, rk_catalog_objects(catalog, NULL)[function->object].name),
                          .file = rk_catalog_text(catalog, frame->file)};
    return *shown.function != '<' && !rk_latency_is_library(&shown);
}

// The outermost frame tells the program, which is a candidate too.
static void count_program(Tally *tally, uint32_t stack, const double *times)
{
    const RkCatalog *catalog = tally->catalog;
    const RkStack *stacks = rk_catalog_stacks(catalog, NULL);
    const RkObject *objects = rk_catalog_objects(catalog, NULL);
    uint32_t root = stack;
    while (stacks[root].parent)
        root = stacks[root].parent;
    const RkSite *site = &rk_catalog_sites(catalog, NULL)[stacks[root].site];
    if (!root || !site->object)
        return;
    uint32_t outermost = rk_catalog_frames(catalog, NULL)[site->first_frame].function;
    if (!strstr(rk_catalog_text(catalog, objects[rk_catalog_functions(catalog, NULL)[outermost].object].name), ".so"))
        count_in(tally, objects[site->object].stand_in, stack, times);
}

static void count_stack(Tally *tally, uint32_t stack, const double *times)
{
    Candidate *callee = NULL;
    for (uint32_t level = stack; rk_shown_stacks_step(tally->shown, &level, tally->frames);) {
        RK_EACH (const RkFrame, frame, tally->frames) {
            if (!is_programs_own(tally, frame))
                continue;
            Candidate *caller = &tally->all[frame->function];
            count_in(tally, frame->function, stack, times);
            caller->own += callee ? 0 : times[CRITICAL] + times[CPU];
            if (callee) {
                caller->branches |= caller->callee && caller->callee != callee->function + 1;
                caller->callee = callee->function + 1;
                callee->is_called = true;
            }
            callee = caller;
        }
    }
    count_program(tally, stack, times);
}

static int compare_promise(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return (a->promise < b->promise) - (a->promise > b->promise);
}

// `main`, a thread's start routine and a mere wrapper would only repeat what they call.
static bool is_worth_a_row(const Tally *tally, const Candidate *candidate)
{
    double time = candidate->times[CRITICAL] + candidate->times[CPU];
    if (candidate->own > time / 10 || !candidate->callee)
        return true;
    const Candidate *callee = &tally->all[candidate->callee - 1];
    return candidate->is_called && (candidate->branches || callee->times[CRITICAL] + callee->times[CPU] > 1.1 * time);
}

static GArray *rank_candidates(const Tally *tally)
{
    GArray *chosen = g_array_new(false, false, sizeof(Candidate));
    g_autoptr(GArray) programs = g_array_new(false, false, sizeof(Candidate));
    for (size_t i = 0; i < tally->count; i++) {
        Candidate candidate = tally->all[i];
        candidate.promise =
            fmax(candidate.times[CRITICAL] / tally->totals[CRITICAL], candidate.times[CPU] / tally->totals[CPU]);
        bool is_program = *rk_catalog_text(tally->catalog, rk_catalog_functions(tally->catalog, NULL)[i].symbol) == '<';
        if (candidate.promise >= NOTABLE && (is_program || is_worth_a_row(tally, &candidate)))
            g_array_append_val(is_program ? programs : chosen, candidate);
    }
    if (programs->len > 1)
        g_array_append_vals(chosen, programs->data, programs->len);
    g_array_sort(chosen, compare_promise);
    return chosen;
}

// The functions with the most time on the path or on a CPU, among the packets that pass the filter.
static GArray *find_candidates(const RkSection *section, GError **error)
{
    const RkSlice *slice = &section->slice;
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (const char *const *name = (const char *[]){"critical", "totalcpu", NULL}; *name; name++) {
        g_ptr_array_add(metrics, (RkMetric *)rk_metrics_private(slice->metrics, *name, error));
        if (!metrics->pdata[metrics->len - 1])
            return NULL;
    }
    g_autoptr(RkValues) values = rk_slice_query_groups(
        slice, metrics, &(RkGrouping){RK_PACKET_CLOCK, .keys = {"STACKID"}}, section->report, error);
    if (!values)
        return NULL;
    const RkSession *session = slice->session;
    const RkCatalog *catalog = rk_dataset_catalog(slice->dataset);
    g_autoptr(RkShownStacks) shown = rk_shown_stacks_new(catalog, session->settings.fold_inlined,
                                                         rk_hiding_apply(session->hiding, catalog, session->warnings));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(RkFrame));
    Tally tally = {catalog, shown, .frames = frames};
    rk_catalog_functions(tally.catalog, &tally.count);
    g_autofree Candidate *all = tally.all = g_new0(Candidate, tally.count);
    for (uint32_t i = 0; i < tally.count; i++)
        all[i].function = i;
    for (size_t row = 0; row < rk_values_row_count(values); row++) {
        double times[MEASURES];
        for (size_t i = 0; i < MEASURES; i++)
            tally.totals[i] += times[i] = fmax(rk_values_get(values, row, i, RK_EXCLUSIVE), 0);
        if (times[CRITICAL] + times[CPU] > 0)
            count_stack(&tally, rk_values_key(values, row, 0), times);
    }
    return rank_candidates(&tally);
}

static double predict(const RkCatalog *catalog, const RkReplay *replay, const double *base, uint32_t function,
                      double factor)
{
    size_t count = 0;
    rk_catalog_stacks(catalog, &count);
    g_autofree double *factors = g_memdup2(base, count * sizeof *base);
    g_autoptr(GArray) functions = g_array_append_val(g_array_new(false, false, sizeof function), function);
    rk_scale_stacks(catalog, functions, factor, factors);
    return rk_replay_predict(replay, factors);
}

typedef struct {
    double duration; // under -whatif alone
    bool is_optimistic, may_be_pessimistic;
} Baseline;

static bool measure_gains(const RkSection *section, GArray *candidates, Baseline *baseline, GError **error)
{
    RkSession *session = section->slice.session;
    const RkCatalog *catalog = rk_dataset_catalog(section->slice.dataset);
    g_autofree double *base = rk_latency_factors(session, error);
    for (size_t run = 0, end = rk_section_experiments(section, &run); base && run < end; run++) {
        g_autoptr(RkReplay) replay = rk_replay_new(session->dataset, run, error);
        if (!replay)
            return false;
        double duration = rk_replay_predict(replay, base);
        baseline->duration += duration;
        baseline->is_optimistic |= rk_replay_is_optimistic(replay);
        baseline->may_be_pessimistic |= rk_replay_may_be_pessimistic(replay);
        for (size_t i = 0; i < candidates->len; i++) {
            Candidate *candidate = &g_array_index(candidates, Candidate, i);
            candidate->half += duration - predict(catalog, replay, base, candidate->function, 0.5);
            candidate->none += duration - predict(catalog, replay, base, candidate->function, 0);
        }
    }
    return base != NULL;
}

// The replay is not exact to less than a microsecond.
static double rounded(double seconds)
{
    return round(seconds * 1e6) / 1e6 + 0.0;
}

static int compare_gains(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    double difference = rounded(b->half) - rounded(a->half) ?: rounded(b->none) - rounded(a->none);
    return (difference > 0) - (difference < 0);
}

static void add_captions(const RkSection *section, const Baseline *baseline)
{
    GString *text = g_string_new(section->title);
    g_string_append_printf(text, "%s%.3f s, if a function took half as long, or no time",
                           section->title ? ": wall time saved, of " : "Wall time saved, of ", baseline->duration);
    if (section->slice.session->whatifs->len > 0)
        g_string_append(text, ", on top of -whatif");
    g_ptr_array_add(section->report->captions, g_string_free(text, FALSE));
    if (baseline->is_optimistic)
        g_ptr_array_add(
            section->report->captions,
            g_strdup(baseline->may_be_pessimistic
                         ? "These may be too high or too low: the run does not show all that each wait was for"
                         : "These are upper bounds: a faster run may have waits that this one does not show"));
}

static bool add_gains(const RkSection *section, GError **error)
{
    const RkSettings *settings = &section->slice.session->settings;
    g_autoptr(GArray) candidates = find_candidates(section, error);
    if (!candidates)
        return false;
    size_t found = candidates->len,
           wanted = settings->limit == 0 ? found : (size_t)MAX(settings->limit, USUAL_CANDIDATES);
    g_array_set_size(candidates, MIN(found, wanted));
    Baseline baseline = {0};
    if (!measure_gains(section, candidates, &baseline, error))
        return false;
    g_array_sort(candidates, compare_gains);
    g_array_set_size(candidates, MIN(candidates->len, settings->limit > 0 ? (size_t)settings->limit : G_MAXUINT));
    add_captions(section, &baseline);

    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < candidates->len; i++)
        g_array_append_vals(functions, &(size_t){g_array_index(candidates, Candidate, i).function}, 1);
    g_autoptr(RkNames) names = rk_names_new(rk_dataset_catalog(section->slice.dataset), functions, settings->name_style,
                                            settings->name_has_object);
    RkReport *report = section->report;
    report->rows_left_out += found - candidates->len;
    for (size_t i = 0; i < candidates->len; i++) {
        const Candidate *candidate = &g_array_index(candidates, Candidate, i);
        rk_section_begin_row(section);
        for (int none = 0; none < 2; none++) {
            double gain = rounded(none ? candidate->none : candidate->half);
            rk_report_add_number(report, RK_CELL_SECONDS, gain);
            rk_report_add_number(report, RK_CELL_PERCENT, 100 * gain / baseline.duration);
        }
        rk_report_add_number(report, RK_CELL_SECONDS, candidate->times[CRITICAL]);
        rk_report_add_number(report, RK_CELL_SECONDS, candidate->times[CPU]);
        rk_report_add_number(report, RK_CELL_NUMBER, baseline.is_optimistic && !baseline.may_be_pessimistic);
        rk_report_add_text(report, rk_names_name(names, candidate->function));
    }
    return true;
}

RkReport *rk_view_gains(RkSession *session, G_GNUC_UNUSED const char *argument, GError **error)
{
    return rk_sections_report(session, "gains", layout, G_N_ELEMENTS(layout), add_gains, error);
}
