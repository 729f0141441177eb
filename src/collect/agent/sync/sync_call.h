// What the wrappers of all blocking calls share. Like the rest of the agent, it is async-signal-safe and leaves errno
// alone.
#pragma once

#include "collect/agent/threads/lock_words.h"
#include "collect/agent/threads/traced_call.h"
#include "collect/shared/sync_records.h"

#include <errno.h>
#include <threads.h>

enum { RK_TRACE_LOCKING = RK_TRACE_SYNC | RK_TRACE_DEADLOCK };

// A call that may block. It lives in the wrapper's frame.
typedef struct {
    void *object;
    RkSyncType type;
    unsigned flags;
    pthread_mutex_t *mutex;   // the one that a condition's wait lets go of
    const RkFutexWait *futex; // or NULL
    int64_t start;
    struct _pthread_cleanup_buffer cleanup;
} RkSyncCall;

// When the call began, if it is to count even though it does not block; otherwise 0. Call only if `rk_traces`.
static inline int64_t rk_sync_start(void)
{
    return rk_shared->trace.sync_threshold < 0 && rk_traces(RK_TRACE_SYNC) && !rk_is_paused() ? rk_trace_now() : 0;
}

// Each `error` is 0 or an error number, whatever the function's own convention.
void rk_sync_pass(void *object, RkSyncType type, unsigned flags, int64_t start, int error);
void rk_sync_begin(RkSyncCall *call);
void rk_sync_end(RkSyncCall *call, int error);

// These come before the call.
void rk_sync_release(void *lock, RkSyncType type);
void rk_sync_wake(void *futex);

void rk_sync_destroy(void *lock);

// What `syscall(SYS_futex, ...)` comes down to while RK_TRACE_LOCKING is traced.
long rk_sync_futex(long address, long operation, long value, long timeout, long other, long bitset);

// libc refuses a bad deadline even where it need not wait, so such a call must not be tried first.
static inline bool rk_is_deadline(clockid_t clock, const struct timespec *time)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && time && time->tv_nsec >= 0 &&
           time->tv_nsec < RK_SECOND;
}

static inline int rk_posix_error(int result)
{
    return result;
}

static inline int rk_c11_error(int result)
{
    return result == thrd_success ? 0 : result == thrd_busy ? EBUSY : result == thrd_timedout ? ETIMEDOUT : EINVAL;
}

// The result of `blocking`, traced as a wait. `error_of` turns a result into an error number.
#define RK_SYNC_WAIT(error_of, blocking, ...) \
    ({                                        \
        RkSyncCall call = {__VA_ARGS__};      \
        rk_sync_begin(&call);                 \
        int waited = (blocking);              \
        rk_sync_end(&call, error_of(waited)); \
        waited;                               \
    })

// The same, unless `attempt` does the job without blocking. It gives EBUSY if it cannot.
#define RK_SYNC_TRY_FIRST(error_of, attempt, blocking, target, sync_type, sync_flags)                                  \
    ({                                                                                                                 \
        int64_t start = rk_sync_start();                                                                               \
        int result = (attempt), error = error_of(result);                                                              \
        if (__builtin_expect(error == EBUSY, 0))                                                                       \
            result = RK_SYNC_WAIT(error_of, blocking, .object = (target), .type = (sync_type), .flags = (sync_flags)); \
        else if (start || (rk_sync_is_lock(sync_type) && rk_traces(RK_TRACE_DEADLOCK)))                                \
            rk_sync_pass(target, sync_type, sync_flags, start, error);                                                 \
        result;                                                                                                        \
    })
