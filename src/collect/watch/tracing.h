// The tracers that a run uses.
#pragma once

#include "collect/watch/tracer.h"

typedef struct RkTracing RkTracing;

RkTracing *rk_tracing_new(const RkTracerContext *context);

// Lets each tracer write what it has left, and frees them.
void rk_tracing_finish(RkTracing *tracing);

// `processes` is what each tracer knows of one process; all zeros at first. Fills in the event's process.
void rk_tracing_read(RkTracing *tracing, RkTracedProcess processes[RK_MAX_TRACERS], pid_t pid, const char *name,
                     RkTraceEvent *event, const RkRecord *record);
void rk_tracing_end_process(RkTracing *tracing, RkTracedProcess processes[RK_MAX_TRACERS], int64_t time);

void rk_tracing_after_drain(RkTracing *tracing);
void rk_tracing_before_commit(RkTracing *tracing);
