// The text of `perf script`. Each sample becomes an `hwc` packet, as it does from perf.data.
#include "experiment/import/lines.h"
#include "experiment/import/packet_sink.h"
#include "experiment/import/perf/counters.h"
#include "experiment/import/perf/script_syntax.h"
#include "experiment/import/perf/tasks.h"

#include <inttypes.h>
#include <math.h>

enum { STACK, TAG, WEIGHT, THREAD, STATE, TIME, CPU, COLUMNS };
enum { EVENT_LIMIT = 256, DEPTH_LIMIT = 1 << 16 };

typedef struct {
    RkDataset *dataset;
    RkCatalog *catalog;
    RkRecording *recording;
    RkLines lines;
    RkPerfHeader header; // has only the events, as their names tell them
    RkPerfCounters *counters;
    RkPerfTasks *tasks;
    RkPacketSink *sink;
    GHashTable *events, *objects; // by name
    int64_t end;
    uint64_t samples, lost;
    bool is_cut;
    bool lacks[COLUMNS]; // whether a sample has had no value there

    // Of the sample that is being read.
    bool is_open;
    int64_t cells[COLUMNS];
    GArray *frames; // of RkScriptFrame, innermost first
    bool is_flat;   // its one frame is from its heading
    GStringChunk *texts;
    GArray *chain; // of RkSourceFrame
} Import;

static bool is_comment(const char *line)
{
    return line[0] == '#' && (!line[1] || line[1] == ' ');
}

// Without a time, too much else looks like a heading, so a frame must follow.
static bool recognises(const RkImportFile *file)
{
    g_auto(GStrv) lines = g_strsplit_set(file->head + rk_byte_order_mark_size(file->head), "\r\n", -1);
    RkScriptHeading heading = {0};
    RkScriptFrame frame;
    for (char **line = lines; *line; line++) {
        if (!*g_strchomp(*line) || is_comment(*line))
            continue;
        if (heading.rest)
            return rk_script_parse_frame(*line, &frame);
        if (!rk_script_parse_heading(*line, &heading))
            return false;
        if (heading.time >= 0 || (rk_script_parse_leaf(heading.rest, &frame) && frame.object))
            return true;
    }
    return false;
}

static const char *keep(Import *import, const char *text)
{
    return text ? g_string_chunk_insert(import->texts, text) : NULL;
}

static void add_frame(Import *import, RkScriptFrame frame)
{
    frame.symbol = keep(import, frame.symbol);
    frame.object = keep(import, frame.object);
    g_array_append_val(import->frames, frame);
}

static uint32_t object_named(Import *import, const char *path)
{
    uint32_t object = path ? GPOINTER_TO_UINT(g_hash_table_lookup(import->objects, path)) : 0;
    if (path && !object) {
        object = rk_catalog_add_object(import->catalog, path, "", "perf script");
        g_hash_table_insert(import->objects, g_strdup(path), GUINT_TO_POINTER(object));
    }
    return object;
}

// The frames that are inlined at an address come before the one that holds them. Addresses are not kept, since perf
// prints some as they were at run time and others as offsets in a file.
static uint32_t add_stack(Import *import)
{
    const RkScriptFrame *frames = (const RkScriptFrame *)import->frames->data;
    uint32_t stack = 0;
    for (size_t left = import->frames->len; left > 0;) {
        const RkScriptFrame *holder = &frames[left - 1];
        g_array_set_size(import->chain, 0);
        do {
            const RkScriptFrame *frame = &frames[--left];
            RkSourceFrame described = {frame->symbol, .line_file = frame->file, .line = frame->line};
            g_array_append_val(import->chain, described);
        } while (left > 0 && frames[left - 1].is_inlined && frames[left - 1].address == holder->address);
        uint32_t site =
            rk_catalog_add_described_site(import->catalog, object_named(import, holder->object), rk_site_token(0),
                                          (const RkSourceFrame *)import->chain->data, import->chain->len);
        stack = rk_catalog_add_stack(import->catalog, stack, site);
    }
    return stack ?: rk_catalog_add_stack(import->catalog, 0, rk_catalog_add_named_site(import->catalog, "<Unknown>"));
}

static bool is_in_kernel(const RkScriptFrame *frame)
{
    return frame->address >> 63 || (frame->object && g_str_has_prefix(frame->object, "[kernel."));
}

static bool close_sample(Import *import, GError **error)
{
    if (!import->is_open)
        return true;
    bool has_frames = import->frames->len > 0;
    import->lacks[STATE] |= !has_frames;
    import->cells[STATE] =
        has_frames && is_in_kernel((RkScriptFrame *)import->frames->data) ? RK_STATE_SYSTEM : RK_STATE_USER;
    import->cells[STACK] = add_stack(import);
    import->is_open = false;
    import->samples++;
    g_array_set_size(import->frames, 0);
    g_string_chunk_clear(import->texts);
    return rk_packet_sink_add(import->sink, import->cells, error);
}

// NULL if there are too many.
static const RkPerfEvent *event_of(Import *import, const RkScriptHeading *heading)
{
    g_autofree char *key = g_strdup_printf("%d%s", heading->period >= 0, heading->event);
    RkPerfEvent *event = g_hash_table_lookup(import->events, key);
    if (event || import->header.events->len == EVENT_LIMIT)
        return event;
    event = RK_NEW((RkPerfEvent){.index = import->header.events->len});
    rk_perf_event_from_name(event, heading->event, heading->period >= 0, import->header.texts);
    g_ptr_array_add(import->header.events, event);
    g_hash_table_insert(import->events, g_steal_pointer(&key), event);
    return event;
}

// The text does not tell an exec from a change of name. Either way, earlier samples keep the earlier name.
static int64_t thread_of(Import *import, const RkScriptHeading *heading, int64_t time)
{
    RkText name = rk_catalog_add_text(import->catalog, heading->thread_name);
    RkImportedThread *thread = rk_perf_tasks_thread(import->tasks, heading->pid, heading->tid, time);
    bool is_main = heading->pid == heading->tid;
    if (is_main && thread->row && thread->name != name && thread->process->living_threads == 1)
        thread = rk_perf_tasks_exec(import->tasks, thread, false, time);
    thread->name = name;
    if (is_main || !thread->process->name)
        thread->process->name = name;
    return rk_perf_tasks_row(import->tasks, thread);
}

// As --show-lost-events prints it: "PERF_RECORD_LOST lost 12".
static void count_loss(Import *import, const char *record)
{
    const char *count = strstr(record, "PERF_RECORD_LOST") ? strstr(record, " lost ") : NULL;
    if (count)
        import->lost += MIN(g_ascii_strtoull(count + strlen(" lost "), NULL, 10), UINT32_MAX);
}

static bool open_sample(Import *import, const RkScriptHeading *heading, GError **error)
{
    if (g_str_has_prefix(*heading->event ? heading->event : heading->rest + strspn(heading->rest, " "),
                         "PERF_RECORD_")) {
        count_loss(import, heading->rest);
        return true;
    }
    const RkPerfEvent *event = event_of(import, heading);
    if (!event)
        return rk_lines_fail(&import->lines, error, "there are more events than the limit of %d", EVENT_LIMIT);
    int64_t *cells = import->cells;
    cells[WEIGHT] = heading->period >= 0 ? heading->period : 1;
    if (!rk_perf_counters_charge(import->counters, event, cells[WEIGHT], &cells[TAG]))
        return rk_lines_fail(&import->lines, error, "the periods of an event add up to more than 63 bits hold");
    if (!import->samples)
        import->recording->raw_start = MAX(heading->time, 0);
    cells[TIME] = MAX(heading->time - import->recording->raw_start, 0);
    cells[CPU] = heading->cpu;
    cells[THREAD] = thread_of(import, heading, cells[TIME]);
    import->lacks[TIME] |= heading->time < 0;
    import->lacks[CPU] |= heading->cpu < 0;
    import->end = MAX(import->end, cells[TIME]);
    import->is_open = true;
    RkScriptFrame leaf;
    // A tracepoint's fields may be any text.
    import->is_flat =
        rk_script_parse_leaf(heading->rest, &leaf) && (leaf.object || event->attr.type != PERF_TYPE_TRACEPOINT);
    if (import->is_flat)
        add_frame(import, leaf);
    return true;
}

static bool take_frame(Import *import, RkScriptFrame frame, GError **error)
{
    if (import->is_flat)
        g_array_set_size(import->frames, 0);
    import->is_flat = false;
    add_frame(import, frame);
    return import->frames->len <= DEPTH_LIMIT ||
           rk_lines_fail(&import->lines, error, "the stack is deeper than the limit of %d frames", DEPTH_LIMIT);
}

static bool take_source_line(Import *import, char *line)
{
    RkScriptFrame *frame =
        import->frames->len ? &g_array_index(import->frames, RkScriptFrame, import->frames->len - 1) : NULL;
    if (!frame || frame->file || !rk_script_parse_source_line(line, frame))
        return false;
    frame->file = keep(import, frame->file);
    return true;
}

static bool take_line(void *context, char *line, GError **error)
{
    Import *import = context;
    bool is_indented = *line == '\t';
    // perf ends every line, but an editor may not. A whole frame ends with its object in parentheses.
    if (import->lines.is_unfinished && *line && !is_comment(line) && !g_str_has_suffix(g_strchomp(line), ")")) {
        import->is_cut = true;
        return is_indented || close_sample(import, error);
    }
    if (!*g_strchomp(line))
        return close_sample(import, error);
    RkScriptHeading heading;
    RkScriptFrame frame;
    if (is_comment(line) || g_str_has_prefix(line, "PERF_RECORD_"))
        return true;
    if (rk_script_parse_heading(line, &heading))
        return close_sample(import, error) && open_sample(import, &heading, error);
    if (take_source_line(import, line))
        return true;
    if (import->is_open && rk_script_parse_frame(line, &frame))
        return take_frame(import, frame, error);
    g_autofree char *quoted = rk_quote_start(line + strspn(line, " \t"));
    return rk_lines_fail(
        &import->lines, error,
        "\"%s\" is neither a sample of `perf script` nor a frame of one; print them with its default fields", quoted);
}

static void give_account(const Import *import)
{
    RkDataset *dataset = import->dataset;
    const char *path = import->lines.file->path;
    double duration = import->lacks[TIME] ? NAN : import->end / 1e9;
    rk_dataset_set_fact(dataset, "format", "Format", "text of perf script");
    if (!isnan(duration))
        rk_dataset_set_fact(dataset, "duration", "Duration", "%.3f s", duration);
    rk_dataset_set_fact(dataset, "packets", "Packets", "%" PRIu64, import->samples);
    rk_dataset_add_summary(dataset, (RkRunSummary){duration, NAN, import->lost ? (double)import->lost : NAN,
                                                   .partial = import->is_cut || import->lost});
    if (import->is_cut)
        rk_dataset_warn(dataset, "%s is cut short in line %zu: it has %" PRIu64 " whole samples", path,
                        import->lines.number, import->samples);
    if (import->lost)
        rk_dataset_warn(dataset, "%s: records lost while recording: %" PRIu64, path, import->lost);
    if (!import->samples)
        rk_dataset_warn(dataset, "%s holds no samples", path);
}

static bool import_script(RkDataset *dataset, const RkImportFile *file, GError **error)
{
    static const char *const columns[COLUMNS] = {"STACKID", "HWCTAG",       "HWCINT", RK_THREAD_COLUMN,
                                                 "MSTATE",  RK_TIME_COLUMN, "CPUID"};
    Import import = {
        .dataset = dataset,
        .catalog = rk_dataset_edit_catalog(dataset),
        .recording = rk_dataset_add_recording(dataset),
        .lines = {.file = file},
        .header = {.texts = g_string_chunk_new(1 << 10), .events = g_ptr_array_new_with_free_func(g_free)},
        .events = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .objects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .frames = g_array_new(false, false, sizeof(RkScriptFrame)),
        .texts = g_string_chunk_new(1 << 12),
        .chain = g_array_new(false, false, sizeof(RkSourceFrame)),
    };
    import.counters = rk_perf_counters_new(dataset, &import.header, file->path);
    import.tasks = rk_perf_tasks_new(dataset, import.recording);
    import.sink = rk_packet_sink_new(dataset, import.recording, RK_PACKET_HWC, columns, COLUMNS);

    bool is_read = rk_lines_read(&import.lines, take_line, &import, error) &&
                   (import.is_cut || close_sample(&import, error)) && rk_packet_sink_flush(import.sink, error);
    for (size_t i = 0; i < COLUMNS; i++)
        if (import.lacks[i])
            rk_packet_sink_hide_column(import.sink, columns[i]);
    give_account(&import);
    rk_perf_tasks_finish(import.tasks, import.end);

    rk_packet_sink_free(import.sink);
    rk_perf_tasks_free(import.tasks);
    rk_perf_counters_free(import.counters);
    g_array_unref(import.chain);
    g_string_chunk_free(import.texts);
    g_array_unref(import.frames);
    g_hash_table_unref(import.objects);
    g_hash_table_unref(import.events);
    rk_perf_header_clear(&import.header);
    return is_read;
}

const RkImporter rk_perf_script_importer = {
    .description = "the text of perf script",
    .recognises = recognises,
    .import = import_script,
};
