// What the summary cannot tell. Silence about locks must not be taken to mean that there was no contention.

#include "experiment/dataset/gaps.h"
#include "experiment/dataset/recordings.h"
#include "metrics/coverage.h"
#include "report/views/summary/summary.h"

// The traced types that have a topic, those that are offered first.
typedef struct {
    RkPacketType types[RK_PACKET_TYPES];
    size_t count;
} Traces;

static Traces list_traces(void)
{
    Traces traces = {0};
    for (int is_offered = 1; is_offered >= 0; is_offered--)
        for (RkPacketType type = RK_PACKET_TYPES; type-- > 0;)
            if (rk_schema_packet(type)->topic && rk_schema_packet(type)->is_offered == is_offered)
                traces.types[traces.count++] = type;
    return traces;
}

static bool was_asked_for(const RkDataset *dataset, RkPacketType type)
{
    for (size_t participant = 0; participant < rk_recordings_count(dataset); participant++)
        if (rk_recordings_asked_for(dataset, participant, type))
            return true;
    return rk_dataset_has_feature(dataset, rk_schema_packet(type)->name);
}

static void add_offers(const RkSummary *summary)
{
    Traces traces = list_traces();
    const RkDataset *dataset = summary->session->dataset;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < traces.count; i++)
        if (rk_schema_packet(traces.types[i])->is_offered && !was_asked_for(dataset, traces.types[i]))
            g_string_append_printf(text, "%s%s (%s)", text->len ? ", " : "collect can add ",
                                   rk_schema_packet(traces.types[i])->topic, rk_schema_packet(traces.types[i])->option);
    if (text->len > 0 && rk_dataset_has_feature(dataset, "clock"))
        rk_findings_add(summary->report, &(RkFinding){"unrecorded", .title = "Not recorded", .detail = text->str});
}

// Between processes, waits for a child, a pipe or a socket count as sleep.
static void offer_wakeups(const RkSummary *summary)
{
    const RkDataset *dataset = summary->session->dataset;
    const RkExperiment *experiment = rk_dataset_experiments(dataset, &(size_t){0});
    double total = 0, waiting = rk_summary_total(summary, "mutexwait") + rk_summary_total(summary, "condwait");
    for (size_t i = 0; i < RK_SUMMARY_STATES; i++)
        total += rk_summary_total(summary, rk_summary_states[i].metric);
    if (g_strcmp0(rk_experiment_fact(experiment, "processes"), "1") > 0)
        waiting += rk_summary_total(summary, "sleep");
    if (waiting > total / 2 && g_strcmp0(rk_experiment_fact(experiment, "threads"), "1") > 0 &&
        !was_asked_for(dataset, RK_PACKET_WAKEUP))
        rk_findings_add(summary->report,
                        &(RkFinding){"advice", .name = "wakeup", .title = "Threads mostly wait",
                                     .detail = "collect -w on tells who held up whom, and what decided the wall time"});
}

static bool is_alike(const RkCoverage *a, const RkCoverage *b)
{
    return g_strcmp0(a->missing, b->missing) == 0 && a->is_empty == b->is_empty;
}

// People get one line for the traces that lack the same.
static void add_gap(const RkSummary *summary, const RkCoverage *coverages, size_t first)
{
    Traces traces = list_traces();
    const RkCoverage *own = &coverages[first];
    bool joins = rk_findings_are_for_people(summary->report);
    g_autoptr(GString) text = g_string_new(rk_schema_packet(traces.types[first])->topic);
    for (size_t i = 0; joins && i < traces.count; i++) {
        if (i < first && is_alike(own, &coverages[i]))
            return;
        if (i > first && is_alike(own, &coverages[i]))
            g_string_append_printf(text, ", %s", rk_schema_packet(traces.types[i])->topic);
    }
    g_string_append_printf(text, ": %s %s", own->is_empty ? "nothing could be traced in" : "data is missing from",
                           own->missing);
    rk_findings_add(summary->report,
                    &(RkFinding){own->is_empty ? "unrecorded" : "incomplete",
                                 .name = rk_schema_packet(traces.types[first])->name,
                                 .title = own->is_empty ? "Not recorded" : "Partly recorded", .detail = text->str});
}

bool rk_summary_add_gaps(const RkSummary *summary, GError **error)
{
    Traces traces = list_traces();
    const RkSession *session = summary->session;
    RkCoverage coverages[RK_PACKET_TYPES] = {0};
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < traces.count; i++)
        is_sound = !was_asked_for(session->dataset, traces.types[i]) ||
                   rk_coverage_find(session->dataset, session->filter, traces.types[i], RK_MISSING_PACKETS,
                                    &coverages[i], error);
    for (size_t i = 0; i < traces.count; i++)
        if (coverages[i].missing)
            add_gap(summary, coverages, i);
    for (size_t i = 0; i < traces.count; i++)
        rk_coverage_clear(&coverages[i]);
    add_offers(summary);
    offer_wakeups(summary);
    return is_sound;
}
