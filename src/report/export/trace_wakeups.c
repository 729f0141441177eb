// Wake-ups as flow events. Perfetto draws an arrow between two slices, from the one that began first, so each end is a
// slice of its own with no length.
#include "experiment/dataset/recordings.h"
#include "report/export/trace.h"
#include "report/render/render.h"

#include <inttypes.h>

static const char *const properties[] = {RK_TRACE_PROPERTIES, "WAKECAUSE", "WAKER", "WAKELAG", "WAKETYPE", NULL};
enum { CAUSE = RK_TRACE_OTHERS, WAKER, LAG, TYPE };

typedef struct {
    RkTraceExport *trace;
    const RkProperty *found[TYPE + 1];
    uint64_t count;
} Arrows;

// The row of the waker, as if it had a packet at `time`; or NULL.
static RkTraceThread *find_waker(const Arrows *arrows, const RkKeptPackets *packets, size_t packet, int64_t time)
{
    int64_t values[RK_TRACE_OTHERS] = {[RK_TRACE_START] = time, [RK_TRACE_END] = time};
    const int64_t *columns[RK_TRACE_OTHERS];
    for (size_t i = 0; i < RK_TRACE_OTHERS; i++) {
        columns[i] = &values[i];
        if (i >= RK_TRACE_EXPID &&
            !rk_recordings_chunk_value(arrows->trace->export->session->dataset, RK_PACKET_WAKEUP, packets->chunk,
                                       rk_kept_value(packets, WAKER, packet, -1), arrows->found[i], &values[i]))
            return NULL;
    }
    return rk_trace_thread(arrows->trace, &(RkKeptPackets){.columns = columns, .rows = &(uint32_t){0}}, 0);
}

static void print_end(const Arrows *arrows, const char *direction, RkTraceThread *thread, int64_t time, int64_t type)
{
    const RkCode *code = arrows->found[TYPE]->codes;
    while (code->name && code->value != type)
        code++;
    rk_trace_begin_event(arrows->trace, 'X', thread, RK_LANE_STATES, time);
    fprintf(arrows->trace->out,
            ",\"dur\":0,\"cat\":\"wakeup\",\"name\":\"%s\",\"bind_id\":\"0x%" PRIx64 "\",\"%s\":true}",
            code->name ?: "wakeup", arrows->count, direction);
}

static bool print_arrows(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    Arrows *arrows = data;
    for (size_t i = 0; i < packets->row_count && rk_render_goes_on(arrows->trace->out); i++) {
        int64_t end = rk_kept_value(packets, RK_TRACE_END, i, 0), lag = rk_kept_value(packets, LAG, i, 0);
        int64_t type = rk_kept_value(packets, TYPE, i, -1);
        bool has_waited =
            rk_kept_value(packets, RK_TRACE_START, i, 0) < end || type == RK_WAKE_THREAD_START || type == RK_WAKE_FORK;
        if (!has_waited || rk_kept_value(packets, CAUSE, i, RK_CAUSE_UNKNOWN) != RK_CAUSE_THREAD || lag < 0 ||
            lag > end)
            continue;
        RkTraceThread *waker = find_waker(arrows, packets, i, end - lag);
        if (!waker)
            continue;
        arrows->count++;
        print_end(arrows, "flow_out", waker, end - lag, type);
        print_end(arrows, "flow_in", rk_trace_thread(arrows->trace, packets, i), end, type);
    }
    return true;
}

bool rk_trace_wakeups(RkTraceExport *trace, GError **error)
{
    Arrows arrows = {.trace = trace};
    for (size_t i = 0; properties[i]; i++)
        arrows.found[i] = rk_schema_find(properties[i]);
    return rk_export_packets(trace->export, RK_PACKET_WAKEUP, properties, print_arrows, &arrows, error);
}
