// What the views of locks call a lock, and which frames they show.
#pragma once

#include "experiment/catalog/catalog.h"
#include "report/render/report.h"

// The codes of STYPE, after those of the locks that only wake-ups show (woken_locks.h).
enum {
    RK_LOCK_OF_SIGNAL = -3,
    RK_LOCK_OF_SEMAPHORE,
    RK_LOCK_OF_FUTEX,
    RK_LOCK_MUTEX,
    RK_LOCK_READ,
    RK_LOCK_WRITE,
    RK_LOCK_CONDITION,
    RK_LOCK_SEMAPHORE,
    RK_LOCK_BARRIER,
    RK_LOCK_JOIN
};

// "mutex", "rwlock", "condition", "semaphore", "barrier", "join", "futex" or "signal".
const char *rk_lock_kind(int64_t type);

const char *rk_lock_section_title(bool is_idle);

// Its symbol, or else its address. The caller frees it.
char *rk_lock_name(const RkCatalog *catalog, RkText symbol, uint64_t address);

// Wrappers such as std::lock_guard say nothing of where a lock is used, nor does the code that starts a thread.
bool rk_is_runtime_frame(const RkShownFrame *frame);
