// What the summary cannot tell. Silence about locks must not be taken to mean that there was no contention.

#include "experiment/dataset/gaps.h"
#include "experiment/dataset/recordings.h"
#include "metrics/coverage.h"
#include "report/views/summary/summary.h"

static const struct {
    RkPacketType type;
    bool is_offered; // to a run that did not ask for it
    const char *topic;
} traces[] = {
    {RK_PACKET_SYNC, true, "locks"},          {RK_PACKET_IO, true, "files"},    {RK_PACKET_HEAP, true, "leaks"},
    {RK_PACKET_DEADLOCK, false, "deadlocks"}, {RK_PACKET_RACE, false, "races"}, {RK_PACKET_MPI, false, "MPI calls"},
};

static bool was_asked_for(const RkDataset *dataset, RkPacketType type)
{
    for (size_t participant = 0; participant < rk_recordings_count(dataset); participant++)
        if (rk_recordings_asked_for(dataset, participant, type))
            return true;
    return rk_dataset_has_feature(dataset, rk_schema_packet(type)->name);
}

static void add_offers(const RkSummary *summary)
{
    const RkDataset *dataset = summary->session->dataset;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++)
        if (traces[i].is_offered && !was_asked_for(dataset, traces[i].type))
            g_string_append_printf(text, "%s%s (%s)", text->len ? ", " : "collect can add ", traces[i].topic,
                                   rk_schema_packet(traces[i].type)->option);
    if (text->len > 0 && rk_dataset_has_feature(dataset, "clock"))
        rk_findings_add(summary->report, &(RkFinding){"unrecorded", .title = "Not recorded", .detail = text->str});
}

static bool is_alike(const RkCoverage *a, const RkCoverage *b)
{
    return g_strcmp0(a->missing, b->missing) == 0 && a->is_empty == b->is_empty;
}

// People get one line for the traces that lack the same.
static void add_gap(const RkSummary *summary, const RkCoverage *coverages, size_t first)
{
    const RkCoverage *own = &coverages[first];
    bool joins = rk_findings_are_for_people(summary->report);
    g_autoptr(GString) text = g_string_new(traces[first].topic);
    for (size_t i = 0; joins && i < G_N_ELEMENTS(traces); i++) {
        if (i < first && is_alike(own, &coverages[i]))
            return;
        if (i > first && is_alike(own, &coverages[i]))
            g_string_append_printf(text, ", %s", traces[i].topic);
    }
    g_string_append_printf(text, ": %s %s", own->is_empty ? "nothing could be traced in" : "data is missing from",
                           own->missing);
    rk_findings_add(summary->report,
                    &(RkFinding){own->is_empty ? "unrecorded" : "incomplete",
                                 .name = rk_schema_packet(traces[first].type)->name,
                                 .title = own->is_empty ? "Not recorded" : "Partly recorded", .detail = text->str});
}

bool rk_summary_add_gaps(const RkSummary *summary, GError **error)
{
    const RkSession *session = summary->session;
    RkCoverage coverages[G_N_ELEMENTS(traces)] = {0};
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < G_N_ELEMENTS(traces); i++)
        is_sound = !was_asked_for(session->dataset, traces[i].type) ||
                   rk_coverage_find(session->dataset, session->filter, traces[i].type, RK_MISSING_PACKETS,
                                    &coverages[i], error);
    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++)
        if (coverages[i].missing)
            add_gap(summary, coverages, i);
    for (size_t i = 0; i < G_N_ELEMENTS(traces); i++)
        rk_coverage_clear(&coverages[i]);
    add_offers(summary);
    return is_sound;
}
