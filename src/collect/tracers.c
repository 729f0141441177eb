#include "collect/tracer.h"

// Each tracer is declared and listed here.

const RkTracer *const rk_tracers[RK_MAX_TRACERS + 1] = {NULL};
