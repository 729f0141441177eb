// Each clock packet as a span. The set's `kinds` name the states.
#include "report/export/trace.h"
#include "report/html/spans.h"

enum { STATE = RK_SPAN_OTHERS, CONTENDED, MEASURED };

static bool finish_state(RkSpan *span, G_GNUC_UNUSED const RkDataset *dataset, const RkKeptPackets *packets,
                         size_t packet, G_GNUC_UNUSED void *data)
{
    int64_t state = rk_kept_value(packets, STATE, packet, -1);
    span->kind = 2 * (uint32_t)state + (rk_kept_value(packets, CONTENDED, packet, 0) != 0);
    span->is_measured = rk_kept_value(packets, MEASURED, packet, 0) != 0;
    return span->start < span->end && rk_trace_state_name(state, false);
}

bool rk_page_add_states(RkPage *page, GError **error)
{
    static const char *const properties[] = {RK_SPAN_PROPERTIES, "MSTATE", "CONTENDED", "MEASURED", NULL};
    g_auto(RkSpanSet) set = rk_span_set();
    if (!rk_span_set_add_packets(&set, page, &(RkSpanSource){RK_PACKET_CLOCK, properties, finish_state, .is_cut = true},
                                 error))
        return false;
    json_object *object = rk_json_set(page->model, "stateSpans", rk_span_set_describe(&set, page));
    json_object *kinds = rk_json_set(object, "kinds", json_object_new_array());
    for (int kind = 0; kind < 2 * RK_STATES; kind++)
        rk_json_push(kinds, rk_json_text(rk_trace_state_name(kind / 2, kind % 2)));
    return true;
}
