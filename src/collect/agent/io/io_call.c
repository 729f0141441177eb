#include "collect/agent/io/io_call.h"

#include "collect/agent/base/quick_clock.h"
#include "collect/agent/threads/pending.h"
#include "collect/agent/threads/wakeup_hooks.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

__attribute__((noinline)) static void send_stack(bool in_stream, int syscall)
{
    RkIoRecord record = {
        .header.kind = RK_RECORD_IO, .action = RK_IO_BEGIN, .in_stream = in_stream, .syscall = (int16_t)syscall};
    rk_trace(&record.header, sizeof record, NULL, 0, RK_WITH_STACK);
}

RkIoCall rk_io_begin_as(unsigned manner, int syscall, int fd)
{
    bool in_stream = manner & RK_IO_IN_STREAM;
    if (!rk_io_is_recorded())
        return (RkIoCall){.fd = fd, .old_fd = -1};
    RkRecord *pending = manner & RK_IO_NEVER_PENDING ? NULL : rk_claim_pending_call();
    bool has_begun = pending && !pending->stack_id;
    if (has_begun)
        send_stack(in_stream, syscall);
    int64_t start = rk_call_time();
    RkIoFile file = fd >= 0 ? rk_descriptor_find(fd, &start) : (RkIoFile){0};
    if (pending) {
        RkIoCallRecord *record = (RkIoCallRecord *)pending;
        pending->kind = RK_RECORD_IO;
        pending->time = record->start = start;
        record->io.action = RK_IO_UNFINISHED;
        record->io.in_stream = in_stream;
        record->io.has_begun = has_begun;
        record->io.syscall = (int16_t)syscall;
        record->name = file.name;
        record->opening = file.opening;
        record->fd = fd;
        record->old_fd = -1;
        rk_publish_pending_call(pending, sizeof *record);
    }
    return (RkIoCall){start, .pending_since = pending ? start : 0, file, fd, -1, syscall, in_stream, has_begun};
}

// This is the last chance to notice that the descriptor was replaced. It is forgotten before the call, because its
// number is another thread's to take as soon as the kernel has freed it.
RkIoCall rk_io_begin_close_as(unsigned manner, int fd)
{
    RK_TELL_WAKEUPS(before_close, fd);
    rk_descriptor_distrust(fd);
    RkIoCall call = rk_io_begin_as(manner, SYS_close, fd);
    rk_descriptor_forget(fd);
    return call;
}

// Returns the stack id of the call's stack, or 0. A jump within a signal handler may have taken it for abandoned.
static inline uint16_t stop_pending(RkIoCall *call)
{
    bool is_pending = call->pending_since && rk_own.pending_call && rk_own.pending_call->time == call->pending_since;
    call->pending_since = 0;
    call->has_begun &= is_pending;
    return is_pending && rk_current_thread() ? rk_release_pending_call() : 0;
}

void rk_io_drop(RkIoCall *call)
{
    stop_pending(call);
}

inline bool rk_io_stop(RkIoCall *call)
{
    if (!call->start || !rk_io_is_recorded()) {
        rk_io_drop(call);
        return false;
    }
    call->end = call->end ?: rk_call_time();
    return true;
}

long rk_io_end(RkIoCall *call, RkIoAction action, long result)
{
    if (!rk_io_stop(call))
        return result;
    uint16_t stack_id = stop_pending(call);
    RkIoCallRecord record = {
        .io = {.header = {.kind = RK_RECORD_IO, .stack_id = stack_id, .time = call->end},
               .action = action,
               .in_stream = call->in_stream,
               .syscall = (int16_t)call->syscall,
               .error = (int16_t)(result < 0 ? errno ?: EIO : 0),
               .has_begun = call->has_begun},
        .start = call->start,
        .bytes = action <= RK_IO_WRITE && result > 0 ? result : 0,
        .name = call->file.name,
        .opening = call->file.opening,
        .fd = call->fd,
        .old_fd = call->old_fd,
    };
    rk_trace(&record.io.header, sizeof record, NULL, 0, call->has_begun ? RK_WITHOUT_STACK : RK_WITH_STACK_ID);
    return result;
}

// The kernel refuses bad flags before it reads the path.
static bool is_readable(const char *path)
{
    return path && errno != EFAULT && (errno != EINVAL || RK_SYSCALL(faccessat, AT_FDCWD, path, F_OK) != -EFAULT);
}

int rk_io_end_open(RkIoCall *call, RkIoOrigin origin, const char *path, int result)
{
    if (!rk_io_stop(call)) {
        rk_descriptor_forget(result);
        return result;
    }
    // The name's record has to be the earlier one.
    if (result >= 0) {
        call->fd = result;
        call->file = rk_descriptor_opened(result, origin, path, call->end - 1);
    } else if (is_readable(path)) {
        call->file.name = rk_describe_text(path, call->end - 1);
    }
    return (int)rk_io_end(call, RK_IO_OPEN, result);
}

int rk_io_end_pair(RkIoCall *call, const int fds[2], int result)
{
    if (result < 0)
        return rk_io_end_open(call, RK_SEEN_OPENED, NULL, result);
    rk_io_end_open(call, RK_SEEN_OPENED, NULL, fds[0]);
    call->start = call->end;
    rk_io_end_open(call, RK_SEEN_OPENED, NULL, fds[1]);
    RK_TELL_WAKEUPS(after_pair, fds);
    return result;
}

int rk_io_end_dup(RkIoCall *call, int result)
{
    if (result >= 0 && rk_traces(RK_TRACE_DESCRIPTORS)) {
        rk_descriptor_copy(call->fd, result);
        RK_TELL_WAKEUPS(after_dup, result);
        call->old_fd = call->fd;
        call->fd = result;
    }
    return (int)rk_io_end(call, RK_IO_OTHER, result);
}

RkIoCopy rk_io_begin_copy(int syscall, int from, int to)
{
    RkIoCopy copy;
    copy.from = rk_io_begin_as(RK_IO_NEVER_PENDING, syscall, from);
    copy.to = rk_io_begin(syscall, to);
    return copy;
}

// Each side gets half of the time, and a failure is counted once.
long rk_io_end_copy(RkIoCopy *copy, long result)
{
    if (result >= 0 && copy->from.start && rk_io_stop(&copy->to)) {
        copy->from.start = copy->to.start;
        copy->to.start = copy->from.end = copy->to.start + (copy->to.end - copy->to.start) / 2;
        rk_io_end(&copy->from, RK_IO_READ, result);
    }
    return rk_io_end(&copy->to, RK_IO_WRITE, result);
}
