// The waits for locks that wake-ups show and `sync` packets do not: all of them in a run without `-s on`, and otherwise
// those for locks that a program builds from semaphores, futexes or signals.
#pragma once

#include "report/session/session.h"

// The waits for one lock that have the same two stacks.
typedef struct {
    int64_t type;         // as in lock_names.h
    int64_t process, pid; // 0 if the lock is shared between processes, and then it has no address either
    RkText program;
    uint64_t address;
    uint32_t waiter, holder; // stacks
    bool has_holder;
    double time, count, longest;
} RkWokenLock;

// Of RkWokenLock; empty if wake-ups were not recorded. NULL on failure.
GArray *rk_woken_locks(const RkSlice *slice, GError **error);
