// The tracers that a run uses.
#pragma once

#include "collect/watch/tracer.h"

typedef struct {
    const RkTracer *class;
    void *state;
    RkTracerContext context;
} RkRunningTracer;

typedef struct {
    RkTracerContext context;
    GPtrArray *running;                        // of RkRunningTracer
    RkRunningTracer *readers[RK_RECORD_KINDS]; // by the kind of record that each reads; or NULL
} RkTracing;

// Calls that member of RkTracer in each tracer that has it.
#define RK_TELL_TRACERS(tracing, hook, ...)                                \
    do                                                                     \
        for (size_t at_ = 0; at_ < (tracing)->running->len; at_++) {       \
            const RkRunningTracer *each_ = (tracing)->running->pdata[at_]; \
            if (each_->class->hook)                                        \
                each_->class->hook(each_->state, ##__VA_ARGS__);           \
        }                                                                  \
    while (0)

void rk_tracing_init(RkTracing *tracing, const RkTracerContext *context);

// Finishes the tracers. It may be called again.
void rk_tracing_finish(RkTracing *tracing);

// Call before there is a process. Creates the tracer unless the run has it already, and returns its state.
void *rk_tracing_add(RkTracing *tracing, const RkTracer *class);

bool rk_tracing_open(RkTracing *tracing, pid_t first_pid, bool lacks_agent, GError **error);
int64_t rk_tracing_do_due(RkTracing *tracing);

// `traced` is RkProcess.traced. With `heirs`, the process has exec'd, and they get the states that outlive that.
void rk_tracing_end_process(RkTracing *tracing, RkTracedProcess *traced, int64_t time, void **heirs);
