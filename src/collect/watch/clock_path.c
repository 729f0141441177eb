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

static Boundary next_boundary(const RkProcess *process, int64_t time)
{
    const GArray *own = process->boundaries, *common = process->watch->boundaries;
    Boundary first = boundary_at(own, count_until(own, time)), other = boundary_at(common, count_until(common, time));
    return other.time < first.time ? other : first;
}

bool rk_process_was_recorded(const RkProcess *process, int64_t start, int64_t end)
{
    while (start <= end && !is_recorded(process, start))
        start = next_boundary(process, start).time;
    return start <= end;
}

// A span may reach into recorded time from a sample that was taken in a pause. That sample's stack must not show, so
// RkTask.last_recorded stands in.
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

// Packets have whole microseconds, and still lie end to end.
static int64_t on_grid(const RkWatch *watch, int64_t time)
{
    return time - (time - watch->origin) % RK_MICROSECOND;
}

static void write_span(RkTask *task, const RkClockSpan *span)
{
    RkWatch *watch = task->process->watch;
    RkObservation observed = span->observed;
    int64_t end = on_grid(watch, span->end), length = end - on_grid(watch, span->start);
    if (length <= 0)
        return;
    watch->losses.total_time += length;
    watch->losses.merged_time += span->is_merged ? length : 0;
    watch->budget.packets++;
    if (observed.state == RK_STATE_USER || observed.state == RK_STATE_SYSTEM) {
        watch->losses.total_cpu += length;
        watch->losses.unsampled_cpu += observed.stack && observed.stack == task->unsampled_stack ? length : 0;
    }
    bool is_overhead = rk_modules_is_overhead(watch->modules, observed.stack);
    if (!is_overhead)
        RK_TELL_TRACERS(&watch->tracing, amend_span, task, &observed);
    int64_t period = watch->options->period, ticks = (task->tick_remainder + length + period / 2) / period;
    task->tick_remainder += length - ticks * period;
    RkClockPacket packet = {.time = end,
                            .thread = rk_task_id(task),
                            .stack = observed.stack,
                            .cpu = observed.cpu,
                            .state = observed.state,
                            .contended = observed.contended,
                            .syscall = observed.syscall,
                            .microseconds = length / RK_MICROSECOND,
                            .ticks = ticks,
                            .measured = span->is_measured,
                            .merged = span->is_merged,
                            .seen = is_overhead || observed.seen < task->birth ? 0 : observed.seen,
                            .tick_microseconds = period / RK_MICROSECOND};
    memcpy(packet.runtime_states, observed.activity.states, sizeof packet.runtime_states);
    // No thread has a region or a ticket before its birth.
    int64_t seen = is_overhead ? task->birth : observed.seen >= task->birth ? observed.seen : end - length / 2;
    rk_tagger_add_clock(watch->tagger, &packet, seen);
}

// A sample's share is laid only near its true place. Among pauses that are as short as that error, cutting it would
// keep the wrong time, so it counts whole or not at all, by when the sample was taken.
static bool is_among_short_pauses(const RkProcess *process, const RkClockSpan *span)
{
    int64_t seen = span->observed.seen, margin = MAX(process->watch->options->period, process->watch->kernel_tick);
    size_t first = count_until(process->boundaries, MIN(span->start, seen) - margin);
    return !span->is_measured && seen &&
           boundary_at(process->boundaries, first + 1).time <= MAX(span->end, seen) + margin;
}

void rk_task_write_clock(RkTask *task, RkClockSpan span)
{
    const GArray *own = task->process->boundaries, *common = task->process->watch->boundaries;
    bool counts_whole = is_among_short_pauses(task->process, &span);
    if (counts_whole && was_paused(own, span.observed.seen))
        return;
    if (!span.is_measured)
        hide_paused_sample(task, &span.observed);
    // The parts of a sample's share stay one packet.
    RkClockSpan part = span;
    part.start = part.end = 0;
    for (int64_t time = span.start; time < span.end;) {
        Boundary boundary = next_boundary(task->process, time);
        int64_t end = MIN(boundary.time, span.end);
        if (counts_whole ? !was_paused(common, time) : is_recorded(task->process, time)) {
            part.start = time - (part.end - part.start);
            part.end = end;
        }
        time = end;
        if (part.end > part.start && (span.is_measured || boundary.is_snapshot || time == span.end)) {
            write_span(task, &part);
            part.start = part.end = 0;
        }
    }
}

size_t rk_task_merge_waits(RkTask *task, RkClockSpan *waits, size_t count)
{
    RkWatch *watch = task->process->watch;
    if (rk_tagger_has_tags(watch->tagger, rk_task_id(task)))
        return count;
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        int64_t boundary = next_boundary(task->process, waits[first].start).time;
        for (end++; end < count && waits[end].start <= boundary;)
            end++;
        memmove(waits + kept, waits + first, (end - first) * sizeof *waits);
        kept += rk_merge_waits(waits + kept, end - first, watch->budget.grain);
    }
    return kept;
}
