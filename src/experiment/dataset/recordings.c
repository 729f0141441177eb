#include "experiment/dataset/recordings.h"

#include "experiment/base/error.h"
#include "experiment/dataset/dataset_builder.h"

#include <inttypes.h>

size_t rk_recordings_count(const RkDataset *dataset)
{
    return rk_dataset_recordings(dataset)->len;
}

// Thread 0 of a recording stands for none.
static RkRecordingInfo describe(const RkRecording *recording)
{
    return (RkRecordingInfo){recording->rank, recording->host, recording->experiment,
                             MAX(recording->threads->len, 1) - 1, recording->follower == 0};
}

RkRecordingInfo rk_recordings_info(const RkDataset *dataset, size_t participant)
{
    return describe(rk_dataset_recordings(dataset)->pdata[participant]);
}

bool rk_property_is_of_thread(const RkProperty *property)
{
    return property->source <= RK_SOURCE_GROUP;
}

static int64_t value_of(const RkDataset *dataset, const RkRecording *recording, size_t thread,
                        const RkProperty *property)
{
    if (property->source == RK_SOURCE_MATCHED_PROCESS)
        return rk_dataset_match_of_process(
            dataset, g_array_index(recording->threads, RkThread, thread + 1).values[RK_SOURCE_PROCESS_NUMBER]);
    if (property->source < RK_THREAD_SOURCES)
        return g_array_index(recording->threads, RkThread, thread + 1).values[property->source];
    return property->source == RK_SOURCE_HOST   ? recording->host
           : property->source == RK_SOURCE_RANK ? recording->rank
                                                : recording->group;
}

int64_t rk_recordings_value(const RkDataset *dataset, size_t participant, size_t thread, const RkProperty *property)
{
    return value_of(dataset, rk_dataset_recordings(dataset)->pdata[participant], thread, property);
}

static const RkChunkSpan *span_of(const RkDataset *dataset, RkPacketType type, size_t chunk)
{
    return &g_array_index(rk_dataset_spans(dataset, type), RkChunkSpan, chunk);
}

bool rk_recordings_chunk_value(const RkDataset *dataset, RkPacketType type, size_t chunk, int64_t thread,
                               const RkProperty *property, int64_t *value)
{
    const RkRecording *recording = span_of(dataset, type, chunk)->recording;
    if (thread < 1 || thread >= recording->threads->len)
        return false;
    *value = value_of(dataset, recording, thread - 1, property);
    return true;
}

// An exec's two processes meet, but for the time between two readings of the clock.
enum { EXEC_GAP = 1000000 };

static int compare_starts(const void *left, const void *right)
{
    const int64_t *a = ((const RkThread *)left)->values, *b = ((const RkThread *)right)->values;
    RkPropertySource key =
        a[RK_SOURCE_PROCESS_START] != b[RK_SOURCE_PROCESS_START] ? RK_SOURCE_PROCESS_START : RK_SOURCE_PROCESS_NUMBER;
    return (a[key] > b[key]) - (a[key] < b[key]);
}

static void add_processes(const RkDataset *dataset, const RkRecording *recording, GArray *lives)
{
    g_autoptr(GArray) threads = g_array_copy(recording->threads);
    g_autoptr(GHashTable) latest = g_hash_table_new(g_int64_hash, g_int64_equal); // a thread's values, by its pid
    g_array_sort(g_array_remove_range(threads, 0, MIN(threads->len, 1)), compare_starts);
    for (size_t i = 0; i < threads->len; i++) {
        int64_t *own = g_array_index(threads, RkThread, i).values;
        if (i > 0 && compare_starts(&g_array_index(threads, RkThread, i - 1), own) == 0)
            continue;
        uint64_t start = own[RK_SOURCE_PROCESS_START]; // unsigned, so that absurd times wrap
        const int64_t *parent = g_hash_table_lookup(latest, &own[RK_SOURCE_PID]);
        bool is_exec =
            parent && (int64_t)(start - parent[RK_SOURCE_PROCESS_START] - parent[RK_SOURCE_PROCESS_LIFE]) <= EXEC_GAP;
        if (!is_exec)
            parent = g_hash_table_lookup(latest, &own[RK_SOURCE_PARENT_PID]);
        g_hash_table_insert(latest, &own[RK_SOURCE_PID], own);
        start += recording->delay;
        RkProcessLife life = {rk_dataset_match_of_process(dataset, own[RK_SOURCE_PROCESS_NUMBER]),
                              parent ? rk_dataset_match_of_process(dataset, parent[RK_SOURCE_PROCESS_NUMBER]) : 0,
                              (int64_t)start, (int64_t)(start + own[RK_SOURCE_PROCESS_LIFE]), is_exec};
        g_array_append_val(lives, life);
    }
}

GArray *rk_recordings_processes(const RkDataset *dataset)
{
    GArray *lives = g_array_new(false, false, sizeof(RkProcessLife));
    const GPtrArray *recordings = rk_dataset_recordings(dataset);
    for (size_t i = 0; i < recordings->len; i++)
        add_processes(dataset, recordings->pdata[i], lives);
    return lives;
}

bool rk_dataset_owns_chunk(const RkDataset *dataset, RkPacketType type, size_t chunk)
{
    return span_of(dataset, type, chunk)->recording->follower == 0;
}

GPtrArray *rk_recordings_chunks(const RkDataset *dataset, RkPacketType type)
{
    const GPtrArray *recordings = rk_dataset_recordings(dataset);
    GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GHashTable) by_recording = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < recordings->len; i++) {
        g_ptr_array_add(lists, g_array_new(false, false, sizeof(size_t)));
        g_hash_table_insert(by_recording, recordings->pdata[i], lists->pdata[i]);
    }
    for (size_t chunk = 0; chunk < rk_dataset_chunk_count(dataset, type); chunk++)
        g_array_append_val(g_hash_table_lookup(by_recording, span_of(dataset, type, chunk)->recording), chunk);
    return lists;
}

static void clear_damage(void *damage)
{
    g_free(((RkDamage *)damage)->cause);
}

GArray *rk_damage_list_new(void)
{
    GArray *list = g_array_new(false, true, sizeof(RkDamage));
    g_array_set_clear_func(list, clear_damage);
    return list;
}

bool rk_damage_list_add(GArray *list, const RkDataset *dataset, RkPacketType type, size_t chunk, const GError *error)
{
    const RkChunkSpan *span = span_of(dataset, type, chunk);
    if (span->recording->rank < 0 || error->domain != RK_EXPERIMENT_ERROR)
        return false;
    RkDamage damage = {describe(span->recording), type, chunk, span->rows, g_strdup(error->message)};
    g_array_append_val(list, damage);
    return true;
}

static int compare_files(const RkDamage *a, const RkDamage *b)
{
    return RK_COMPARE(a->participant.experiment, b->participant.experiment)
               ?: RK_COMPARE(a->participant.rank, b->participant.rank) ?: RK_COMPARE(a->type, b->type);
}

static int compare_damage(const void *a, const void *b)
{
    return compare_files(a, b) ?: RK_COMPARE(((const RkDamage *)a)->chunk, ((const RkDamage *)b)->chunk);
}

void rk_damage_list_describe(GArray *list, const RkDataset *dataset, GArray *warnings)
{
    g_array_sort(list, compare_damage);
    const RkDamage *all = (const RkDamage *)list->data;
    for (size_t first = 0, end = 0; warnings && first < list->len; first = end) {
        uint64_t packets = 0;
        for (; end < list->len && compare_files(&all[first], &all[end]) == 0; end++)
            packets += all[end].packets;
        RkRecordingInfo participant = all[first].participant;
        char *sentence =
            g_strdup_printf("rank %" PRId64 " on %s: %s; %" PRIu64 " of its packets %s left out", participant.rank,
                            rk_catalog_text(rk_dataset_catalog(dataset), participant.host), all[first].cause, packets,
                            packets == 1 ? "is" : "are");
        g_array_append_vals(warnings, &(RkDamageWarning){participant.experiment, sentence}, 1);
    }
}
