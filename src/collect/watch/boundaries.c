#include "collect/watch/boundaries.h"

#include "collect/shared/syscall.h"

// Clock data follows within a commit or two, so older edges are dropped.
enum { KEPT_EDGES = 1024 };
#define KEPT_TIME (3 * RK_SECOND)

typedef struct {
    int64_t time;
    bool is_paused; // after it
    bool is_snapshot;
} Edge;

static Edge edge_at(const GArray *edges, size_t index)
{
    return edges && index < edges->len ? g_array_index(edges, Edge, index) : (Edge){.time = INT64_MAX};
}

static size_t count_until(const GArray *edges, int64_t time)
{
    size_t low = 0, high = edges ? edges->len : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (edge_at(edges, middle).time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool was_paused(const GArray *edges, int64_t time)
{
    size_t count = count_until(edges, time);
    return count > 0 && edge_at(edges, count - 1).is_paused;
}

bool rk_process_was_paused(const RkProcess *process, int64_t time)
{
    return was_paused(process->edges, time);
}

static void add(GArray **list, Edge edge)
{
    GArray *edges = *list = *list ?: g_array_new(false, false, sizeof(Edge));
    if (edges->len > KEPT_EDGES && edge_at(edges, edges->len / 2).time < edge.time - KEPT_TIME)
        g_array_remove_range(edges, 0, edges->len / 2);
    if (edges->len > 0)
        edge.time = MAX(edge.time, edge_at(edges, edges->len - 1).time);
    g_array_append_val(edges, edge);
}

void rk_process_add_edge(RkProcess *process, int64_t time)
{
    add(&process->edges, (Edge){time, was_paused(process->edges, INT64_MAX), true});
}

void rk_process_set_paused(RkProcess *process, int64_t time, bool is_paused)
{
    if (!process->has_paused)
        rk_writer_set_fact(process->watch->writer, "paused", "Paused", "for a part of the run, by reckon_pause");
    process->has_paused = true;
    add(&process->edges, (Edge){time, is_paused, false});
}

void rk_watch_set_paused(RkWatch *watch, int64_t time, bool is_paused)
{
    add(&watch->edges, (Edge){time, is_paused, false});
}

static bool is_recorded(const RkProcess *process, int64_t time)
{
    return !was_paused(process->edges, time) && !was_paused(process->watch->edges, time);
}

// A sample's share may reach across an edge. What the thread did in a pause must not show, so its last sample from
// outside one stands in.
static void hide_paused_sample(RkTask *task, RkPlace *place)
{
    if (!place->seen)
        return;
    if (is_recorded(task->process, place->seen))
        task->last_recorded = *place;
    else if (task->last_recorded.seen)
        *place = task->last_recorded;
    else
        *place = (RkPlace){rk_task_unsampled_stack(task), place->state, place->contended, .syscall = -1, .cpu = -1};
}

void rk_task_cut_at_edges(RkTask *task, RkClockSpan span, void (*write)(RkTask *, const RkClockSpan *))
{
    const GArray *own = task->process->edges, *common = task->process->watch->edges;
    if (!span.is_measured)
        hide_paused_sample(task, &span.place);
    // A program may pause a million times a second, so the parts of a sample's share stay one packet.
    RkClockSpan part = span;
    part.start = part.end = 0;
    for (int64_t time = span.start; time < span.end;) {
        Edge edge = edge_at(own, count_until(own, time)), other = edge_at(common, count_until(common, time));
        edge = other.time < edge.time ? other : edge;
        int64_t end = MIN(edge.time, span.end);
        if (is_recorded(task->process, time)) {
            part.start = time - (part.end - part.start);
            part.end = end;
        }
        time = end;
        if (part.end > part.start && (span.is_measured || edge.is_snapshot || time == span.end)) {
            write(task, &part);
            part.start = part.end = 0;
        }
    }
}
