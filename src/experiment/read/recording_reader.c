#include "experiment/read/recording_reader.h"

#include "experiment/dataset/fate_file.h"
#include "experiment/dataset/marks_reader.h"
#include "experiment/format/chunk.h"
#include "experiment/read/gaps_reader.h"
#include "experiment/read/heap_replay.h"
#include "experiment/read/namesakes.h"

#include <inttypes.h>

#define NUMBER(numbers, row) g_array_index(numbers, uint32_t, row)

static GArray *load_texts(RkCatalog *catalog, const RkLog *log)
{
    GArray *texts = rk_numbers_new(log->texts->len);
    for (size_t i = 1; i < texts->len; i++)
        NUMBER(texts, i) = rk_catalog_add_text(catalog, rk_log_text(log, i));
    return texts;
}

static GArray *load_objects(RkDataset *dataset, const char *experiment, const RkLog *log)
{
    GArray *objects = rk_numbers_new(rk_log_size(log, RK_TABLE_OBJECTS));
    for (size_t i = 1; i < objects->len; i++) {
        const RkObjectRow *row = rk_log_row(log, RK_TABLE_OBJECTS, i);
        RkObjectIdentity identity = {rk_log_text(log, row->path), rk_log_text(log, row->build_id), row->size,
                                     row->modified};
        NUMBER(objects, i) = rk_namer_add_object(dataset, experiment, &identity);
    }
    return objects;
}

static GArray *load_sites(RkCatalog *catalog, const RkLog *log, const GArray *objects)
{
    GArray *sites = rk_numbers_new(rk_log_size(log, RK_TABLE_SITES));
    for (size_t i = 1; i < sites->len; i++) {
        const RkSiteRow *row = rk_log_row(log, RK_TABLE_SITES, i);
        NUMBER(sites, i) = row->name ? rk_catalog_add_named_site(catalog, rk_log_text(log, row->name))
                                     : rk_catalog_add_site(catalog, NUMBER(objects, row->object), row->address);
    }
    return sites;
}

// A site that an earlier recording has named keeps those frames.
static void load_frames(RkCatalog *catalog, const RkLog *log, const GArray *sites)
{
    int64_t current = 0;
    bool is_wanted = false;
    g_autoptr(GHashTable) namesakes = rk_namesakes_find(log);
    RK_EACH_ROW (RkFrameRow, row, log, RK_TABLE_FRAMES) {
        if (row->site != current) {
            current = row->site;
            is_wanted = current != 0 && rk_catalog_sites(catalog, NULL)[NUMBER(sites, current)].frame_count == 0;
        }
        g_autofree char *name = rk_namesakes_plain_name(namesakes, log, row);
        RkSourceFrame frame = {
            .symbol = name ?: rk_log_text(log, row->symbol),
            .file = rk_log_text(log, row->file),
            .entry = row->entry,
            .size = row->size,
            .line_file = rk_log_text(log, row->line_file),
            .line = row->line,
        };
        if (is_wanted)
            rk_catalog_add_frame(catalog, NUMBER(sites, current), &frame);
    }
}

static void load_sources(RkSources *sources, const char *experiment, const RkLog *log)
{
    RK_EACH_ROW (RkSourceRow, row, log, RK_TABLE_SOURCES) {
        RkSourceRecord record = {experiment, rk_log_text(log, row->copy), row->size, row->modified, row->checksum};
        rk_sources_note(sources, rk_log_text(log, row->path), &record);
    }
}

static GArray *load_stacks(RkCatalog *catalog, const RkLog *log, const GArray *sites)
{
    GArray *stacks = rk_numbers_new(rk_log_size(log, RK_TABLE_STACKS));
    for (size_t i = 1; i < stacks->len; i++) {
        const RkStackRow *row = rk_log_row(log, RK_TABLE_STACKS, i);
        NUMBER(stacks, i) = rk_catalog_add_stack(catalog, NUMBER(stacks, row->parent), NUMBER(sites, row->site));
    }
    return stacks;
}

static GArray *load_counters(RkDataset *dataset, const RkLog *log)
{
    GArray *counters = rk_numbers_new(rk_log_size(log, RK_TABLE_COUNTERS) - 1);
    for (size_t tag = 0; tag < counters->len; tag++) {
        const RkCounterRow *row = rk_log_row(log, RK_TABLE_COUNTERS, tag + 1);
        // It becomes the name of a metric, which everything takes for a plain word.
        g_autofree char *name = g_strdup(rk_log_text(log, row->name));
        RkCounter counter = {g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_'),
                             rk_log_text(log, row->title), rk_counter_unit_kind(rk_log_text(log, row->unit)), NULL};
        NUMBER(counters, tag) = rk_dataset_add_counter(dataset, &counter);
    }
    return counters;
}

// By process.
static int64_t *load_end_times(const RkLog *log)
{
    int64_t *times = g_new(int64_t, rk_log_size(log, RK_TABLE_PROCESSES));
    for (size_t i = 0; i < rk_log_size(log, RK_TABLE_PROCESSES); i++)
        times[i] = ((const RkCommitRow *)rk_log_last_row(log, RK_TABLE_COMMITS))->time;
    RK_EACH_ROW (RkEndRow, row, log, RK_TABLE_PROCESS_ENDS)
        times[row->owner] = row->time;
    return times;
}

static GArray *load_processes(RkDataset *dataset, const RkLog *log)
{
    GArray *processes = rk_numbers_new(rk_log_size(log, RK_TABLE_PROCESSES));
    for (size_t i = 1; i < processes->len; i++)
        NUMBER(processes, i) = rk_dataset_add_process(dataset);
    return processes;
}

static void load_threads(RkRecording *recording, const RkLog *log, const GArray *processes)
{
    g_autofree int64_t *end_times = load_end_times(log);
    g_autoptr(GArray) titles = rk_numbers_new(rk_log_size(log, RK_TABLE_PROCESSES));
    RK_EACH_ROW (RkTitleRow, row, log, RK_TABLE_PROCESS_TITLES)
        NUMBER(titles, row->process) = NUMBER(recording->texts, row->title);
    g_autoptr(GArray) thread_counts = rk_numbers_new(rk_log_size(log, RK_TABLE_PROCESSES));
    RkThread *threads = (RkThread *)g_array_set_size(recording->threads, rk_log_size(log, RK_TABLE_THREADS))->data;
    for (size_t i = 1; i < recording->threads->len; i++) {
        const RkThreadRow *thread = rk_log_row(log, RK_TABLE_THREADS, i);
        const RkProcessRow *process = rk_log_row(log, RK_TABLE_PROCESSES, thread->process);
        threads[i] = (RkThread){{
            [RK_SOURCE_THREAD_NUMBER] = ++NUMBER(thread_counts, thread->process),
            [RK_SOURCE_TID] = thread->tid,
            [RK_SOURCE_THREAD_NAME] = NUMBER(recording->texts, thread->name),
            [RK_SOURCE_PID] = process->pid,
            [RK_SOURCE_PARENT_PID] = process->parent_pid,
            [RK_SOURCE_PROCESS_NAME] = NUMBER(recording->texts, process->name),
            [RK_SOURCE_COMMAND_LINE] = NUMBER(recording->texts, process->command_line),
            [RK_SOURCE_PROCESS_TITLE] = NUMBER(titles, thread->process),
            [RK_SOURCE_PROCESS_NUMBER] = NUMBER(processes, thread->process),
            [RK_SOURCE_PROCESS_LIFE] = (int64_t)((uint64_t)end_times[thread->process] - process->time),
            [RK_SOURCE_IS_DESCENDANT] = thread->process > 1,
            [RK_SOURCE_PROCESS_START] = process->time,
            [RK_SOURCE_PROCESS_END] = end_times[thread->process],
        }};
    }
    RK_EACH_ROW (RkThreadNameRow, row, log, RK_TABLE_THREAD_NAMES)
        threads[row->thread].values[RK_SOURCE_THREAD_NAME] = NUMBER(recording->texts, row->name);
}

static void load_declarations(RkDataset *dataset, RkRecording *recording, const RkLog *log, const GArray *processes)
{
    RK_EACH_ROW (RkColumnRow, row, log, RK_TABLE_COLUMNS) {
        RkPacketType type = rk_schema_find_packet(rk_log_text(log, row->file));
        if (type < RK_PACKET_TYPES)
            rk_recording_add_column(recording, type, rk_log_text(log, row->name));
    }
    uint32_t untraced = rk_gaps_load(rk_dataset_edit_catalog(dataset), recording, log, processes);
    RK_EACH_ROW (RkFeatureRow, row, log, RK_TABLE_FEATURES) {
        const char *feature = rk_log_text(log, row->name);
        if (!(untraced >> rk_schema_find_packet(feature) & 1))
            rk_dataset_add_feature(dataset, feature);
    }
}

RkNumbering rk_recordings_load_common(RkDataset *dataset, const char *experiment, const RkLog *common)
{
    RkCatalog *catalog = rk_dataset_edit_catalog(dataset);
    RkNumbering numbering = {.texts = load_texts(catalog, common)};
    g_autoptr(GArray) objects = load_objects(dataset, experiment, common);
    g_autoptr(GArray) sites = load_sites(catalog, common, objects);
    load_frames(catalog, common, sites);
    load_sources(rk_dataset_sources(dataset), experiment, common);
    numbering.stacks = load_stacks(catalog, common, sites);
    numbering.unspliced_stacks = rk_marks_unsplice_stacks(catalog, numbering.stacks, common);
    return numbering;
}

RkRecording *rk_recording_load(RkDataset *dataset, const RkNumbering *common, const RkMember *member)
{
    const RkLog *log = member->log;
    RkRecording *recording = rk_dataset_add_recording(dataset);
    recording->folder = g_strdup(member->folder);
    recording->follower = member->follower;
    // Its log refers to the common texts, and its packets to its own.
    recording->texts = common->texts;
    recording->counters = load_counters(dataset, log);
    g_autoptr(GArray) processes = load_processes(dataset, log);
    load_threads(recording, log, processes);
    load_declarations(dataset, recording, log, processes);
    rk_marks_load(recording, log);

    const RkOriginRow *origin = rk_log_last_row(log, RK_TABLE_ORIGINS);
    recording->host = NUMBER(recording->texts, origin->host);
    recording->rank = origin->ranks > 0 ? origin->rank : -1;
    recording->raw_start = origin->clock;
    recording->texts = NULL;
    if (member->follower == 0) {
        recording->texts = rk_numbers_chain(member->texts, common->texts);
        recording->stacks = rk_numbers_chain(member->stacks, common->stacks);
        recording->unspliced_stacks = rk_numbers_chain(member->stacks, common->unspliced_stacks);
    }
    return recording;
}

static void load_packet_file(RkDataset *dataset, RkRecording *recording, RkPacketType type, const RkMember *member,
                             uint64_t *packets, uint64_t *missing)
{
    const char *name = rk_schema_packet(type)->name;
    const RkLog *log = member->log;
    const char *path = recording->files[type].path = g_build_filename(member->folder, name, NULL);
    int64_t size = member->file_sizes[type];
    bool exists = size >= 0;

    uint64_t offset = 0, listed = 0, found = 0;
    RK_EACH_ROW (RkExtentRow, row, log, RK_TABLE_EXTENTS) {
        if (!g_str_equal(rk_log_text(log, row->file), name))
            continue;
        RkChunkSpan span = {recording, offset, row->end, CLAMP(row->rows, 1, RK_CHUNK_ROW_LIMIT), listed};
        if (exists && found == listed && span.end <= (uint64_t)size) {
            rk_spans_append(rk_dataset_spans(dataset, type), &span);
            found += span.rows;
        }
        listed += span.rows;
        offset = span.end;
    }
    if (type == RK_PACKET_HEAP && rk_recording_has_column(recording, type, rk_heap_columns[RK_HEAP_CALL].name))
        recording->fates = rk_fate_file_new(log, found, rk_heap_replay);
    *packets += found;
    *missing += listed - found;
    if (found == listed)
        return;
    if (exists)
        rk_dataset_warn(dataset,
                        "%s is cut short at offset %jd: the last %" PRIu64 " of its %" PRIu64 " packets are missing",
                        path, (intmax_t)size, listed - found, listed);
    else
        rk_dataset_warn(dataset, "%s is gone, or is not a regular file: its %" PRIu64 " packets are missing", path,
                        listed);
}

void rk_recording_load_packets(RkDataset *dataset, RkRecording *recording, const RkMember *member, uint64_t *packets,
                               uint64_t *missing)
{
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (recording->files[type].columns)
            load_packet_file(dataset, recording, type, member, packets, missing);
}
