// stdio. Its own system calls pass by every wrapper, and putc_unlocked is not even a call, so it is traced where it
// meets the kernel: in the tables of functions that glibc's file streams share. They are changed in place, because
// glibc refuses a table that lies anywhere else.
#include "collect/agent/linking.h"
#include "collect/io/agent/call.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

// The end of such a table, which has been part of glibc's binary interface since 2.1.
typedef struct {
    ssize_t (*read)(FILE *, void *, ssize_t);
    ssize_t (*write)(FILE *, const void *, ssize_t);
    off64_t (*seek)(FILE *, off64_t, int);
    int (*close)(FILE *);
    int (*stat)(FILE *, void *);
} Slots;

// Where those slots start, and how far from the exported table the others may lie.
enum { FIRST_SLOT = 14 * sizeof(void *), NEIGHBOURHOOD = 8 << 10 };

static Slots real;
static int (*real_close_pipe)(FILE *);
static int (*real_close_mapped)(FILE *);

static RK_THREAD_LOCAL unsigned stream_writes;

static ssize_t read_stream(FILE *stream, void *data, ssize_t size)
{
    RkIoCall call = rk_io_begin_as(RK_IO_IN_STREAM, SYS_read, stream->_fileno);
    return rk_io_end(&call, RK_IO_READ, real.read(stream, data, size));
}

// glibc writes until all is written, so less means a failure, perhaps after some success.
static ssize_t write_stream(FILE *stream, const void *data, ssize_t size)
{
    RkIoCall call = rk_io_begin_as(RK_IO_IN_STREAM, SYS_write, stream->_fileno);
    ssize_t written = real.write(stream, data, size);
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
    off64_t position = real.seek(stream, offset, whence);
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
    return close_with(real.close, stream);
}

static int close_pipe(FILE *stream)
{
    return close_with(real_close_pipe, stream);
}

static int close_mapped(FILE *stream)
{
    return close_with(real_close_mapped, stream);
}

typedef struct {
    uintptr_t start, end;
} Range;

static Range find_segment(const struct dl_find_object *libc, uintptr_t address)
{
    const ElfW(Ehdr) *header = libc->dlfo_map_start;
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    for (size_t i = 0; i < header->e_phnum; i++) {
        uintptr_t start = libc->dlfo_link_map->l_addr + segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD && address - start < segments[i].p_memsz)
            return (Range){start, start + segments[i].p_memsz};
    }
    return (Range){0};
}

static bool divert(Slots *slots)
{
    Slots traced = {read_stream, write_stream, seek_stream, slots->close, slots->stat};
    if (slots->close == real.close) {
        traced.close = close_stream;
    } else if (slots->close == real_close_pipe) {
        traced.close = close_pipe;
    } else if (!real_close_mapped || slots->close == real_close_mapped) {
        real_close_mapped = slots->close;
        traced.close = close_mapped;
    }
    return rk_overwrite(slots, &traced, sizeof traced);
}

// Only two of the tables are exported. Those for popen and for mapped files are known by their contents.
static bool divert_tables(void)
{
    char *table = dlsym(RTLD_NEXT, "_IO_file_jumps");
    struct dl_find_object libc;
    if (!table || _dl_find_object(table, &libc) != 0)
        return false;
    real = *(const Slots *)(table + FIRST_SLOT);
    real_close_pipe = dlsym(RTLD_NEXT, "_IO_proc_close");
    if (real.read != dlsym(RTLD_NEXT, "_IO_file_read") || real.write != dlsym(RTLD_NEXT, "_IO_file_write"))
        return false;
    uintptr_t middle = (uintptr_t)table;
    Range data = find_segment(&libc, middle);
    for (uintptr_t at = middle - NEIGHBOURHOOD; at < middle + NEIGHBOURHOOD; at += sizeof(void *)) {
        Slots *slots = (Slots *)at;
        if (at >= data.start && at + sizeof *slots <= data.end && slots->read == real.read &&
            slots->write == real.write && slots->seek == real.seek && slots->stat == real.stat && !divert(slots))
            return false;
    }
    return ((const Slots *)(table + FIRST_SLOT))->read == read_stream;
}

static void start_streams(bool is_forked)
{
    static bool is_diverted;
    if (!rk_traces(RK_TRACE_IO))
        return;
    if (!is_forked)
        is_diverted = divert_tables();
    RkIoRecord record = {.header.kind = RK_RECORD_IO, .action = RK_IO_NO_STREAMS};
    if (!is_diverted)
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
