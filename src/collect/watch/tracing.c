#include "collect/watch/tracing.h"

void rk_tracing_init(RkTracing *tracing, const RkTracerContext *context)
{
    *tracing = (RkTracing){*context, .running = g_ptr_array_new_with_free_func(g_free)};
}

void rk_tracing_finish(RkTracing *tracing)
{
    if (tracing->running)
        RK_TELL_TRACERS(tracing, finish);
    g_clear_pointer(&tracing->running, g_ptr_array_unref);
}

void *rk_tracing_add(RkTracing *tracing, const RkTracer *class)
{
    if (tracing->readers[class->kind])
        return tracing->readers[class->kind]->state;
    RkRunningTracer *tracer = RK_NEW((RkRunningTracer){class, .context = tracing->context});
    tracer->context.index = tracing->running->len;
    tracer->state = class->create(&tracer->context);
    if (!tracer->state) {
        g_free(tracer);
        return NULL;
    }
    g_ptr_array_add(tracing->running, tracer);
    if (class->read)
        tracing->readers[class->kind] = tracer;
    return tracer->state;
}

bool rk_tracing_open(RkTracing *tracing, pid_t first_pid, bool lacks_agent, GError **error)
{
    RK_EACH_POINTER (const RkRunningTracer, tracer, tracing->running)
        if (tracer->class->open && !tracer->class->open(tracer->state, first_pid, lacks_agent, error))
            return false;
    return true;
}

int64_t rk_tracing_do_due(RkTracing *tracing)
{
    int64_t earliest = INT64_MAX;
    RK_EACH_POINTER (const RkRunningTracer, tracer, tracing->running) {
        int64_t next = tracer->class->do_due ? tracer->class->do_due(tracer->state) : INT64_MAX;
        earliest = MIN(earliest, next);
    }
    return earliest;
}

void rk_tracing_end_process(RkTracing *tracing, RkTracedProcess *traced, int64_t time, void **heirs)
{
    for (size_t i = 0; i < tracing->running->len; i++) {
        const RkRunningTracer *tracer = tracing->running->pdata[i];
        if (heirs && tracer->class->outlives_exec)
            heirs[i] = traced[i].state;
        else if (traced[i].state)
            tracer->class->end_process(tracer->state, &traced[i], time);
    }
}

void rk_declare_packets(const RkTracerContext *context, RkPacketType type, const char *const *properties)
{
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    for (; *properties; properties++)
        g_ptr_array_add(found, (void *)rk_schema_find(*properties));
    rk_writer_add_feature(context->writer, rk_schema_packet(type)->name);
    rk_writer_declare_packets(context->writer, type, (const RkProperty *const *)found->pdata, found->len);
}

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
