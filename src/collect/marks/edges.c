#include "collect/marks/edges.h"

#include "collect/syscall.h"

// Clock data follows within a commit or two, so older edges are dropped.
enum { KEPT_EDGES = 1024 };
#define KEPT_TIME (3 * RK_SECOND)

typedef struct {
    int64_t time;
    bool is_paused; // after it
} Edge;

static Edge edge_at(const RkProcess *process, size_t index)
{
    return g_array_index(process->edges, Edge, index);
}

static size_t count_before(const RkProcess *process, int64_t time)
{
    size_t low = 0, high = process->edges ? process->edges->len : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (edge_at(process, middle).time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool rk_process_was_paused(const RkProcess *process, int64_t time)
{
    size_t count = count_before(process, time);
    return count > 0 && edge_at(process, count - 1).is_paused;
}

static void add(RkProcess *process, Edge edge)
{
    if (!process->edges)
        process->edges = g_array_new(false, false, sizeof(Edge));
    GArray *edges = process->edges;
    if (edges->len > KEPT_EDGES && edge_at(process, edges->len / 2).time < edge.time - KEPT_TIME)
        g_array_remove_range(edges, 0, edges->len / 2);
    if (edges->len > 0)
        edge.time = MAX(edge.time, edge_at(process, edges->len - 1).time);
    g_array_append_val(edges, edge);
}

void rk_process_add_edge(RkProcess *process, int64_t time)
{
    add(process, (Edge){time, rk_process_was_paused(process, INT64_MAX)});
}

void rk_process_set_paused(RkProcess *process, int64_t time, bool is_paused)
{
    if (!process->has_paused)
        rk_writer_set_fact(process->watch->writer, "paused", "Paused", "for a part of the run, by reckon_pause");
    process->has_paused = true;
    add(process, (Edge){time, is_paused});
}

static void add_unless_paused(const RkProcess *process, const RkClockPacket *packet, int64_t time)
{
    if (!rk_process_was_paused(process, time))
        rk_writer_add_clock(process->watch->writer, packet);
}

static bool is_blocked(RkThreadState state)
{
    return state == RK_STATE_SLEEP || state == RK_STATE_USER_LOCK || state == RK_STATE_STOPPED ||
           state == RK_STATE_DFAULT;
}

void rk_task_add_clock(RkTask *task, RkClockPacket packet)
{
    const RkProcess *process = task->process;
    // Time at which nobody saw the thread belongs to any moment of its life alike.
    if (packet.seen < task->birth && (task->marks || process->has_paused))
        packet.seen = task->birth + (int64_t)(g_random_double() * (double)(packet.time - task->birth));
    else if (packet.seen < task->birth)
        packet.seen = packet.time;
    if (!process->edges || !is_blocked(packet.state) || packet.seen != packet.time) {
        add_unless_paused(process, &packet, packet.seen);
        return;
    }
    // A block's start is known only within a look or so. An edge that near may be the thread's own, made before it.
    int64_t start = packet.time - packet.microseconds * RK_MICROSECOND, period = process->watch->options->period;
    for (size_t i = count_before(process, start + 3 * process->watch->look_period / 2);
         i < process->edges->len && edge_at(process, i).time < packet.time; i++) {
        RkClockPacket part = packet;
        part.time = edge_at(process, i).time;
        part.microseconds = (part.time - start) / RK_MICROSECOND;
        part.ticks = MIN((part.time - start + period / 2) / period, packet.ticks);
        if (part.microseconds > 0)
            add_unless_paused(process, &part, part.time);
        start += part.microseconds * RK_MICROSECOND;
        packet.microseconds -= part.microseconds;
        packet.ticks -= part.ticks;
    }
    add_unless_paused(process, &packet, packet.time);
}
