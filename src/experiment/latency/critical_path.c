#include "experiment/latency/critical_path.h"

#include "experiment/latency/array_push.h"
#include "experiment/latency/path_time.h"
#include "unwind/binary_search.h"

typedef struct {
    const RkWaitGraph *graph;
    RkCriticalPath *path;
    size_t *hints; // by thread: what `count_wakes` last returned
} Walk;

// How many of the thread's waits had ended by `time`. A walk only goes back, and mostly by a few at a time.
static size_t count_wakes(const Walk *walk, uint32_t thread, int64_t time)
{
    enum { FEW = 4 };
    const GArray *all = walk->graph->threads[thread].wakes;
    const RkWakeup *wakes = (const RkWakeup *)all->data;
    size_t hint = walk->hints[thread], first = hint - MIN(hint, FEW), end = hint;
    if ((first > 0 && wakes[first - 1].time > time) || (end < all->len && wakes[end].time <= time)) {
        first = 0;
        end = all->len;
    }
    return walk->hints[thread] = first + RK_PARTITION_POINT(i, end - first, wakes[first + i].time <= time);
}

static void add_segment(const Walk *walk, uint32_t thread, int64_t start, int64_t end)
{
    if (start >= end)
        return;
    RK_ARRAY_PUSH(walk->path->threads[thread].starts, int64_t) = start;
    RK_ARRAY_PUSH(walk->path->threads[thread].ends, int64_t) = end;
}

// The last wait that held the thread up between `start` and `end`, or NULL. Counts the unknown ones that it passes.
static const RkWakeup *find_holdup(const Walk *walk, uint32_t thread, int64_t start, int64_t end)
{
    const RkWakeup *wakes = (const RkWakeup *)walk->graph->threads[thread].wakes->data;
    size_t count = count_wakes(walk, thread, end);
    // A signal's handler may wake others before the call that it interrupts has returned.
    if (count < walk->graph->threads[thread].wakes->len && rk_wake_is_handoff(&wakes[count]) &&
        rk_wake_signal(&wakes[count]) < end)
        count++;
    for (size_t i = count; i-- > 0 && wakes[i].time > start;) {
        const RkWakeup *wake = &wakes[i];
        if (wake->cause == RK_CAUSE_THREAD && (rk_wake_is_handoff(wake) || rk_wake_is_birth(wake)))
            return wake;
        if (wake->cause == RK_CAUSE_UNKNOWN && wake->length > 0) {
            walk->path->breaks.unknown_waits++;
            walk->path->breaks.unknown_time += wake->time - MAX(rk_wake_start(wake), start);
        }
    }
    return NULL;
}

// The path changes threads at the signal, unless only one of the two was alive then.
static int64_t crossing_time(const RkGraphThread *waiter, const RkWakeup *wake, const RkGraphThread *waker)
{
    if (rk_wake_is_birth(wake))
        return MAX(rk_wake_signal(wake), MIN(waiter->start, waker->end));
    return MAX(MIN(rk_wake_signal(wake), waker->end), rk_wake_start(wake));
}

static void walk_back(const Walk *walk, uint32_t thread, int64_t start, int64_t end)
{
    const RkGraphThread *threads = walk->graph->threads;
    walk->path->length += end - start;
    // A creator stays on the path from its call to the start of the new thread, whatever it waits for meanwhile.
    int64_t horizon = end;
    for (const RkWakeup *wake; end > start && (wake = find_holdup(walk, thread, start, horizon));) {
        int64_t crossing = CLAMP(crossing_time(&threads[thread], wake, &threads[wake->waker]), start, end);
        add_segment(walk, thread, crossing, end);
        walk->path->handoffs++;
        horizon = MIN(rk_wake_signal(wake), crossing);
        end = crossing;
        thread = wake->waker;
    }
    int64_t reached = CLAMP(threads[thread].start, start, end);
    add_segment(walk, thread, reached, end);
    if (reached > start) {
        walk->path->breaks.unreached_time += reached - start;
        walk->path->breaks.orphan = threads[thread].identity;
    }
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

// One walk leaves them in descending order.
static void put_in_order(GArray *array, bool is_one_walk)
{
    int64_t *times = (int64_t *)array->data;
    for (size_t i = 0, j = array->len; is_one_walk && i + 1 < j--; i++) {
        int64_t time = times[i];
        times[i] = times[j];
        times[j] = time;
    }
    if (!is_one_walk)
        g_array_sort(array, compare_times);
}

static RkCriticalPath *new_path(const RkWaitGraph *graph)
{
    RkCriticalPath *path = g_new(RkCriticalPath, 1);
    *path = (RkCriticalPath){g_new(RkPathThread, graph->thread_count), graph->thread_count,
                             .breaks.first_unrecorded = INT64_MAX,
                             .times = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    for (size_t i = 0; i < graph->thread_count; i++)
        path->threads[i] =
            (RkPathThread){graph->threads[i].recording, graph->threads[i].identity,
                           g_array_new(false, false, sizeof(int64_t)), g_array_new(false, false, sizeof(int64_t))};
    return path;
}

RkCriticalPath *rk_critical_path_find(const RkWaitGraph *graph, const GArray *targets)
{
    g_autofree size_t *hints = g_new0(size_t, graph->thread_count);
    Walk walk = {graph, new_path(graph), hints};
    if (!targets && graph->last != RK_NO_THREAD)
        walk_back(&walk, graph->last, 0, graph->threads[graph->last].end);
    for (size_t i = 0; targets && i < targets->len; i++) {
        const RkPathTarget *target = &g_array_index(targets, RkPathTarget, i);
        uint32_t thread = g_hash_table_contains(graph->first_threads, target->recording)
                              ? rk_wait_graph_thread(graph, target->recording, target->thread)
                              : RK_NO_THREAD;
        if (thread != RK_NO_THREAD && MAX(target->start, 0) < MIN(target->end, graph->threads[thread].end))
            walk_back(&walk, thread, MAX(target->start, 0), MIN(target->end, graph->threads[thread].end));
    }
    for (size_t i = 0; i < graph->thread_count; i++) {
        put_in_order(walk.path->threads[i].starts, !targets);
        put_in_order(walk.path->threads[i].ends, !targets);
        rk_path_time_share(walk.path, &graph->threads[i], &walk.path->threads[i]);
    }
    return walk.path;
}

void rk_critical_path_free(RkCriticalPath *path)
{
    if (!path)
        return;
    for (size_t i = 0; i < path->thread_count; i++) {
        g_array_unref(path->threads[i].starts);
        g_array_unref(path->threads[i].ends);
    }
    g_free(path->threads);
    g_hash_table_unref(path->times);
    g_free(path);
}
