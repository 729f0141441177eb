// What the agent cannot trace, it reports, so that the data counts as partial.
#pragma once

#include "collect/agent/threads/traced_call.h"

// Once for each cause in a process. `traces` are RkTraceKind bits.
static inline void rk_report_bypass(RkBypass how, unsigned traces)
{
    RkBypassRecord record = {{.kind = RK_RECORD_BYPASS}, traces & ~RK_TRACE_RACE, how};
    if (rk_traces(record.traces) && !(rk_process->bypasses & 1U << how)) {
        rk_process->bypasses |= 1U << how;
        rk_trace(&record.header, sizeof record, NULL, 0, RK_WITHOUT_STACK);
    }
}
