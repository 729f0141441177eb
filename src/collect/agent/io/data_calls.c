// The calls that move a file's data, or act on it. libc's forms of one call never reach each other's wrappers.
#include "collect/agent/io/io_call.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <unistd.h>

#define READS(syscall, ...) RK_IO_WRAP_USE(RK_IO_READ, syscall, ssize_t, __VA_ARGS__)
#define WRITES(syscall, ...) RK_IO_WRAP_USE(RK_IO_WRITE, syscall, ssize_t, __VA_ARGS__)
#define OTHER(syscall, ...) RK_IO_WRAP_USE(RK_IO_OTHER, syscall, __VA_ARGS__)
#define COPIES(syscall, ...) \
    RK_IO_WRAP(ssize_t, __VA_ARGS__, rk_io_begin_copy(SYS_##syscall, from, to), rk_io_end_copy(&call, result))

typedef const struct iovec *Parts;

// clang-format off
READS(read, read, (int fd, void *data, size_t size), (fd, data, size))
READS(read, __read_chk, (int fd, void *data, size_t size, size_t room), (fd, data, size, room))
READS(pread64, pread, (int fd, void *data, size_t size, off_t at), (fd, data, size, at))
READS(pread64, pread64, (int fd, void *data, size_t size, off64_t at), (fd, data, size, at))
READS(pread64, __pread_chk, (int fd, void *data, size_t size, off_t at, size_t room), (fd, data, size, at, room))
READS(pread64, __pread64_chk, (int fd, void *data, size_t size, off64_t at, size_t room), (fd, data, size, at, room))
READS(readv, readv, (int fd, Parts parts, int count), (fd, parts, count))
READS(preadv, preadv, (int fd, Parts parts, int count, off_t at), (fd, parts, count, at))
READS(preadv, preadv64, (int fd, Parts parts, int count, off64_t at), (fd, parts, count, at))
READS(preadv2, preadv2, (int fd, Parts parts, int count, off_t at, int flags), (fd, parts, count, at, flags))
READS(preadv2, preadv64v2, (int fd, Parts parts, int count, off64_t at, int flags), (fd, parts, count, at, flags))

WRITES(write, write, (int fd, const void *data, size_t size), (fd, data, size))
WRITES(pwrite64, pwrite, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at))
WRITES(pwrite64, pwrite64, (int fd, const void *data, size_t size, off64_t at), (fd, data, size, at))
WRITES(writev, writev, (int fd, Parts parts, int count), (fd, parts, count))
WRITES(pwritev, pwritev, (int fd, Parts parts, int count, off_t at), (fd, parts, count, at))
WRITES(pwritev, pwritev64, (int fd, Parts parts, int count, off64_t at), (fd, parts, count, at))
WRITES(pwritev2, pwritev2, (int fd, Parts parts, int count, off_t at, int flags), (fd, parts, count, at, flags))
WRITES(pwritev2, pwritev64v2, (int fd, Parts parts, int count, off64_t at, int flags), (fd, parts, count, at, flags))

COPIES(sendfile, sendfile, (int to, int from, off_t *at, size_t size), (to, from, at, size))
COPIES(sendfile, sendfile64, (int to, int from, off64_t *at, size_t size), (to, from, at, size))
COPIES(tee, tee, (int from, int to, size_t size, unsigned flags), (from, to, size, flags))
COPIES(splice, splice, (int from, off64_t *from_at, int to, off64_t *to_at, size_t size, unsigned flags),
       (from, from_at, to, to_at, size, flags))
COPIES(copy_file_range, copy_file_range,
       (int from, off64_t *from_at, int to, off64_t *to_at, size_t size, unsigned flags),
       (from, from_at, to, to_at, size, flags))

OTHER(fsync, int, fsync, (int fd), (fd))
OTHER(fdatasync, int, fdatasync, (int fd), (fd))
OTHER(syncfs, int, syncfs, (int fd), (fd))
OTHER(sync_file_range, int, sync_file_range, (int fd, off64_t at, off64_t size, unsigned flags), (fd, at, size, flags))
OTHER(lseek, off_t, lseek, (int fd, off_t at, int whence), (fd, at, whence))
OTHER(lseek, off64_t, lseek64, (int fd, off64_t at, int whence), (fd, at, whence))
OTHER(ftruncate, int, ftruncate, (int fd, off_t size), (fd, size))
OTHER(ftruncate, int, ftruncate64, (int fd, off64_t size), (fd, size))
OTHER(fallocate, int, fallocate, (int fd, int mode, off_t at, off_t size), (fd, mode, at, size))
OTHER(fallocate, int, fallocate64, (int fd, int mode, off64_t at, off64_t size), (fd, mode, at, size))
// clang-format on

static int end_event(RkIoCall *call, RkIoAction action, int result)
{
    rk_io_end(call, action, result < 0 ? -1 : (long)sizeof(eventfd_t));
    return result;
}

// posix_fallocate returns its error, and leaves errno alone.
static int end_allocation(RkIoCall *call, int error)
{
    int saved = errno;
    errno = error;
    rk_io_end(call, RK_IO_OTHER, -error);
    errno = saved;
    return error;
}

// vmsplice goes whichever way the pipe's end does.
static ssize_t end_vmsplice(RkIoCall *call, ssize_t result)
{
    if (!rk_io_stop(call))
        return result;
    bool reads = (RK_SYSCALL(fcntl, call->fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
    return rk_io_end(call, reads ? RK_IO_READ : RK_IO_WRITE, result);
}

// clang-format off
RK_IO_WRAP(int, eventfd_read, (int fd, eventfd_t *value), (fd, value),
           rk_io_begin(SYS_read, fd), end_event(&call, RK_IO_READ, result))
RK_IO_WRAP(int, eventfd_write, (int fd, eventfd_t value), (fd, value),
           rk_io_begin(SYS_write, fd), end_event(&call, RK_IO_WRITE, result))
RK_IO_WRAP(int, posix_fallocate, (int fd, off_t at, off_t size), (fd, at, size),
           rk_io_begin(SYS_fallocate, fd), end_allocation(&call, result))
RK_IO_WRAP(int, posix_fallocate64, (int fd, off64_t at, off64_t size), (fd, at, size),
           rk_io_begin(SYS_fallocate, fd), end_allocation(&call, result))
RK_IO_WRAP(ssize_t, vmsplice, (int fd, Parts parts, size_t count, unsigned flags), (fd, parts, count, flags),
           rk_io_begin(SYS_vmsplice, fd), end_vmsplice(&call, result))
// clang-format on
