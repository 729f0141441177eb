// Which tracers a run has.
#pragma once

#include "collect/watch/tracing.h"

void rk_add_tracers(RkTracing *tracing);
