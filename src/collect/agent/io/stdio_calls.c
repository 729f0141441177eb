// stdio, which is traced in the tables of functions that its streams share (agent/threads/stdio_tables.h).
#include "collect/agent/base/quick_clock.h"
#include "collect/agent/io/io_call.h"
#include "collect/agent/threads/stdio_tables.h"
#include "collect/agent/threads/wakeup_hooks.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static int (*real_close_pipe)(FILE *);
static int (*real_close_mapped)(FILE *);

static RK_THREAD_LOCAL unsigned stream_writes;

static ssize_t read_stream(FILE *stream, void *data, ssize_t size)
{
    RkIoCall call = rk_io_begin_as(RK_IO_IN_STREAM, SYS_read, stream->_fileno);
    return rk_io_end(&call, RK_IO_READ, rk_read_stream(stream, data, size));
}

// glibc writes until all is written, so less means a failure, perhaps after some success.
static ssize_t write_stream(FILE *stream, const void *data, ssize_t size)
{
    RkIoCall call = rk_io_begin_as(RK_IO_IN_STREAM, SYS_write, stream->_fileno);
    ssize_t written = rk_write_stream(stream, data, size);
    stream_writes++;
    if (written > 0) {
        rk_io_end(&call, RK_IO_WRITE, written);
        call.start = call.end;
    }
    if (written < size)
        rk_io_end(&call, RK_IO_WRITE, -1);
    rk_io_drop(&call);
    return written;
}

// fopen and freopen seek before their wrappers have seen the descriptor, which may be a passing one.
static off64_t seek_stream(FILE *stream, off64_t offset, int whence)
{
    RkIoCall call = rk_io_begin_as(RK_IO_IN_STREAM | RK_IO_NEVER_PENDING, SYS_lseek, -1);
    call.fd = stream->_fileno;
    if (call.start)
        call.file = rk_descriptor_peek(call.fd, &call.start);
    off64_t position = rk_file_slots.seek(stream, offset, whence);
    // That is how stdio learns that it has a pipe or a terminal, and no failure of the program's.
    if (position < 0 && errno == ESPIPE && whence == SEEK_CUR)
        return position;
    return rk_io_end(&call, RK_IO_OTHER, position);
}

static int close_with(int (*function)(FILE *), FILE *stream)
{
    RkIoCall call = rk_io_begin_close_as(RK_IO_IN_STREAM, stream->_fileno);
    return (int)rk_io_end(&call, RK_IO_CLOSE, function(stream));
}

static int close_stream(FILE *stream)
{
    return close_with(rk_file_slots.close, stream);
}

static int close_pipe(FILE *stream)
{
    int64_t start = rk_call_time();
    int status = close_with(real_close_pipe, stream);
    RK_TELL_WAKEUPS(after_shell, start);
    return status;
}

static int close_mapped(FILE *stream)
{
    return close_with(real_close_mapped, stream);
}

static void divert(RkStreamSlots *slots)
{
    RkStreamSlots traced = {read_stream, write_stream, seek_stream, slots->close, slots->stat};
    if (slots->close == rk_file_slots.close) {
        traced.close = close_stream;
    } else if (slots->close == real_close_pipe) {
        traced.close = close_pipe;
    } else if (!real_close_mapped || slots->close == real_close_mapped) {
        real_close_mapped = slots->close;
        traced.close = close_mapped;
    }
    *slots = traced;
}

static void start_streams(bool is_forked)
{
    static bool is_diverted;
    if (!rk_traces(RK_TRACE_DESCRIPTORS))
        return;
    if (!is_forked) {
        real_close_pipe = rk_find_next("_IO_proc_close", NULL);
        is_diverted = rk_divert_streams(divert);
    }
    RkIoRecord record = {.header.kind = RK_RECORD_IO, .action = RK_IO_NO_STREAMS};
    if (!is_diverted && rk_traces(RK_TRACE_IO))
        rk_trace(&record.header, sizeof record, NULL, 0, RK_WITHOUT_STACK);
}
RK_AT_START(start_streams);

static FILE *end_open(RkIoCall *call, const char *path, FILE *stream)
{
    rk_io_end_open(call, RK_SEEN_OPENED, path, stream ? stream->_fileno : -1);
    return stream;
}

// freopen closes the old descriptor by itself, even if it fails.
static FILE *end_reopen(RkIoCall *call, const char *path, FILE *stream)
{
    if (!stream)
        rk_descriptor_forget(call->fd);
    call->fd = -1;
    call->file = (RkIoFile){0};
    return end_open(call, path, stream);
}

// Since glibc 2.37 dprintf has no stream, and writes by itself.
static int end_print(RkIoCall *call, unsigned writes_before, int result)
{
    if (stream_writes == writes_before && result != 0)
        rk_io_end(call, RK_IO_WRITE, result);
    rk_io_drop(call);
    return result;
}

#define OPENS(path, ...) RK_IO_WRAP(FILE *, __VA_ARGS__, rk_io_begin(SYS_openat, -1), end_open(&call, path, result))
#define REOPENS(function)                                                                                  \
    RK_IO_WRAP(FILE *, function, (const char *path, const char *mode, FILE *stream), (path, mode, stream), \
               rk_io_begin(SYS_openat, stream->_fileno), end_reopen(&call, path, result))

int __vdprintf_chk(int fd, int flag, const char *format, va_list rest);
RK_DECLARE_NEXT(vdprintf);
RK_DECLARE_NEXT(__vdprintf_chk);

static int print(int fd, const int *flag, const char *format, va_list rest)
{
    RkIoCall call = rk_io_begin(SYS_write, fd);
    unsigned writes = stream_writes;
    int result = flag ? RK_NEXT(__vdprintf_chk)(fd, *flag, format, rest) : RK_NEXT(vdprintf)(fd, format, rest);
    return end_print(&call, writes, result);
}

RK_EXPORT int vdprintf(int fd, const char *format, va_list rest)
{
    return print(fd, NULL, format, rest);
}

RK_EXPORT int __vdprintf_chk(int fd, int flag, const char *format, va_list rest)
{
    return print(fd, &flag, format, rest);
}

RK_EXPORT int dprintf(int fd, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    int result = print(fd, NULL, format, rest);
    va_end(rest);
    return result;
}

RK_EXPORT int __dprintf_chk(int fd, int flag, const char *format, ...);
RK_EXPORT int __dprintf_chk(int fd, int flag, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    int result = print(fd, &flag, format, rest);
    va_end(rest);
    return result;
}

// clang-format off
OPENS(path, fopen, (const char *path, const char *mode), (path, mode))
OPENS(path, fopen64, (const char *path, const char *mode), (path, mode))
OPENS(NULL, tmpfile, (void), ())
OPENS(NULL, tmpfile64, (void), ())
REOPENS(freopen)
REOPENS(freopen64)
// clang-format on
