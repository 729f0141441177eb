#include "experiment/read/heap_replay.h"

#include "experiment/heap/live_heap.h"

typedef struct {
    RkLiveHeap *live;
    int64_t end_time;
} Process;

typedef struct {
    const RkRecording *recording;
    RkFates *fates;
    GHashTable *processes; // by number
    int64_t thread;        // of the last packet
    RkLiveHeap *live;
} Replay;

static const RkHeapColumn needed[] = {RK_HEAP_CALL, RK_HEAP_SIZE,    RK_HEAP_WEIGHT,     RK_HEAP_THREAD,
                                      RK_HEAP_TIME, RK_HEAP_ADDRESS, RK_HEAP_OLD_ADDRESS};
enum { NEEDED = G_N_ELEMENTS(needed) };

static void end_process(void *data)
{
    Process *process = data;
    rk_live_heap_end(process->live, process->end_time);
    g_free(process);
}

static bool enter_thread(Replay *replay, int64_t thread)
{
    if (thread < 0 || thread >= replay->recording->threads->len)
        return false;
    const int64_t *values = g_array_index(replay->recording->threads, RkThread, thread).values;
    void *key = GSIZE_TO_POINTER(values[RK_SOURCE_PROCESS_NUMBER]);
    Process *process = g_hash_table_lookup(replay->processes, key);
    if (!process) {
        process =
            g_memdup2(&(Process){rk_live_heap_new(replay->fates), values[RK_SOURCE_PROCESS_END]}, sizeof *process);
        g_hash_table_insert(replay->processes, key, process);
    }
    replay->thread = thread;
    replay->live = process->live;
    return true;
}

static bool replay_span(Replay *replay, const RkChunkSpan *span, const int64_t *const *columns)
{
    int64_t cells[RK_HEAP_EARLY_COLUMNS] = {0};
    for (size_t column = 0; column < NEEDED; column++)
        if (!columns[column])
            return false;
    for (size_t row = 0; row < span->rows; row++) {
        for (size_t column = 0; column < NEEDED; column++)
            cells[needed[column]] = columns[column][row];
        if ((!replay->live || cells[RK_HEAP_THREAD] != replay->thread) && !enter_thread(replay, cells[RK_HEAP_THREAD]))
            return false;
        rk_live_heap_replay(replay->live, span->first_row + row, cells);
    }
    return true;
}

bool rk_heap_replay(const RkDataset *dataset, const RkRecording *recording, RkFates *fates, GError **error)
{
    RkProperty stored[NEEDED];
    const RkProperty *properties[NEEDED];
    for (size_t i = 0; i < NEEDED; i++) {
        stored[i] = (RkProperty){rk_heap_columns[needed[i]].name, 1U << RK_PACKET_HEAP, .source = RK_SOURCE_COLUMN};
        properties[i] = &stored[i];
    }
    g_autoptr(RkCursor) cursor = rk_cursor_new(dataset, RK_PACKET_HEAP, properties, NEEDED, false);
    g_autoptr(GHashTable) processes = g_hash_table_new_full(NULL, NULL, NULL, end_process);
    Replay replay = {.recording = recording, .fates = fates, .processes = processes};
    const GArray *spans = rk_dataset_spans(dataset, RK_PACKET_HEAP);
    for (size_t i = 0; i < spans->len; i++) {
        const RkChunkSpan *span = &g_array_index(spans, RkChunkSpan, i);
        const int64_t *columns[NEEDED];
        if (span->recording != recording)
            continue;
        if (!rk_cursor_read(cursor, i, columns, &(size_t){0}, error))
            return false;
        if (!replay_span(&replay, span, columns))
            return rk_fail(error, RK_EXPERIMENT_ERROR_DAMAGED, "%s is damaged: a packet lacks a column or a thread",
                           recording->files[RK_PACKET_HEAP].path);
    }
    return true;
}
