// The calls that open, duplicate and close descriptors.
#include "collect/agent/io/io_call.h"
#include "collect/agent/threads/wakeup_hooks.h"

#include <dirent.h>
#include <fcntl.h>
#include <mqueue.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utmp.h>

// Newer machines lack these calls, and libc makes the more general ones.
#ifndef SYS_creat
#define SYS_creat SYS_openat
#define SYS_dup2 SYS_dup3
#endif

#define OPENS(syscall, path, ...) \
    RK_IO_WRAP(int, __VA_ARGS__, rk_io_begin(SYS_##syscall, -1), rk_io_end_open(&call, RK_SEEN_OPENED, path, result))
#define PIPES(...) RK_IO_WRAP(int, __VA_ARGS__, rk_io_begin(SYS_pipe2, -1), rk_io_end_pair(&call, fds, result))
#define DUPLICATES(function, to, ...) \
    RK_IO_WRAP(int, function, __VA_ARGS__, begin_dup(SYS_##function, fd, to), rk_io_end_dup(&call, result))

#define MODE_AFTER(flags)                                                                               \
    ({                                                                                                  \
        va_list rest;                                                                                   \
        va_start(rest, flags);                                                                          \
        mode_t mode = ((flags)&O_CREAT) || ((flags)&O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0; \
        va_end(rest);                                                                                   \
        mode;                                                                                           \
    })

static RkIoCall begin_dup(int syscall, int fd, int to)
{
    if (to >= 0 && to != fd)
        RK_TELL_WAKEUPS(before_close, to);
    return rk_io_begin(syscall, fd);
}

static DIR *end_opendir(RkIoCall *call, const char *path, DIR *folder)
{
    rk_io_end_open(call, RK_SEEN_OPENED, path, folder ? dirfd(folder) : -1);
    return folder;
}

static int end_eventfd(RkIoCall *call, int fd)
{
    rk_io_end_open(call, RK_SEEN_OPENED, NULL, fd);
    RK_TELL_WAKEUPS(after_eventfd, fd);
    return fd;
}

// This replaces the standard descriptors, and closes the terminal's.
static int end_login_tty(int terminal, int result)
{
    rk_descriptors_forget(STDIN_FILENO, STDERR_FILENO);
    rk_descriptor_forget(terminal);
    return result;
}

RK_DECLARE_NEXT(fcntl);
RK_DECLARE_NEXT(fcntl64);
RK_DECLARE_NEXT(close_range);
RK_DECLARE_NEXT(closefrom);

static int control(__typeof__(&fcntl) real, int fd, int command, va_list rest)
{
    void *argument = va_arg(rest, void *); // as libc does, whatever the command
    if (command != F_DUPFD && command != F_DUPFD_CLOEXEC)
        return real(fd, command, argument);
    RkIoCall call = rk_io_begin(SYS_fcntl, fd);
    return rk_io_end_dup(&call, real(fd, command, argument));
}

RK_EXPORT int fcntl(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    int result = control(RK_NEXT(fcntl), fd, command, rest);
    va_end(rest);
    return result;
}

RK_EXPORT int fcntl64(int fd, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    int result = control(RK_NEXT(fcntl64), fd, command, rest);
    va_end(rest);
    return result;
}

RK_EXPORT int close_range(unsigned first, unsigned last, int flags)
{
    if (!(flags & CLOSE_RANGE_CLOEXEC)) {
        RK_TELL_WAKEUPS(before_close_range, first, last);
        rk_descriptors_forget(first, last);
    }
    return RK_NEXT(close_range)(first, last, flags);
}

RK_EXPORT void closefrom(int first)
{
    RK_TELL_WAKEUPS(before_close_range, first < 0 ? 0 : first, ~0U);
    rk_descriptors_forget(first < 0 ? 0 : first, ~0U);
    RK_NEXT(closefrom)(first);
}

// clang-format off
OPENS(openat, path, open, (const char *path, int flags, ...), (path, flags, MODE_AFTER(flags)))
OPENS(openat, path, open64, (const char *path, int flags, ...), (path, flags, MODE_AFTER(flags)))
OPENS(openat, path, openat, (int at, const char *path, int flags, ...), (at, path, flags, MODE_AFTER(flags)))
OPENS(openat, path, openat64, (int at, const char *path, int flags, ...), (at, path, flags, MODE_AFTER(flags)))
OPENS(openat2, path, openat2, (int at, const char *path, const struct open_how *how, size_t size), (at, path, how, size))
OPENS(openat, path, __open_2, (const char *path, int flags), (path, flags))
OPENS(openat, path, __open64_2, (const char *path, int flags), (path, flags))
OPENS(openat, path, __openat_2, (int at, const char *path, int flags), (at, path, flags))
OPENS(openat, path, __openat64_2, (int at, const char *path, int flags), (at, path, flags))
OPENS(creat, path, creat, (const char *path, mode_t mode), (path, mode))
OPENS(creat, path, creat64, (const char *path, mode_t mode), (path, mode))
OPENS(openat, path, mkstemp, (char *path), (path))
OPENS(openat, path, mkstemp64, (char *path), (path))
OPENS(openat, path, mkostemp, (char *path, int flags), (path, flags))
OPENS(openat, path, mkostemp64, (char *path, int flags), (path, flags))
OPENS(openat, path, mkstemps, (char *path, int suffix), (path, suffix))
OPENS(openat, path, mkstemps64, (char *path, int suffix), (path, suffix))
OPENS(openat, path, mkostemps, (char *path, int suffix, int flags), (path, suffix, flags))
OPENS(openat, path, mkostemps64, (char *path, int suffix, int flags), (path, suffix, flags))
OPENS(openat, name, shm_open, (const char *name, int flags, mode_t mode), (name, flags, mode))
OPENS(memfd_create, NULL, memfd_create, (const char *name, unsigned flags), (name, flags))
RK_IO_WRAP(int, eventfd, (unsigned count, int flags), (count, flags),
           rk_io_begin(SYS_eventfd2, -1), end_eventfd(&call, result))

PIPES(pipe, (int fds[2]), (fds))
PIPES(pipe2, (int fds[2], int flags), (fds, flags))

DUPLICATES(dup, -1, (int fd), (fd))
DUPLICATES(dup2, to, (int fd, int to), (fd, to))
DUPLICATES(dup3, to, (int fd, int to, int flags), (fd, to, flags))

RK_IO_WRAP(int, close, (int fd), (fd), rk_io_begin_close(fd), (int)rk_io_end(&call, RK_IO_CLOSE, result))
RK_IO_WRAP(int, mq_close, (mqd_t fd), (fd), rk_io_begin_close(fd), (int)rk_io_end(&call, RK_IO_CLOSE, result))
RK_IO_WRAP(int, login_tty, (int fd), (fd), fd, end_login_tty(call, result))

RK_IO_WRAP(DIR *, opendir, (const char *path), (path), rk_io_begin(SYS_openat, -1), end_opendir(&call, path, result))
// clang-format on

// Not with the macro: the header promises that there is a folder, though libc lets it be missing.
RK_DECLARE_NEXT(closedir);

RK_EXPORT int closedir(DIR *folder)
{
    DIR *volatile given = folder;
    RkIoCall call = rk_io_begin_close(given ? dirfd(folder) : -1);
    return (int)rk_io_end(&call, RK_IO_CLOSE, RK_NEXT(closedir)(folder));
}
