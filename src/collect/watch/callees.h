// Adds to a traced call's stack the function that was called, such as `write`, which the agent's wrapper stands in for.
// Its frame is the one that a clock packet in that call has, so that both kinds of packet meet in one row.
#pragma once

#include "collect/watch/tracer.h"

typedef struct RkCallees RkCallees;

// Borrows the modules.
RkCallees *rk_callees_new(RkModules *modules);
void rk_callees_free(RkCallees *callees);

// `caller` is the event's stack or an outer part of it. Returns it with RK_TRACED_CALL_NAME on top, then the rest of
// the event's stack, then the function: the one called `name`, or for NULL the one that the wrapper is exported as.
uint32_t rk_callees_extend(RkCallees *callees, const RkTraceEvent *event, uint32_t caller, const char *name);
