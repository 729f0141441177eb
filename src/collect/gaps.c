#include "collect/gaps.h"

#include "collect/tracer.h"

bool rk_gaps_add(RkWriter *writer, uint32_t process, unsigned traces, RkGapExtent extent, const char *reason)
{
    static const unsigned makers[RK_PACKET_TYPES] = {
        [RK_PACKET_HEAP] = RK_TRACE_HEAP,         [RK_PACKET_IO] = RK_TRACE_IO,
        [RK_PACKET_SYNC] = RK_TRACE_SYNC,         [RK_PACKET_HOLDER] = RK_TRACE_SYNC,
        [RK_PACKET_DEADLOCK] = RK_TRACE_DEADLOCK, [RK_PACKET_MPI] = RK_TRACE_MPI,
        [RK_PACKET_RACE] = RK_TRACE_RACE,
    };
    bool is_new = false;
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (makers[type] & traces)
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
