#include "collect/watch/tracer.h"

// Each tracer is declared and listed here.
extern const RkTracer rk_heap_tracer;
extern const RkTracer rk_io_tracer;
extern const RkTracer rk_mpi_tracer;
extern const RkTracer rk_race_tracer;
extern const RkTracer rk_sync_tracer;

const RkTracer *const rk_tracers[RK_MAX_TRACERS + 1] = {&rk_heap_tracer, &rk_io_tracer,   &rk_mpi_tracer,
                                                        &rk_race_tracer, &rk_sync_tracer, NULL};
