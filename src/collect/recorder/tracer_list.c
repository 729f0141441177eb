#include "collect/recorder/tracer_list.h"

// Each trace that the schema names has one, through RK_TRACER_OF.
#define DECLARE_UNTRACED
#define DECLARE_TRACED(trace, topic) extern const RkTracer *const rk_tracer_of_##trace;
#define DECLARE_OFFERED DECLARE_TRACED
#define DECLARE(id, name, help, option, tracing, ...) DECLARE_##tracing
RK_PACKET_ROWS(DECLARE)

#define FIND_UNTRACED NULL
#define FIND_TRACED(trace, topic) rk_tracer_of_##trace
#define FIND_OFFERED FIND_TRACED
#define FIND(id, name, help, option, tracing, ...) FIND_##tracing,

// These decide for themselves whether they are needed.
extern const RkTracer rk_snapshot_tracer, rk_perf_tracer, rk_openmp_tracer, rk_marks_tracer, rk_jvm_tracer,
    rk_title_tracer;
static const RkTracer *const others[] = {&rk_snapshot_tracer, &rk_perf_tracer, &rk_openmp_tracer,
                                         &rk_marks_tracer,    &rk_jvm_tracer,  &rk_title_tracer};

void rk_add_tracers(RkTracing *tracing)
{
    const RkTracer *const of_packets[RK_PACKET_TYPES] = {RK_PACKET_ROWS(FIND)};
    for (RkPacketType type = 0; type < RK_PACKET_TYPES; type++)
        if (rk_schema_packet(type)->trace & tracing->context.options->trace.kinds)
            rk_tracing_add(tracing, of_packets[type]);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        rk_tracing_add(tracing, others[i]);
}
