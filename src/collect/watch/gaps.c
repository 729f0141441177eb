#include "collect/watch/gaps.h"

#include "collect/watch/tracer.h"

bool rk_gaps_add(RkWriter *writer, uint32_t process, unsigned traces, RkGapExtent extent, const char *reason)
{
    bool is_new = false;
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (rk_schema_packet(type)->trace & traces)
            is_new |= rk_writer_add_gap(writer, process, type, extent, reason);
    return is_new;
}

void rk_mark_partial(const RkTracerContext *context, const RkTracedProcess *process, unsigned traces,
                     const char *reason)
{
    if (!rk_gaps_add(context->writer, process->id, traces & context->options->trace.kinds, RK_GAP_SOME, reason))
        return;
    g_autofree char *sentence = g_strdup_printf("the trace of %s is incomplete: %s", process->name, reason);
    rk_writer_set_warning(context->writer, reason, sentence);
}
