// Samples of time as slices: a row of states and a flame chart for each thread.
#include "report/export/trace.h"
#include "report/render/render.h"

#include <inttypes.h>

enum { STATE = RK_TRACE_OTHERS, CONTENDED, TAG = CONTENDED, WEIGHT };
enum { WIDEST_CLOSED_GAP = 1000000 };

// Some versions of Perfetto drop the start of a deeper slice, and its end then closes another.
enum { DEEPEST_SLICE = 255 };

typedef struct {
    int64_t start, length;
    uint32_t path;
    const char *state;
} Span;

const char *rk_trace_state_name(int64_t state, bool is_contended)
{
    static const char *const names[RK_STATES] = {
        [RK_STATE_USER] = "user",          [RK_STATE_SYSTEM] = "system",      [RK_STATE_TRAP] = "trap",
        [RK_STATE_TFAULT] = "textpfault",  [RK_STATE_DFAULT] = "datapfault",  [RK_STATE_KFAULT] = "kernelpfault",
        [RK_STATE_USER_LOCK] = "condwait", [RK_STATE_SLEEP] = "sleep",        [RK_STATE_WAIT_CPU] = "wait",
        [RK_STATE_STOPPED] = "stop",       [RK_STATE_LINUX_CPU] = "totalcpu", [RK_STATE_UNPLACED] = "unplaced",
    };
    if (state == RK_STATE_USER_LOCK && is_contended)
        return "mutexwait";
    return state >= 0 && state < RK_STATES ? names[state] : NULL;
}

static void add_span(RkTraceExport *trace, const RkKeptPackets *packets, size_t packet, int64_t length,
                     const char *state)
{
    Span span = {.length = length, .state = state};
    if (!state || length <= 0 ||
        __builtin_sub_overflow(rk_kept_value(packets, RK_TRACE_END, packet, 0), length, &span.start))
        return;
    span.path = trace->stacks->path_of[rk_kept_value(packets, RK_TRACE_STACK, packet, 0)];
    RkTraceThread *thread = rk_trace_thread(trace, packets, packet);
    if (!thread->spans)
        thread->spans = g_array_new(FALSE, FALSE, sizeof(Span));
    g_array_append_val(thread->spans, span);
}

// Samples of the kernel have no name here, since they cover time that is in `system` too.
static bool add_clock_spans(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    RkTraceExport *trace = data;
    size_t count = rk_trace_accepts(trace, packets) ? packets->row_count : 0;
    for (size_t i = 0; i < count; i++) {
        int64_t length = 0;
        if (!__builtin_sub_overflow(rk_kept_value(packets, RK_TRACE_END, i, 0),
                                    rk_kept_value(packets, RK_TRACE_START, i, 0), &length))
            add_span(
                trace, packets, i, length,
                rk_trace_state_name(rk_kept_value(packets, STATE, i, -1), rk_kept_value(packets, CONTENDED, i, 0)));
    }
    return true;
}

// The tag of the first counter of CPU time, or -1.
static int64_t find_cpu_counter(const RkDataset *dataset)
{
    size_t count = 0;
    const RkCounter *counters = rk_dataset_counters(dataset, &count);
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(counters[i].name, "cpu_clock") || g_str_equal(counters[i].name, "task_clock"))
            return (int64_t)i;
    return -1;
}

// Thread 0 is idle on many processors at once, which one row cannot show.
static bool add_counter_spans(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    RkTraceExport *trace = data;
    int64_t tag = find_cpu_counter(trace->export->session->dataset);
    for (size_t i = 0; packets->columns[RK_TRACE_END] && i < packets->row_count; i++)
        if (rk_kept_value(packets, TAG, i, -1) == tag && rk_kept_value(packets, RK_TRACE_TID, i, 0) != 0)
            add_span(trace, packets, i, rk_kept_value(packets, WEIGHT, i, 0),
                     rk_trace_state_name(rk_kept_value(packets, STATE, i, RK_STATE_LINUX_CPU), false));
    return true;
}

// Without clock packets, a counter of CPU time tells when a thread ran.
static bool find_spans(RkTraceExport *trace, GError **error)
{
    static const char *const of_clock[] = {RK_TRACE_PROPERTIES, "MSTATE", "CONTENDED", NULL};
    static const char *const of_counter[] = {RK_TRACE_PROPERTIES, "MSTATE", "HWCTAG", "HWCINT", NULL};
    const RkExport *export = trace->export;
    if (rk_export_is_recorded(export, RK_PACKET_CLOCK) || find_cpu_counter(export->session->dataset) < 0)
        return rk_export_packets(export, RK_PACKET_CLOCK, of_clock, add_clock_spans, trace, error);
    return rk_export_packets(export, RK_PACKET_HWC, of_counter, add_counter_spans, trace, error);
}

RK_DEFINE_ORDER(compare_spans, Span, start)

// A span's length is exact and its start is not. So one that overlaps the last, or nearly touches it, is moved there.
static void lay_end_to_end(GArray *spans)
{
    g_array_sort(spans, compare_spans);
    int64_t end = 0;
    RK_EACH (Span, span, spans) {
        if (span->start < end || span->start - end <= MIN(span->length / 10 + 1000, WIDEST_CLOSED_GAP))
            span->start = end;
        span->length = MIN(span->length, INT64_MAX - span->start);
        end = span->start + span->length;
    }
}

static bool is_joined_to_next(const GArray *spans, size_t index)
{
    const Span *span = &g_array_index(spans, Span, index);
    return index + 1 < spans->len && span[1].start == span->start + span->length;
}

static void print_states(RkTraceExport *trace, RkTraceThread *thread)
{
    const Span *spans = (const Span *)thread->spans->data;
    for (size_t first = 0, last = 0; last < thread->spans->len; last++) {
        if (is_joined_to_next(thread->spans, last) && spans[last + 1].state == spans[last].state)
            continue;
        rk_trace_begin_event(trace, 'X', thread, RK_LANE_STATES, spans[first].start);
        rk_trace_print_time(trace, "dur", spans[last].start + spans[last].length - spans[first].start);
        fprintf(trace->out, ",\"cat\":\"state\",\"name\":\"%s\"}", spans[last].state);
        first = last + 1;
    }
}

// Pairs of events say which of two equally long slices is the outer one, as complete events would not.
static void change_stack(RkTraceExport *trace, RkTraceThread *thread, GArray *open, const GArray *steps, int64_t time)
{
    size_t shared = 0;
    while (shared < MIN(open->len, steps->len) &&
           g_array_index(open, uint32_t, shared) == g_array_index(steps, uint32_t, shared))
        shared++;
    for (; open->len > shared; g_array_set_size(open, open->len - 1)) {
        rk_trace_begin_event(trace, 'E', thread, RK_LANE_STACKS, time);
        fprintf(trace->out, ",\"cat\":\"stack\",\"name\":%s}",
                rk_trace_name(trace, g_array_index(open, uint32_t, open->len - 1)));
    }
    while (open->len < steps->len) {
        uint32_t path = g_array_index(steps, uint32_t, open->len);
        rk_trace_begin_event(trace, 'B', thread, RK_LANE_STACKS, time);
        fprintf(trace->out, ",\"cat\":\"stack\",\"name\":%s}", rk_trace_name(trace, path));
        g_array_append_val(open, path);
    }
}

static void print_stacks(RkTraceExport *trace, RkTraceThread *thread)
{
    g_autoptr(GArray) open = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (size_t i = 0; i < thread->spans->len && rk_render_goes_on(trace->out); i++) {
        const Span *span = &g_array_index(thread->spans, Span, i);
        rk_export_stacks_steps(trace->stacks, span->path, steps);
        trace->too_deep += steps->len > DEEPEST_SLICE;
        g_array_set_size(steps, MIN(steps->len, DEEPEST_SLICE));
        change_stack(trace, thread, open, steps, span->start);
        if (!is_joined_to_next(thread->spans, i))
            change_stack(trace, thread, open, g_array_set_size(steps, 0), span->start + span->length);
    }
}

bool rk_trace_states(RkTraceExport *trace, GError **error)
{
    if (!find_spans(trace, error))
        return false;
    RK_EACH_POINTER (RkTraceThread, thread, trace->threads) {
        if (thread->spans) {
            lay_end_to_end(thread->spans);
            print_states(trace, thread);
            print_stacks(trace, thread);
        }
    }
    if (trace->too_deep > 0)
        rk_session_warn(trace->export->session,
                        "the trace's flame chart has only the outer %d frames of %" PRIu64
                        " samples, since Perfetto nests no deeper",
                        DEEPEST_SLICE, trace->too_deep);
    return true;
}
