// One traced call, from just before the real function to just after it. A thread's outermost one is also its
// pending call (see pending.h). All of this may be used whether or not I/O is being recorded, is async-signal-safe,
// and leaves errno alone.
#pragma once

#include "collect/agent/io/descriptors.h"
#include "collect/agent/threads/traced_call.h"

typedef struct {
    int64_t start; // 0 if the call is not recorded
    int64_t end;
    int64_t pending_since; // 0 unless it is the thread's pending call
    RkIoFile file;         // as it was at the start: another thread may close it meanwhile
    int fd;
    int old_fd;
    int syscall;
    bool in_stream;
    bool has_begun; // its stack has been sent with RK_IO_BEGIN
} RkIoCall;

static inline bool rk_io_is_recorded(void)
{
    return rk_traces(RK_TRACE_IO) && !rk_is_paused();
}

typedef enum {
    RK_IO_IN_STREAM = 1, // stdio makes the call
    RK_IO_NEVER_PENDING = 2,
} RkIoManner;

// `fd` is -1 for a call that opens one. A call that has begun must be ended or dropped.
RkIoCall rk_io_begin_as(unsigned manner, int syscall, int fd);
RkIoCall rk_io_begin_close_as(unsigned manner, int fd);

static inline RkIoCall rk_io_begin(int syscall, int fd)
{
    return rk_io_begin_as(0, syscall, fd);
}

static inline RkIoCall rk_io_begin_close(int fd)
{
    return rk_io_begin_close_as(0, fd);
}

// Ends a call, if it has not ended, without a record.
void rk_io_drop(RkIoCall *call);

// Stops the call's clock. False if the call is not recorded, and is thus dropped.
bool rk_io_stop(RkIoCall *call);

// These end a call, and return its result. A negative one is a failure, with its cause in errno.
long rk_io_end(RkIoCall *call, RkIoAction action, long result);
int rk_io_end_open(RkIoCall *call, RkIoOrigin origin, const char *path, int result);
int rk_io_end_pair(RkIoCall *call, const int fds[2], int result);
int rk_io_end_dup(RkIoCall *call, int result);

// A call that reads one descriptor and writes another.
typedef struct {
    RkIoCall from, to;
} RkIoCopy;
RkIoCopy rk_io_begin_copy(int syscall, int from, int to);
long rk_io_end_copy(RkIoCopy *copy, long result);

// Defines the wrapper of a function, whose result is `end`: an expression that has `call`, made by `begin`, and the
// real function's `result`.
// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` has its own
#define RK_IO_WRAP(type, function, parameters, arguments, begin, end) \
    RK_EXPORT type function parameters;                               \
    RK_DECLARE_NEXT(function);                                        \
    RK_EXPORT type function parameters                                \
    {                                                                 \
        __auto_type call = begin;                                     \
        type result = RK_NEXT(function) arguments;                    \
        return end;                                                   \
    }
// NOLINTEND(bugprone-macro-parentheses)

// The same for a function that only acts on its parameter `fd`.
#define RK_IO_WRAP_USE(action, syscall, type, function, parameters, arguments)        \
    RK_IO_WRAP(type, function, parameters, arguments, rk_io_begin(SYS_##syscall, fd), \
               (type)rk_io_end(&call, action, result))
