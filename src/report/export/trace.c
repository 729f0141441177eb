// Chrome's trace JSON, which Perfetto opens.
#include "report/export/trace.h"

#include "report/base/error.h"
#include "report/export/json_text.h"
#include "report/render/render.h"

#include <inttypes.h>

// The packets of a type that are events of their own.
typedef struct {
    RkTraceExport *trace;
    RkPacketType type;
    const RkProperty *details[RK_MOST_EVENT_PROPERTIES + 1];
} Events;

// NULL for a plain number.
static const char *value_name(const RkDataset *dataset, const RkProperty *property, int64_t value)
{
    if (property->kind == RK_VALUE_TEXT)
        return rk_catalog_text(rk_dataset_catalog(dataset), value);
    for (const RkCode *code = property->codes; code && code->name; code++)
        if (code->value == value)
            return code->name;
    return g_str_equal(property->name, "HWCTAG") ? rk_dataset_counters(dataset, &(size_t){0})[value].name : NULL;
}

static void print_details(const Events *events, const RkKeptPackets *packets, size_t packet, uint32_t path)
{
    const RkTraceExport *trace = events->trace;
    const char *type = rk_schema_packet(events->type)->name;
    for (size_t i = 0; events->details[i]; i++) {
        int64_t value = rk_kept_value(packets, RK_TRACE_OTHERS + i, packet, 0);
        bool is_there = packets->columns[RK_TRACE_OTHERS + i] != NULL;
        const char *name = is_there ? value_name(trace->export->session->dataset, events->details[i], value) : NULL;
        if (i == 0) {
            fprintf(trace->out, ",\"cat\":\"%s\",\"sf\":%u,\"name\":", type, path);
            rk_json_print_string(name ? name : type, trace->out);
            fprintf(trace->out, ",\"args\":{\"function\":%s", rk_trace_name(trace, path));
        } else if (name) {
            fprintf(trace->out, ",\"%s\":", events->details[i]->name);
            rk_json_print_string(name, trace->out);
        } else if (is_there) {
            fprintf(trace->out, ",\"%s\":%" PRId64, events->details[i]->name, value);
        }
    }
    fputs("}}", trace->out);
}

static bool print_events(const RkKeptPackets *packets, void *data, G_GNUC_UNUSED GError **error)
{
    const Events *events = data;
    RkTraceExport *trace = events->trace;
    size_t count = rk_trace_accepts(trace, packets) ? packets->row_count : 0;
    for (size_t i = 0; i < count && rk_render_goes_on(trace->out); i++) {
        RkTraceThread *thread = rk_trace_thread(trace, packets, i);
        int64_t start = rk_kept_value(packets, RK_TRACE_START, i, 0), end = rk_kept_value(packets, RK_TRACE_END, i, 0);
        if (!rk_schema_packet(events->type)->length) {
            rk_trace_begin_event(trace, 'i', thread, RK_LANE_STATES, start);
            fputs(",\"s\":\"t\"", trace->out);
        } else {
            rk_trace_begin_event(trace, 'X', thread, events->type == RK_PACKET_REGION ? RK_LANE_REGIONS : RK_LANE_CALLS,
                                 start);
            rk_trace_print_time(trace, "dur", MAX(end, 0) - MAX(start, 0));
        }
        print_details(events, packets, i, trace->stacks->path_of[rk_kept_value(packets, RK_TRACE_STACK, i, 0)]);
    }
    return true;
}

static bool print_type(RkTraceExport *trace, RkPacketType type, GError **error)
{
    const char *const *event = rk_schema_packet(type)->event;
    const char *properties[RK_TRACE_OTHERS + RK_MOST_EVENT_PROPERTIES + 1] = {RK_TRACE_PROPERTIES};
    Events events = {.trace = trace, .type = type};
    for (size_t i = 0; event[i]; i++) {
        properties[RK_TRACE_OTHERS + i] = event[i];
        events.details[i] = rk_schema_find(event[i]);
    }
    return !event[0] || rk_export_packets(trace->export, type, properties, print_events, &events, error);
}

static bool has_times(const RkExport *export)
{
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (rk_export_is_recorded(export, type) &&
            rk_dataset_has_property(export->session->dataset, type, rk_schema_find("TSTAMP")))
            return true;
    return false;
}

bool rk_export_trace(const RkExport *export, GError **error)
{
    if (!has_times(export))
        return rk_refuse(error, "a trace needs the time of each sample, which this recording lacks; speedscope and "
                                "the other formats do not");
    g_autofree bool *wanted =
        g_new0(bool, RK_COUNT_OF(rk_catalog_stacks, rk_dataset_catalog(export->session->dataset)));
    bool done = rk_export_mark_stacks(export, RK_PACKET_CLOCK, wanted, error);
    for (RkPacketType type = 0; done && type < RK_PACKET_TYPES; type++)
        done = !rk_schema_packet(type)->event[0] || rk_export_mark_stacks(export, type, wanted, error);

    g_autoptr(RkTraceExport) trace = rk_trace_new(export, wanted);
    done = done && rk_trace_states(trace, error);
    for (RkPacketType type = 0; done && type < RK_PACKET_TYPES; type++)
        done = print_type(trace, type, error);
    if (!done || !rk_trace_wakeups(trace, error) || !rk_trace_metrics(trace, error))
        return false;
    rk_trace_finish(trace);
    if (trace->untimed > 0)
        rk_session_warn(export->session, "the trace lacks %" PRIu64 " packets that have no time", trace->untimed);
    return true;
}
