#include "experiment/dataset/dataset_builder.h"
#include "experiment/dataset/fate_file.h"
#include "experiment/dataset/marks_reader.h"
#include "experiment/dataset/regions.h"
#include "experiment/format/chunk.h"

#include <math.h>

G_STATIC_ASSERT((int)RK_CHUNK_ROW_LIMIT <= (int)RK_CHUNK_MAX_ROWS);

// What one experiment adds to the whole.
typedef struct {
    RkRunSummary summary;
    GHashTable *features;
    size_t first_mention; // of an object, in the catalog
} Share;

static const RkRunSummary unknown_summary = {.duration = NAN, .exit_status = NAN, .lost = NAN};

struct RkDataset {
    bool is_slice;  // it then owns only its experiments, recordings and spans, and not what they hold
    GArray *shares; // by experiment
    size_t group_count;
    const char *group_path; // of the last
    RkCatalog *catalog;
    RkLocator *locator;
    RkSources *sources;
    GStringChunk *strings; // of paths, facts, warnings, features and counters
    GArray *experiments;
    GArray *counters;
    GArray *properties;
    GArray *timed_regions;
    GPtrArray *recordings;
    GPtrArray *warnings; // ends with NULL
    GHashTable *warned;
    GHashTable *features;
    GArray *spans[RK_PACKET_TYPES];
    GArray *baseline_spans;
    RkSpool spool;
    RkRunSummary summary;
    int64_t process_count;
    GArray *matched_processes; // only a slice may have them
    size_t sliced_experiment;
    RkLeader *leader;
    RkLeaderCalls leader_calls;
    RkPathSource path_source;
};

static void clear_experiment(void *experiment)
{
    g_array_unref(((RkExperiment *)experiment)->facts);
}

static void clear_share(void *share)
{
    g_hash_table_unref(((Share *)share)->features);
}

static void free_recording(void *data)
{
    RkRecording *recording = data;
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        g_free(recording->files[type].path);
        g_clear_pointer(&recording->files[type].columns, g_hash_table_unref);
    }
    g_clear_pointer(&recording->fates, rk_fate_file_free);
    g_clear_pointer(&recording->texts, g_array_unref);
    g_clear_pointer(&recording->stacks, g_array_unref);
    g_clear_pointer(&recording->unspliced_stacks, g_array_unref);
    g_clear_pointer(&recording->intervals, g_array_unref);
    g_clear_pointer(recording->regions, g_array_unref);
    g_free(recording->regions);
    g_clear_pointer(&recording->counters, g_array_unref);
    g_clear_pointer(&recording->gaps, g_array_unref);
    g_array_unref(recording->threads);
    g_free(recording->folder);
    g_free(recording);
}

RkDataset *rk_dataset_new(RkSearch *search)
{
    RkDataset *dataset = g_new0(RkDataset, 1);
    dataset->catalog = rk_catalog_new();
    dataset->locator = rk_locator_new(dataset->catalog, search);
    dataset->sources = rk_sources_new(dataset->locator);
    dataset->strings = g_string_chunk_new(1 << 12);
    dataset->experiments = g_array_new(false, true, sizeof(RkExperiment));
    g_array_set_clear_func(dataset->experiments, clear_experiment);
    dataset->counters = g_array_new(false, true, sizeof(RkCounter));
    size_t count;
    const RkProperty *schema = rk_schema_properties(&count);
    dataset->properties = g_array_append_vals(g_array_new(false, true, sizeof(RkProperty)), schema, count);
    for (size_t i = 0; i < RK_MOST_TIMED_REGIONS; i++)
        g_array_append_vals(dataset->properties,
                            &(RkProperty){"", .kind = RK_VALUE_NANOSECONDS, .source = RK_SOURCE_NAMED_REGION_TIME}, 1);
    dataset->timed_regions = g_array_sized_new(false, false, sizeof(RkText), RK_MOST_TIMED_REGIONS);
    dataset->recordings = g_ptr_array_new_with_free_func(free_recording);
    dataset->warnings = g_ptr_array_new();
    g_ptr_array_add(dataset->warnings, NULL);
    dataset->warned = g_hash_table_new(g_str_hash, g_str_equal);
    dataset->features = g_hash_table_new(g_str_hash, g_str_equal);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        dataset->spans[type] = g_array_new(false, true, sizeof(RkChunkSpan));
    dataset->baseline_spans = g_array_new(false, true, sizeof(RkChunkSpan));
    dataset->summary = unknown_summary;
    dataset->sliced_experiment = RK_WHOLE_DATASET;
    dataset->shares = g_array_new(false, true, sizeof(Share));
    g_array_set_clear_func(dataset->shares, clear_share);
    return dataset;
}

RkDataset *rk_dataset_slice(const RkDataset *dataset, size_t experiment)
{
    RkDataset *slice = g_memdup2(dataset, sizeof *dataset);
    slice->is_slice = true;
    if (slice->matched_processes)
        g_array_ref(slice->matched_processes);
    if (experiment == RK_WHOLE_DATASET) {
        g_array_ref(slice->experiments);
        g_ptr_array_ref(slice->recordings);
        for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
            g_array_ref(slice->spans[type]);
        return slice;
    }
    slice->sliced_experiment = experiment;
    slice->summary = g_array_index(dataset->shares, Share, experiment).summary;
    slice->features = g_array_index(dataset->shares, Share, experiment).features;
    slice->experiments = g_array_new(false, true, sizeof(RkExperiment));
    g_array_append_vals(slice->experiments, &g_array_index(dataset->experiments, RkExperiment, experiment), 1);
    slice->recordings = g_ptr_array_new();
    for (size_t i = 0; i < dataset->recordings->len; i++)
        if (((RkRecording *)dataset->recordings->pdata[i])->experiment == experiment)
            g_ptr_array_add(slice->recordings, dataset->recordings->pdata[i]);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++) {
        slice->spans[type] = g_array_new(false, true, sizeof(RkChunkSpan));
        RK_EACH (const RkChunkSpan, span, dataset->spans[type])
            if (span->recording->experiment == experiment)
                g_array_append_vals(slice->spans[type], span, 1);
    }
    return slice;
}

RkDataset *rk_dataset_slice_run(const RkDataset *dataset, size_t experiment, bool earlier)
{
    RkDataset *slice = rk_dataset_slice(dataset, experiment);
    RkSide side = earlier ? RK_SIDE_BASELINE : RK_SIDE_OWN;
    for (size_t i = slice->recordings->len; i-- > 0;)
        if (((RkRecording *)slice->recordings->pdata[i])->side != side)
            g_ptr_array_remove_index(slice->recordings, i);
    const GArray *all = earlier ? dataset->baseline_spans : dataset->spans[RK_PACKET_HWC];
    g_array_set_size(slice->spans[RK_PACKET_HWC], 0);
    RK_EACH (const RkChunkSpan, span, all)
        if (span->recording->experiment == experiment && span->recording->side == side)
            g_array_append_vals(slice->spans[RK_PACKET_HWC], span, 1);
    return slice;
}

void rk_dataset_match(RkDataset *slice, RkCatalog *catalog, GArray *processes)
{
    slice->catalog = catalog;
    slice->matched_processes = processes ? g_array_ref(processes) : NULL;
}

GArray *rk_dataset_matched_processes(const RkDataset *dataset)
{
    return dataset->matched_processes;
}

int64_t rk_dataset_match_of_process(const RkDataset *dataset, int64_t process)
{
    const GArray *matches = dataset->matched_processes;
    return matches && (uint64_t)process < matches->len ? g_array_index(matches, int64_t, process) : process;
}

static bool has_side(const RkDataset *dataset, size_t experiment, RkSide side)
{
    RK_EACH_POINTER (const RkRecording, recording, dataset->recordings)
        if (recording->side == side && (experiment == RK_WHOLE_DATASET || recording->experiment == experiment))
            return true;
    return false;
}

bool rk_dataset_has_baseline(const RkDataset *dataset, size_t experiment)
{
    return has_side(dataset, experiment, RK_SIDE_BASELINE);
}

bool rk_dataset_is_difference(const RkDataset *dataset)
{
    return has_side(dataset, RK_WHOLE_DATASET, RK_SIDE_SUBTRACTED);
}

void rk_dataset_free(RkDataset *dataset)
{
    if (!dataset)
        return;
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        g_array_unref(dataset->spans[type]);
    g_ptr_array_unref(dataset->recordings);
    g_array_unref(dataset->experiments);
    if (dataset->is_slice) {
        g_clear_pointer(&dataset->matched_processes, g_array_unref);
        g_free(dataset);
        return;
    }
    if (dataset->leader)
        dataset->leader_calls.free(dataset->leader);
    if (dataset->path_source.data)
        dataset->path_source.free(dataset->path_source.data);
    g_array_unref(dataset->baseline_spans);
    rk_spool_clear(&dataset->spool);
    g_array_unref(dataset->shares);
    g_hash_table_unref(dataset->features);
    g_hash_table_unref(dataset->warned);
    g_ptr_array_unref(dataset->warnings);
    g_array_unref(dataset->properties);
    g_array_unref(dataset->timed_regions);
    g_array_unref(dataset->counters);
    g_string_chunk_free(dataset->strings);
    rk_sources_free(dataset->sources);
    rk_locator_free(dataset->locator);
    rk_catalog_free(dataset->catalog);
    g_free(dataset);
}

size_t rk_dataset_sliced_experiment(const RkDataset *dataset)
{
    return dataset->sliced_experiment;
}

RkLeader *rk_dataset_leader(const RkDataset *dataset)
{
    return dataset->leader;
}

void rk_dataset_set_leader(RkDataset *dataset, RkLeader *leader, RkLeaderCalls calls)
{
    dataset->leader = leader;
    dataset->leader_calls = calls;
}

const RkPathSource *rk_dataset_path_source(const RkDataset *dataset)
{
    return &dataset->path_source;
}

void rk_dataset_set_path_source(RkDataset *dataset, RkPathSource source)
{
    dataset->path_source = source;
}

// A cluster's follower has no source, since it knows only its own recordings.
bool rk_dataset_read_path_times(const RkDataset *dataset, const RkChunkSpan *chunk, int64_t *values, GError **error)
{
    return dataset->path_source.read
               ? dataset->path_source.read(dataset, chunk, values, error)
               : rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                         "this report cannot show `critical` under -mpi: leave out one of the two");
}

void rk_dataset_fetch(const RkDataset *dataset, const RkRecording *recording)
{
    if (recording->follower != 0)
        dataset->leader_calls.fetch(dataset->leader, recording);
}

static char *keep(RkDataset *dataset, const char *text)
{
    return g_string_chunk_insert_const(dataset->strings, text);
}

void rk_dataset_begin_group(RkDataset *dataset, const char *path)
{
    dataset->group_count++;
    dataset->group_path = keep(dataset, path);
}

void rk_dataset_begin_experiment(RkDataset *dataset, const char *path)
{
    RkExperiment experiment = {keep(dataset, path), g_array_new(false, true, sizeof(RkFact)), dataset->group_count,
                               dataset->group_path};
    g_array_append_val(dataset->experiments, experiment);
    rk_locator_add_experiment(dataset->locator, path);
    Share share = {unknown_summary, g_hash_table_new(g_str_hash, g_str_equal), 0};
    rk_catalog_mentions(dataset->catalog, &share.first_mention);
    g_array_append_val(dataset->shares, share);
}

static Share *last_share(const RkDataset *dataset)
{
    return &g_array_index(dataset->shares, Share, dataset->shares->len - 1);
}

const uint32_t *rk_dataset_objects_of(const RkDataset *dataset, size_t experiment, size_t *count)
{
    const uint32_t *mentions = rk_catalog_mentions(dataset->catalog, count);
    const Share *share = &g_array_index(dataset->shares, Share, experiment);
    *count = (share == last_share(dataset) ? *count : share[1].first_mention) - share->first_mention;
    return *count ? mentions + share->first_mention : NULL;
}

const GPtrArray *rk_dataset_recordings(const RkDataset *dataset)
{
    return dataset->recordings;
}

RkRecording *rk_dataset_add_recording(RkDataset *dataset)
{
    RkRecording *recording = g_new0(RkRecording, 1);
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        recording->files[type].fd = -1;
    recording->threads = g_array_new(false, true, sizeof(RkThread));
    recording->regions = g_new0(GArray *, 1);
    recording->rank = -1;
    recording->group = (int64_t)dataset->group_count;
    recording->experiment = dataset->experiments->len - 1;
    g_ptr_array_add(dataset->recordings, recording);
    return recording;
}

const char *rk_experiment_fact(const RkExperiment *experiment, const char *key)
{
    for (size_t i = 0; i < experiment->facts->len; i++)
        if (g_str_equal(g_array_index(experiment->facts, RkFact, i).key, key))
            return g_array_index(experiment->facts, RkFact, i).value;
    return NULL;
}

void rk_dataset_set_fact(RkDataset *dataset, const char *key, const char *title, const char *format, ...)
{
    g_autofree char *value = RK_FORMATTED(format);
    RkFact fact = {keep(dataset, key), keep(dataset, title), keep(dataset, value)};
    GArray *facts = g_array_index(dataset->experiments, RkExperiment, dataset->experiments->len - 1).facts;
    size_t i = 0;
    while (i < facts->len && g_array_index(facts, RkFact, i).key != fact.key)
        i++;
    g_array_set_size(facts, MAX(facts->len, i + 1));
    g_array_index(facts, RkFact, i) = fact;
}

void rk_dataset_set_date(RkDataset *dataset, int64_t seconds)
{
    g_autoptr(GDateTime) date = seconds > 0 ? g_date_time_new_from_unix_local(seconds) : NULL;
    g_autofree char *text = date ? g_date_time_format(date, "%F %T %z") : NULL;
    if (text)
        rk_dataset_set_fact(dataset, "started", "Started", "%s", text);
}

static double sum_of_known(double a, double b)
{
    return isnan(a) ? b : isnan(b) ? a : a + b;
}

void rk_dataset_add_summary(RkDataset *dataset, RkRunSummary summary)
{
    last_share(dataset)->summary = summary;
    RkRunSummary *whole = &dataset->summary;
    whole->duration = sum_of_known(whole->duration, summary.duration);
    whole->lost = sum_of_known(whole->lost, summary.lost);
    whole->gc_duration += summary.gc_duration;
    whole->partial |= summary.partial;
    if (isnan(whole->exit_status) || whole->exit_status == 0)
        whole->exit_status = sum_of_known(whole->exit_status, summary.exit_status);
}

void rk_dataset_note_damage(RkDataset *dataset, size_t experiment, const char *sentence)
{
    rk_dataset_warn(dataset, "%s", sentence);
    g_array_index(dataset->shares, Share, experiment).summary.partial = dataset->summary.partial = true;
}

void rk_dataset_warn(RkDataset *dataset, const char *format, ...)
{
    g_autofree char *text = RK_FORMATTED(format);
    char *sentence = keep(dataset, text);
    if (g_hash_table_add(dataset->warned, sentence))
        g_ptr_array_insert(dataset->warnings, dataset->warnings->len - 1, sentence);
}

void rk_dataset_add_feature(RkDataset *dataset, const char *feature)
{
    g_hash_table_add(dataset->features, keep(dataset, feature));
    g_hash_table_add(last_share(dataset)->features, keep(dataset, feature));
}

static char *counter_feature(const RkCounter *counter)
{
    return g_strconcat("counter ", counter->name, NULL);
}

bool rk_dataset_has_counter(const RkDataset *dataset, const RkCounter *counter)
{
    g_autofree char *feature = counter_feature(counter);
    return rk_dataset_has_feature(dataset, feature);
}

bool rk_dataset_has_fractions(const RkDataset *dataset, const RkCounter *counter)
{
    g_autofree char *feature = g_strconcat("fractions ", counter->name, NULL);
    return rk_dataset_has_feature(dataset, feature);
}

void rk_dataset_note_fractions(RkDataset *dataset, uint32_t tag)
{
    g_autofree char *feature = g_strconcat("fractions ", g_array_index(dataset->counters, RkCounter, tag).name, NULL);
    rk_dataset_add_feature(dataset, feature);
}

uint32_t rk_dataset_add_counter(RkDataset *dataset, const RkCounter *counter)
{
    g_autofree char *feature = counter_feature(counter);
    rk_dataset_add_feature(dataset, feature);
    RkCounter kept = {keep(dataset, counter->name), keep(dataset, counter->title), counter->kind,
                      counter->event ? keep(dataset, counter->event) : NULL};
    for (uint32_t tag = 0; tag < dataset->counters->len; tag++)
        if (g_array_index(dataset->counters, RkCounter, tag).name == kept.name)
            return tag;
    g_array_append_val(dataset->counters, kept);
    return dataset->counters->len - 1;
}

int64_t rk_dataset_add_process(RkDataset *dataset)
{
    return ++dataset->process_count;
}

void rk_recording_add_column(RkRecording *recording, RkPacketType type, const char *name)
{
    RkPacketFile *file = &recording->files[type];
    if (!file->columns)
        file->columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(file->columns, g_strdup(name));
}

bool rk_recording_has_column(const RkRecording *recording, RkPacketType type, const char *name)
{
    return recording->files[type].columns && g_hash_table_contains(recording->files[type].columns, name);
}

bool rk_recording_has_property(const RkRecording *recording, RkPacketType type, const RkProperty *property)
{
    if (!recording->files[type].columns || !(property->packet_types & 1U << type))
        return false;
    bool has_thread = rk_recording_has_column(recording, type, RK_THREAD_COLUMN);
    bool has_time = rk_recording_has_column(recording, type, RK_TIME_COLUMN);
    switch ((RkPropertySource)property->source) {
    case RK_SOURCE_HOST:
    case RK_SOURCE_GROUP:
        return true;
    case RK_SOURCE_RANK:
        return recording->rank >= 0;
    case RK_SOURCE_TIME:
    case RK_SOURCE_RAW_TIME:
    case RK_SOURCE_SPAN_START:
    case RK_SOURCE_SPAN_END:
        return has_time;
    case RK_SOURCE_PROCESS_TIME:
        return has_time && has_thread;
    case RK_SOURCE_REGION_TIME:
        return rk_recording_has_tag(recording, rk_schema_find("REGION_ID"));
    case RK_SOURCE_WAKER_TID ... RK_SOURCE_WAKER_PROCESS_NAME:
        return rk_recording_has_column(recording, type, "WAKER");
    case RK_SOURCE_PATH:
        return has_time && has_thread && recording->files[RK_PACKET_WAKEUP].columns;
    case RK_SOURCE_COLUMN:
        if (rk_recording_has_tag(recording, property) ||
            (rk_recording_has_interval(recording, property) && has_time && has_thread))
            return true;
        if (g_str_equal(property->name, rk_heap_columns[RK_HEAP_WEIGHT].name) ||
            (type == RK_PACKET_HEAP && recording->fates && rk_heap_property_find(property->name)))
            return true;
        return rk_recording_has_column(recording, type, property->name);
    case RK_SOURCE_COUNTER:
    case RK_SOURCE_LABEL:
        return rk_recording_has_column(recording, type, rk_property_column(property));
    default:
        return has_thread;
    }
}

void rk_spans_append(GArray *spans, const RkChunkSpan *span)
{
    RkChunkSpan *last = spans->len ? &g_array_index(spans, RkChunkSpan, spans->len - 1) : NULL;
    if (last && last->recording == span->recording && last->end == span->offset &&
        last->rows + span->rows <= RK_JOINED_SPAN_ROWS) {
        last->end = span->end;
        last->rows += span->rows;
    } else {
        g_array_append_vals(spans, span, 1);
    }
}

GArray *rk_dataset_spans(const RkDataset *dataset, RkPacketType type)
{
    return dataset->spans[type];
}

GArray *rk_dataset_baseline_spans(const RkDataset *dataset)
{
    return dataset->baseline_spans;
}

GArray *rk_dataset_timed_regions(const RkDataset *dataset)
{
    return dataset->timed_regions;
}

GArray *rk_dataset_edit_properties(const RkDataset *dataset)
{
    return dataset->properties;
}

RkSpool *rk_dataset_spool(RkDataset *dataset)
{
    return &dataset->spool;
}

RkCatalog *rk_dataset_edit_catalog(RkDataset *dataset)
{
    return dataset->catalog;
}

const RkCatalog *rk_dataset_catalog(const RkDataset *dataset)
{
    return dataset->catalog;
}

RkLocator *rk_dataset_locator(const RkDataset *dataset)
{
    return dataset->locator;
}

RkSources *rk_dataset_sources(const RkDataset *dataset)
{
    return dataset->sources;
}

const RkExperiment *rk_dataset_experiments(const RkDataset *dataset, size_t *count)
{
    *count = dataset->experiments->len;
    return (const RkExperiment *)dataset->experiments->data;
}

const RkCounter *rk_dataset_counters(const RkDataset *dataset, size_t *count)
{
    *count = dataset->counters->len;
    return (const RkCounter *)dataset->counters->data;
}

RkRunSummary rk_dataset_summary(const RkDataset *dataset)
{
    return dataset->summary;
}

const char *const *rk_dataset_warnings(const RkDataset *dataset)
{
    return (const char *const *)dataset->warnings->pdata;
}

bool rk_dataset_has_feature(const RkDataset *dataset, const char *feature)
{
    return g_hash_table_contains(dataset->features, feature);
}

bool rk_dataset_has_property(const RkDataset *dataset, RkPacketType type, const RkProperty *property)
{
    if (property->kind == RK_VALUE_TEXT)
        return property->packet_types & 1U << type;
    for (size_t i = 0; i < dataset->recordings->len; i++)
        if (rk_recording_has_property(dataset->recordings->pdata[i], type, property))
            return true;
    return false;
}

uint64_t rk_dataset_packet_count(const RkDataset *dataset, RkPacketType type)
{
    uint64_t count = 0;
    for (size_t i = 0; i < dataset->spans[type]->len; i++)
        count += g_array_index(dataset->spans[type], RkChunkSpan, i).rows;
    return count;
}

size_t rk_dataset_chunk_count(const RkDataset *dataset, RkPacketType type)
{
    return dataset->spans[type]->len;
}
