// What `analyze -header` says of an imported recording, and the warnings about what it lacks.
#include "experiment/import/perf/import.h"

#include <inttypes.h>
#include <math.h>

static void set_text(RkDataset *dataset, const char *key, const char *title, const char *text)
{
    if (*text)
        rk_dataset_set_fact(dataset, key, title, "%s", text);
}

static void set_facts(const RkPerfImport *import)
{
    const RkPerfHeader *header = import->header;
    g_autoptr(GString) events = g_string_new(NULL);
    for (size_t i = 0; i < header->events->len; i++) {
        const RkPerfEvent *event = header->events->pdata[i];
        if (event->name)
            g_string_append_printf(events, "%s%s", events->len ? ", " : "", event->name);
    }
    RkDataset *dataset = import->dataset;
    set_text(dataset, "format", "Format",
             header->is_hiperf ? "hiperf"
             : header->is_pipe ? "perf.data, pipe form"
                               : "perf.data");
    set_text(dataset, "command", "Command", header->command);
    set_text(dataset, "recorder", "perf version", header->version);
    set_text(dataset, "started", "Started", header->date);
    set_text(dataset, "host", "Host", header->host);
    set_text(dataset, "kernel", "Kernel", header->release);
    set_text(dataset, "machine", "Machine", header->machine);
    set_text(dataset, "processor", "Processor", header->processor);
    set_text(dataset, "events", "Events", events->str);
    rk_dataset_set_fact(dataset, "duration", "Duration", "%.3f s", import->end / 1e9);
    rk_dataset_set_fact(dataset, "packets", "Packets", "%" PRIu64, import->packets);
}

// Where the kernel counts each event's losses, perf ends the recording with these, though the rings have told of them.
static uint64_t count_lost(const RkPerfImport *import)
{
    const RkPerfEvent *first = import->header->events->pdata[0];
    return first->attr.read_format & RK_PERF_FORMAT_LOST ? MAX(import->lost_records, import->lost_samples)
                                                         : import->lost_records + import->lost_samples;
}

static void warn_of_stacks(const RkPerfImport *import, uint64_t count, const char *what)
{
    if (count)
        rk_dataset_warn(import->dataset, "%s: %" PRIu64 " of %" PRIu64 " stacks %s", import->input->path, count,
                        import->samples, what);
}

static void warn_of_count(const RkPerfImport *import, uint64_t count, const char *what)
{
    if (count)
        rk_dataset_warn(import->dataset, "%s: %s: %" PRIu64, import->input->path, what, count);
}

// Returns whether records may be missing at its end.
static bool warn_of_ending(const RkPerfImport *import)
{
    const RkPerfHeader *header = import->header;
    const char *path = import->input->path;
    const char *also = header->is_pipe ? "" : "; its build ids and the names of its events are missing";
    if (header->is_unfinished)
        rk_dataset_warn(import->dataset, "%s is unfinished: its recorder was killed, or is still running%s", path,
                        also);
    else if (import->stream.is_cut)
        rk_dataset_warn(import->dataset, "%s is cut short at offset %" PRIu64 ": it has %" PRIu64 " whole samples%s",
                        path, import->input->offset, import->samples, also);
    else if (header->lacks_features)
        rk_dataset_warn(import->dataset,
                        "%s is cut short at offset %" PRIu64 ": all samples are there, but some names may be missing",
                        path, import->input->size);
    return header->is_unfinished || import->stream.is_cut;
}

void rk_perf_give_account(const RkPerfImport *import)
{
    set_facts(import);
    bool is_cut = warn_of_ending(import);
    uint64_t lost = count_lost(import) + import->strays;
    rk_dataset_add_summary(import->dataset,
                           (RkRunSummary){import->end / 1e9, NAN, lost, .partial = is_cut || lost > 0});
    if (count_lost(import))
        rk_dataset_warn(import->dataset,
                        "%s: %" PRIu64 " %s lost while recording, beside %" PRIu64 " samples that were kept",
                        import->input->path, count_lost(import),
                        count_lost(import) == 1 ? "record was" : "records were", import->samples);
    if (!import->samples)
        rk_dataset_warn(import->dataset, "%s holds no samples", import->input->path);
    warn_of_count(import, import->strays, "samples left out, since their event is not in the header");
    if (import->throttles)
        rk_dataset_warn(import->dataset,
                        "%s: samples came too fast, and the kernel paused them %" PRIu64 " %s, so "
                        "the counts may be too low; record at a lower rate",
                        import->input->path, import->throttles, import->throttles == 1 ? "time" : "times");
    warn_of_count(import, import->stream.late_records,
                  "changes of mappings or threads that lie too far out of order to apply to all their samples");
    warn_of_count(import, import->stream.trace_bytes, "bytes of hardware trace that Reckon does not decode");

    const RkPerfStackFaults *faults = &import->faults;
    warn_of_stacks(
        import, faults->copy_too_short,
        "are deeper than perf's copy of them, and start at <Truncated-stack>; `--call-graph dwarf,65528` copies more");
    warn_of_stacks(import, faults->chain_too_deep,
                   "reach the kernel's limit, kernel.perf_event_max_stack, and start at <Truncated-stack>");
    warn_of_stacks(import, faults->unwind_failed,
                   "could not be unwound to their end, and start at <Stack-unwind-failed>");
    warn_of_stacks(
        import, faults->still_deferred,
        "lack their deferred user frames, as when a thread ends in the kernel, and start at <Stack-unwind-failed>");
    warn_of_stacks(import, faults->not_in_table, "are missing from hiperf's table, and start at <Stack-unwind-failed>");
    warn_of_stacks(import, faults->other_machine,
                   "lack their callers outside the kernel: Reckon unwinds only " RK_MACHINE_NAME
                   " code; record with `--call-graph fp`");
}
