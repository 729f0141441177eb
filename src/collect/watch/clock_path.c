#include "collect/watch/clock_path.h"

#include "collect/shared/syscall.h"
#include "unwind/binary_search.h"

// Clock data follows within a commit or two, so older boundaries are dropped.
enum { KEPT_BOUNDARIES = 1024 };
#define KEPT_TIME (3 * RK_SECOND)

typedef struct {
    int64_t time;
    bool is_paused; // after it
    bool is_snapshot;
} Boundary;

static Boundary boundary_at(const GArray *boundaries, size_t index)
{
    return boundaries && index < boundaries->len ? g_array_index(boundaries, Boundary, index)
                                                 : (Boundary){.time = INT64_MAX};
}

static size_t count_until(const GArray *boundaries, int64_t time)
{
    return RK_PARTITION_POINT(i, boundaries ? boundaries->len : 0, boundary_at(boundaries, i).time <= time);
}

static bool was_paused(const GArray *boundaries, int64_t time)
{
    size_t count = count_until(boundaries, time);
    return count > 0 && boundary_at(boundaries, count - 1).is_paused;
}

bool rk_process_was_paused(const RkProcess *process, int64_t time)
{
    return was_paused(process->boundaries, time);
}

static void add(GArray **list, Boundary boundary)
{
    GArray *boundaries = *list = *list ?: g_array_new(false, false, sizeof(Boundary));
    if (boundaries->len > KEPT_BOUNDARIES &&
        boundary_at(boundaries, boundaries->len / 2).time < boundary.time - KEPT_TIME)
        g_array_remove_range(boundaries, 0, boundaries->len / 2);
    if (boundaries->len > 0)
        boundary.time = MAX(boundary.time, boundary_at(boundaries, boundaries->len - 1).time);
    g_array_append_val(boundaries, boundary);
}

void rk_process_add_boundary(RkProcess *process, int64_t time)
{
    add(&process->boundaries, (Boundary){time, was_paused(process->boundaries, INT64_MAX), true});
}

void rk_process_set_paused(RkProcess *process, int64_t time, bool is_paused)
{
    if (!process->has_paused)
        rk_writer_set_fact(process->watch->writer, "paused", "Paused", "for a part of the run, by reckon_pause");
    process->has_paused = true;
    add(&process->boundaries, (Boundary){time, is_paused, false});
}

void rk_watch_set_paused(RkWatch *watch, int64_t time, bool is_paused)
{
    add(&watch->boundaries, (Boundary){time, is_paused, false});
}

static bool is_recorded(const RkProcess *process, int64_t time)
{
    return !was_paused(process->boundaries, time) && !was_paused(process->watch->boundaries, time);
}

// A sample's share may reach across a boundary. What the thread did in a pause must not show, so its last sample from
// outside one stands in.
static void hide_paused_sample(RkTask *task, RkObservation *observed)
{
    if (!observed->seen)
        return;
    if (is_recorded(task->process, observed->seen))
        task->last_recorded = *observed;
    else if (task->last_recorded.seen)
        *observed = task->last_recorded;
    else
        *observed = (RkObservation){rk_task_unsampled_stack(task), observed->state, observed->contended, .syscall = -1,
                                    .cpu = -1};
}

void rk_task_cut_at_boundaries(RkTask *task, RkClockSpan span, void (*write)(RkTask *, const RkClockSpan *))
{
    const GArray *own = task->process->boundaries, *common = task->process->watch->boundaries;
    if (!span.is_measured)
        hide_paused_sample(task, &span.observed);
    // A program may pause a million times a second, so the parts of a sample's share stay one packet.
    RkClockSpan part = span;
    part.start = part.end = 0;
    for (int64_t time = span.start; time < span.end;) {
        Boundary boundary = boundary_at(own, count_until(own, time)),
                 other = boundary_at(common, count_until(common, time));
        boundary = other.time < boundary.time ? other : boundary;
        int64_t end = MIN(boundary.time, span.end);
        if (is_recorded(task->process, time)) {
            part.start = time - (part.end - part.start);
            part.end = end;
        }
        time = end;
        if (part.end > part.start && (span.is_measured || boundary.is_snapshot || time == span.end)) {
            write(task, &part);
            part.start = part.end = 0;
        }
    }
}
