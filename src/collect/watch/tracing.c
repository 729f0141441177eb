#include "collect/watch/tracing.h"

struct RkTracing {
    RkTracerContext context;
    size_t count;
    const RkTracer *classes[RK_MAX_TRACERS];
    void *tracers[RK_MAX_TRACERS];
};

RkTracing *rk_tracing_new(const RkTracerContext *context)
{
    RkTracing *tracing = g_new0(RkTracing, 1);
    tracing->context = *context;
    for (const RkTracer *const *class = rk_tracers; *class; class ++) {
        if (!((*class)->traces & context->options->trace.kinds))
            continue;
        tracing->classes[tracing->count] = *class;
        tracing->tracers[tracing->count++] = (*class)->create(&tracing->context);
    }
    return tracing;
}

void rk_tracing_finish(RkTracing *tracing)
{
    for (size_t i = 0; i < tracing->count; i++)
        if (tracing->classes[i]->finish)
            tracing->classes[i]->finish(tracing->tracers[i]);
    g_free(tracing);
}

void rk_tracing_read(RkTracing *tracing, RkTracedProcess processes[RK_MAX_TRACERS], pid_t pid, const char *name,
                     RkTraceEvent *event, const RkRecord *record)
{
    for (size_t i = 0; i < tracing->count; i++) {
        const RkTracer *class = tracing->classes[i];
        if (class->kind != record->kind || record->size < class->least_record_size)
            continue;
        processes[i].pid = pid;
        processes[i].name = name;
        event->process = &processes[i];
        class->read(tracing->tracers[i], event, record);
        return;
    }
}

void rk_tracing_end_process(RkTracing *tracing, RkTracedProcess processes[RK_MAX_TRACERS], int64_t time)
{
    for (size_t i = 0; i < tracing->count; i++)
        if (processes[i].pid && tracing->classes[i]->end_process)
            tracing->classes[i]->end_process(tracing->tracers[i], &processes[i], time);
}

void rk_tracing_after_drain(RkTracing *tracing)
{
    for (size_t i = 0; i < tracing->count; i++)
        if (tracing->classes[i]->after_drain)
            tracing->classes[i]->after_drain(tracing->tracers[i]);
}

void rk_tracing_before_commit(RkTracing *tracing)
{
    for (size_t i = 0; i < tracing->count; i++)
        if (tracing->classes[i]->before_commit)
            tracing->classes[i]->before_commit(tracing->tracers[i]);
}
