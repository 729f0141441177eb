#include "experiment/latency/wait_graph.h"

#include "base/idioms.h"
#include "experiment/latency/array_push.h"
#include "experiment/latency/mpi_waits.h"
#include "unwind/binary_search.h"

enum {
    NS_PER_US = 1000,
    ROUNDING_NS = 2 * NS_PER_US,     // NTICK_USEC is whole microseconds
    CALL_TIMER_NS = 10 * NS_PER_US,  // the clock's timer of a call stops about so near the tracer's
    TEARDOWN_NS = 20000 * NS_PER_US, // the threads that one `exit` ends are seen to end within so long
    DYING_CPU_NS = 1000 * NS_PER_US, // a thread that is ended from outside needs at most about so much to go
};

// Every table of columns starts with these.
enum { THREAD, TIME, COMMON_COLUMNS, MOST_COLUMNS = 10 };

typedef struct {
    RkPacketType type;
    const char *columns[MOST_COLUMNS];
    void (*add)(const RkWaitGraph *graph, RkGraphThread *thread, const int64_t *values, uint64_t row);
} Table;

static void add_span(G_GNUC_UNUSED const RkWaitGraph *graph, RkGraphThread *thread, const int64_t *values, uint64_t row)
{
    enum { MICROSECONDS = COMMON_COLUMNS, STATE, STACK, MEASURED, SEEN_LAG };
    int64_t end = values[TIME], length = CLAMP(values[MICROSECONDS], 0, end / NS_PER_US + 1) * NS_PER_US;
    bool is_placed = values[MEASURED] || values[SEEN_LAG] == 0;
    RkTimeSpan span = {MAX(end - length, 0),
                       end,
                       is_placed ? -1 : MAX(end - CLAMP(values[SEEN_LAG], -RK_LATEST_TIME, RK_LATEST_TIME), 0),
                       row,
                       values[STACK],
                       (uint64_t)values[STATE] < RK_STATES ? values[STATE] : RK_STATE_UNPLACED,
                       values[MEASURED]};
    if (length > 0)
        g_array_append_val(thread->spans, span);
}

static inline void insert(GArray *array, size_t place, const void *element, size_t size)
{
    char *last = rk_array_extend(array, size), *slot = array->data + place * size;
    if (slot < last)
        memmove(slot + size, slot, last - slot);
    memcpy(slot, element, size);
}

void rk_graph_thread_add_wake(RkGraphThread *thread, RkWakeup wake, RkWakeupStacks stacks)
{
    // They nearly always come in order. Of several that one call ends with, the one that it waited for goes first.
    size_t place = thread->wakes->len;
    while (place > 0 && g_array_index(thread->wakes, RkWakeup, place - 1).time > wake.time - (wake.length > 0))
        place--;
    // A signal's handler runs inside the call that it interrupts. That wait was over before those of the handler began.
    for (; place > 0 && rk_wake_is_handoff(&wake); place--) {
        int64_t inner = rk_wake_start(&g_array_index(thread->wakes, RkWakeup, place - 1));
        if (inner <= rk_wake_signal(&wake))
            break;
        wake.length -= wake.time - inner;
        wake.lag -= wake.time - inner;
        wake.time = inner;
    }
    insert(thread->wakes, place, &wake, sizeof wake);
    if (thread->stacks)
        insert(thread->stacks, place, &stacks, sizeof stacks);
}

static void add_wake(const RkWaitGraph *graph, RkGraphThread *thread, const int64_t *values, G_GNUC_UNUSED uint64_t row)
{
    enum { LENGTH = COMMON_COLUMNS, LAG, WAKER, TYPE, CAUSE, STACK, WAKER_STACK };
    if (values[TYPE] == RK_WAKE_EXIT) {
        bool is_own = values[CAUSE] == RK_CAUSE_THREAD &&
                      rk_wait_graph_thread(graph, thread->recording, values[WAKER]) == thread - graph->threads;
        *(is_own ? &thread->has_exited : &thread->was_ended) = true;
        return;
    }
    RkWakeup wake = {values[TIME],
                     CLAMP(values[LENGTH], 0, RK_LONGEST_WAIT - 1),
                     CLAMP(values[LAG], 1, RK_LONGEST_WAIT),
                     RK_NO_THREAD,
                     (uint64_t)values[TYPE] <= RK_WAKE_MESSAGE ? values[TYPE] : RK_WAKE_NONE,
                     MIN((uint64_t)values[CAUSE], RK_CAUSE_UNKNOWN)};
    if (wake.cause == RK_CAUSE_THREAD)
        wake.waker = rk_wait_graph_thread(graph, thread->recording, values[WAKER]);
    if (wake.cause == RK_CAUSE_THREAD && wake.waker == RK_NO_THREAD)
        wake.cause = RK_CAUSE_UNKNOWN;
    rk_graph_thread_add_wake(thread, wake, (RkWakeupStacks){values[STACK], values[WAKER_STACK]});
}

uint32_t rk_wait_graph_thread(const RkWaitGraph *graph, const RkRecording *recording, int64_t thread)
{
    if (thread <= 0 || thread >= recording->threads->len)
        return RK_NO_THREAD;
    bool is_first = graph->thread_count > 0 && graph->threads[0].recording == recording;
    return thread + (is_first ? 0 : GPOINTER_TO_UINT(g_hash_table_lookup(graph->first_threads, recording)));
}

// A column that the recording lacks reads as 0.
static bool load_table(RkWaitGraph *graph, const RkDataset *dataset, const Table *table, GError **error)
{
    const RkProperty *properties[MOST_COLUMNS] = {[THREAD] = &rk_thread_index};
    size_t count = TIME;
    for (; table->columns[count]; count++)
        properties[count] = rk_schema_find(table->columns[count]);
    g_autoptr(RkCursor) cursor = rk_cursor_new(dataset, table->type, properties, count, false);
    const GArray *chunks = rk_dataset_spans(dataset, table->type);
    for (size_t i = 0; i < chunks->len; i++) {
        const RkChunkSpan *chunk = &g_array_index(chunks, RkChunkSpan, i);
        void *first = NULL;
        if (!g_hash_table_lookup_extended(graph->first_threads, chunk->recording, NULL, &first))
            continue;
        const int64_t *columns[MOST_COLUMNS];
        size_t rows = 0;
        if (!rk_cursor_read(cursor, i, columns, &rows, error))
            return false;
        for (size_t row = 0; columns[THREAD] && columns[TIME] && row < rows; row++) {
            int64_t values[MOST_COLUMNS] = {0};
            for (size_t column = TIME; column < count; column++)
                values[column] = columns[column] ? columns[column][row] : 0;
            values[TIME] = CLAMP(values[TIME], 0, RK_LATEST_TIME);
            table->add(graph, &graph->threads[GPOINTER_TO_UINT(first) + columns[THREAD][row]], values,
                       chunk->first_row + row);
        }
    }
    return true;
}

static int compare_ends(const void *left, const void *right)
{
    const RkTimeSpan *a = left, *b = right;
    return (a->end > b->end) - (a->end < b->end);
}

static void tidy_thread(RkGraphThread *thread)
{
    g_array_sort(thread->spans, compare_ends);
    RkTimeSpan *spans = (RkTimeSpan *)thread->spans->data;
    for (size_t i = 1; i < thread->spans->len; i++)
        if (spans[i].start < spans[i - 1].end + ROUNDING_NS)
            spans[i].start = spans[i - 1].end;
    RkWakeup *wakes = (RkWakeup *)thread->wakes->data;
    for (size_t i = 0; i < thread->wakes->len; i++)
        wakes[i].length = MIN(wakes[i].length, wakes[i].time - (i > 0 ? wakes[i - 1].time : 0));
    thread->start = thread->spans->len ? spans[0].start : RK_LATEST_TIME;
    thread->end = thread->spans->len ? spans[thread->spans->len - 1].end : -1;
    if (thread->wakes->len > 0) {
        thread->start = MIN(thread->start, rk_wake_start(&wakes[0]));
        thread->end = MAX(thread->end, wakes[thread->wakes->len - 1].time);
    }
}

static bool is_blocked(const RkTimeSpan *span)
{
    return !rk_state_is_on_cpu(span->state) && span->state != RK_STATE_WAIT_CPU && span->state != RK_STATE_UNPLACED;
}

// The end of its last span of CPU time, but for what the kernel took to end it from outside.
static int64_t last_work(const RkGraphThread *thread)
{
    int64_t spared = thread->was_ended ? DYING_CPU_NS : 0;
    for (size_t i = thread->spans->len; i-- > 0;) {
        const RkTimeSpan *span = &g_array_index(thread->spans, RkTimeSpan, i);
        if (rk_state_is_on_cpu(span->state) && (spared -= span->end - span->start) < 0)
            return span->end;
    }
    return 0;
}

// The kernel may block in `exit` too. The share of a sampled wait may lie anywhere, so it tells nothing.
bool rk_thread_died_waiting(const RkGraphThread *thread)
{
    if (thread->has_exited)
        return false;
    int64_t since = thread->was_ended ? last_work(thread) : thread->end - 1;
    const RkTimeSpan *spans = (const RkTimeSpan *)thread->spans->data;
    for (size_t i = thread->spans->len; i-- > 0 && spans[i].end > since;)
        if (is_blocked(&spans[i]) && spans[i].is_measured)
            return true;
    return false;
}

// Of the threads that lasted to the end of a process, one that was running ended it, and the main thread before others.
static bool is_likelier_finisher(const RkGraphThread *a, const RkGraphThread *b)
{
    if (a->was_ended != b->was_ended && MIN(a->end, b->end) > MAX(a->end, b->end) - TEARDOWN_NS)
        return b->was_ended;
    if (ABS(a->end - b->end) > TEARDOWN_NS)
        return a->end > b->end;
    if (rk_thread_died_waiting(a) != rk_thread_died_waiting(b))
        return rk_thread_died_waiting(b);
    return b->identity->values[RK_SOURCE_THREAD_NUMBER] != 1 && a->end > b->end;
}

static void find_finishers(RkWaitGraph *graph)
{
    g_autoptr(GHashTable) by_process = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (RkGraphThread *thread = graph->threads; thread < graph->threads + graph->thread_count; thread++) {
        const int64_t *process = &thread->identity->values[RK_SOURCE_PROCESS_NUMBER];
        const RkGraphThread *best = g_hash_table_lookup(by_process, process);
        if (!best || is_likelier_finisher(thread, best))
            g_hash_table_insert(by_process, rk_unconst(process), thread);
    }
    for (RkGraphThread *thread = graph->threads; thread < graph->threads + graph->thread_count; thread++) {
        const RkGraphThread *finisher =
            g_hash_table_lookup(by_process, &thread->identity->values[RK_SOURCE_PROCESS_NUMBER]);
        thread->finisher = finisher - graph->threads;
    }
    g_autofree bool *has_lost_main = g_new0(bool, graph->thread_count);
    for (const RkGraphThread *thread = graph->threads; thread < graph->threads + graph->thread_count; thread++)
        has_lost_main[thread->finisher] |= thread->identity->values[RK_SOURCE_THREAD_NUMBER] == 1 &&
                                           !thread->was_ended && &graph->threads[thread->finisher] != thread &&
                                           !rk_thread_died_waiting(thread);
    for (RkGraphThread *thread = graph->threads; thread < graph->threads + graph->thread_count; thread++)
        thread->outlives_main = has_lost_main[thread->finisher] && !thread->was_ended;
}

static bool awaits_all(const RkDataset *dataset, size_t experiment)
{
    g_autoptr(RkDataset) run = rk_dataset_slice(dataset, experiment);
    return rk_experiment_fact(rk_dataset_experiments(run, &(size_t){0}), "wait") ||
           !(rk_dataset_summary(run).exit_status <= 128);
}

// Whether it is of the process that `collect` started, before or after an exec.
static bool is_of_command(const RkRecording *recording, const RkThread *thread)
{
    return recording->threads->len > 1 &&
           thread->values[RK_SOURCE_PID] == g_array_index(recording->threads, RkThread, 1).values[RK_SOURCE_PID];
}

static double process_end(const RkRecording *recording, const RkThread *thread)
{
    return (double)recording->delay / 1e9 + (double)thread->values[RK_SOURCE_PROCESS_END] / 1e9;
}

double rk_command_duration(const RkDataset *dataset, size_t experiment)
{
    g_autoptr(RkDataset) run = rk_dataset_slice(dataset, experiment);
    const GPtrArray *recordings = rk_dataset_recordings(dataset);
    double end = 0;
    for (size_t i = 0; i < recordings->len; i++) {
        const RkRecording *recording = recordings->pdata[i];
        const RkThread *threads = (const RkThread *)recording->threads->data;
        for (size_t j = 1; recording->experiment == experiment && j < recording->threads->len; j++)
            end = is_of_command(recording, &threads[j]) ? MAX(end, process_end(recording, &threads[j])) : end;
    }
    return end > 0 && !awaits_all(dataset, experiment) ? end : rk_dataset_summary(run).duration;
}

// The recorder sees the death of a killed process late, perhaps after the end of the parent that has waited for it.
static void find_last(RkWaitGraph *graph, double command_duration)
{
    g_autofree bool *was_reaped = g_new0(bool, graph->thread_count);
    for (const RkGraphThread *thread = graph->threads; thread < graph->threads + graph->thread_count; thread++) {
        const RkWakeup *wakes = (const RkWakeup *)thread->wakes->data;
        for (size_t i = 0; i < thread->wakes->len; i++)
            if (wakes[i].type == RK_WAKE_CHILD && wakes[i].cause == RK_CAUSE_THREAD)
                was_reaped[graph->threads[wakes[i].waker].finisher] = true;
    }
    graph->last = RK_NO_THREAD;
    int64_t latest = INT64_MIN;
    for (const RkGraphThread *thread = graph->threads; thread < graph->threads + graph->thread_count; thread++) {
        const RkGraphThread *finisher = &graph->threads[thread->finisher];
        int64_t end = thread->end - (was_reaped[thread->finisher]       ? RK_LATEST_TIME
                                     : rk_thread_died_waiting(finisher) ? TEARDOWN_NS
                                                                        : 0);
        bool is_left_behind =
            !thread->is_awaited && process_end(thread->recording, thread->identity) > command_duration;
        if (thread->end >= 0 && end > latest && !is_left_behind) {
            latest = end;
            graph->last = thread->finisher;
        }
    }
}

// A child that was killed in a wait was not what its parent had been waiting for.
static void unlink_killed_children(const RkWaitGraph *graph)
{
    for (const RkGraphThread *thread = graph->threads; thread < graph->threads + graph->thread_count; thread++) {
        for (size_t i = 0; i < thread->wakes->len; i++) {
            RkWakeup *wake = &g_array_index(thread->wakes, RkWakeup, i);
            const RkGraphThread *child = wake->cause == RK_CAUSE_THREAD ? &graph->threads[wake->waker] : NULL;
            if (wake->type == RK_WAKE_CHILD && child && rk_thread_died_waiting(child) &&
                wake->time > last_work(child)) {
                wake->cause = RK_CAUSE_OUTSIDE;
                wake->waker = RK_NO_THREAD;
            }
        }
    }
}

static RkWaitGraph *new_graph(const RkDataset *dataset, size_t experiment, bool with_stacks)
{
    RkWaitGraph *graph = g_new0(RkWaitGraph, 1);
    graph->first_threads = g_hash_table_new(NULL, NULL);
    GArray *threads = g_array_new(false, false, sizeof(RkGraphThread));
    bool are_all_awaited = awaits_all(dataset, experiment);
    const GPtrArray *recordings = rk_dataset_recordings(dataset);
    for (size_t i = 0; i < recordings->len; i++) {
        const RkRecording *recording = recordings->pdata[i];
        if (recording->experiment != experiment || !recording->files[RK_PACKET_WAKEUP].columns ||
            threads->len + recording->threads->len >= RK_NO_THREAD)
            continue;
        g_hash_table_insert(graph->first_threads, rk_unconst(recording), GUINT_TO_POINTER(threads->len));
        for (size_t j = 0; j < recording->threads->len; j++) {
            RkGraphThread thread = {recording, &g_array_index(recording->threads, RkThread, j),
                                    .spans = g_array_new(false, false, sizeof(RkTimeSpan)),
                                    .wakes = g_array_new(false, false, sizeof(RkWakeup)),
                                    .stacks = with_stacks ? g_array_new(false, false, sizeof(RkWakeupStacks)) : NULL};
            thread.is_awaited = are_all_awaited || is_of_command(recording, thread.identity);
            g_array_append_val(threads, thread);
        }
    }
    graph->thread_count = threads->len;
    graph->threads = (RkGraphThread *)g_array_free(threads, false);
    return graph;
}

RkWaitGraph *rk_wait_graph_load(const RkDataset *dataset, size_t experiment, RkGraphDetail detail, GError **error)
{
    bool with_stacks = detail & RK_GRAPH_STACKS;
    static const Table spans = {
        RK_PACKET_CLOCK, {[TIME] = "TSTAMP", "NTICK_USEC", "MSTATE", "STACKID", "MEASURED", "SEENLAG"}, add_span};
    Table wakes = {RK_PACKET_WAKEUP,
                   {[TIME] = "TSTAMP",
                    "EVT_TIME",
                    "WAKELAG",
                    "WAKER",
                    "WAKETYPE",
                    "WAKECAUSE",
                    with_stacks ? "STACKID" : NULL,
                    "WAKERSTACK"},
                   add_wake};
    g_autoptr(RkWaitGraph) graph = new_graph(dataset, experiment, with_stacks);
    if (!load_table(graph, dataset, &spans, error) ||
        (detail & RK_GRAPH_WAKES && !load_table(graph, dataset, &wakes, error)) ||
        !rk_mpi_waits_add(graph, dataset, error))
        return NULL;
    for (size_t i = 0; i < graph->thread_count; i++)
        tidy_thread(&graph->threads[i]);
    find_finishers(graph);
    find_last(graph, rk_command_duration(dataset, experiment));
    unlink_killed_children(graph);
    return g_steal_pointer(&graph);
}

void rk_wait_graph_free(RkWaitGraph *graph)
{
    for (size_t i = 0; i < graph->thread_count; i++) {
        g_array_unref(graph->threads[i].spans);
        g_array_unref(graph->threads[i].wakes);
        g_clear_pointer(&graph->threads[i].stacks, g_array_unref);
    }
    g_free(graph->threads);
    g_hash_table_unref(graph->first_threads);
    g_free(graph);
}

// A sample of a brief wait bears the time at which its call ended.
const RkWakeup *rk_sampled_handoff(const RkGraphThread *thread, const RkTimeSpan *span)
{
    const RkWakeup *wakes = (const RkWakeup *)thread->wakes->data;
    int64_t seen = span->seen >= 0 ? span->seen : span->start + (span->end - span->start) / 2;
    size_t next = RK_PARTITION_POINT(i, thread->wakes->len, wakes[i].time < seen);
    const RkWakeup *found = NULL;
    if (next < thread->wakes->len && rk_wake_start(&wakes[next]) < seen)
        found = &wakes[next];
    else if (next > 0 && span->state != RK_STATE_USER && seen - wakes[next - 1].time < CALL_TIMER_NS)
        found = &wakes[next - 1];
    return found && rk_wake_is_handoff(found) ? found : NULL;
}

RkWakeup *rk_wake_ending_at(const RkGraphThread *thread, int64_t time)
{
    RkWakeup *wakes = (RkWakeup *)thread->wakes->data;
    size_t at = RK_PARTITION_POINT(i, thread->wakes->len, wakes[i].time < time);
    return at < thread->wakes->len && wakes[at].time == time ? &wakes[at] : NULL;
}

static int compare_samples(const void *left, const void *right)
{
    const RkTimeSpan *a = *(const RkTimeSpan *const *)left, *b = *(const RkTimeSpan *const *)right;
    return (a->seen > b->seen) - (a->seen < b->seen);
}

void rk_samples_sort(GPtrArray *samples)
{
    g_ptr_array_sort(samples, compare_samples);
}

size_t rk_time_spans_within(const GPtrArray *list, int64_t start, int64_t end, size_t *first)
{
    const RkTimeSpan *const *spans = (const RkTimeSpan *const *)list->pdata;
    *first = RK_PARTITION_POINT(i, list->len, (spans[i]->seen < 0 ? spans[i]->end : spans[i]->seen) <= start);
    size_t last = RK_PARTITION_POINT(i, list->len, (spans[i]->seen < 0 ? spans[i]->start : spans[i]->seen) < end);
    return last > *first ? last - *first : 0;
}
