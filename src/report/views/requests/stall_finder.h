// A thread's idle wait is where it usually blocks for more work, and a stall is a stretch that it spent away from
// there.
#pragma once

#include "report/session/session.h"

// Times are TSTAMP's. A stack stands with the number of its inner frames that are not meant.
typedef struct {
    int64_t start, end;
    bool is_unfinished; // the thread never came back to its idle wait
    int64_t pid, tid, thread;
    RkText thread_name, program;
    uint32_t idle_stack;

    // Of the time that passes the filter:
    int64_t kept, on_cpu, queued;
    uint32_t stack, extra_frames; // the deepest path of calls that has over half
    int64_t in_stack;             // how much it has
} RkStall;

// Of RkStall: those of 1 ms or more in which some time passes the slice's filter. NULL on failure.
GArray *rk_stalls_find(const RkSlice *slice, GError **error);
