// Every form of call on a descriptor.
#include "io/programs/counted.h"

#include <sys/eventfd.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

static char data[1000];
static volatile size_t size = 100; // unknown to the compiler, so that it picks the fortified forms
static struct iovec parts[] = {{data, 7}, {data, 30}};
static int file, ends[2];

FRAME static void writes(void)
{
    require(write(file, data, size) + pwrite(file, data, size, 200) + writev(file, parts, 2) +
                pwritev(file, parts, 2, 300) + pwritev2(file, parts, 2, 400, 0) + syscall(SYS_write, file, data, 5) ==
            316);
}

FRAME static void reads(void)
{
    require(read(file, data, size) + pread(file, data, size, 0) + readv(file, parts, 2) + preadv(file, parts, 2, 0) +
                preadv2(file, parts, 2, 0, 0) + pread(file, data, size, 9999) ==
            311);
}

FRAME static void copies(void)
{
    int copy = creat("copy", 0600);
    off_t at = 0;
    require(sendfile(copy, file, &at, 50) == 50 && copy_file_range(file, &at, copy, NULL, 60, 0) == 60);
    require(syscall(SYS_copy_file_range, file, &at, copy, NULL, 70L, 0L) == 70);
    close(copy);
}

FRAME static void events(void)
{
    eventfd_t value;
    int fd = eventfd(0, 0);
    require(eventfd_write(fd, 3) == 0 && eventfd_read(fd, &value) == 0 && value == 3);
    close(fd);
}

FRAME static void splices(void)
{
    int fds[2];
    off64_t at = 0;
    require(pipe(fds) == 0 && splice(file, &at, fds[1], NULL, 40, 0) == 40);
    require(vmsplice(fds[1], parts, 1, 0) == 7 && vmsplice(fds[0], parts + 1, 1, 0) == 30);
}

FRAME static void sends(void)
{
    struct mmsghdr two[2] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}},
                             {.msg_hdr = {.msg_iov = parts, .msg_iovlen = 1}}};
    require(send(ends[0], data, 1, 0) + sendto(ends[0], data, 2, 0, NULL, 0) + sendmsg(ends[0], &two->msg_hdr, 0) ==
            40);
    require(sendmmsg(ends[0], two, 2, 0) == 2);
}

FRAME static void receives(void)
{
    struct mmsghdr two[2] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}},
                             {.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}}};
    require(recv(ends[1], data, size, MSG_PEEK) == 1 && recv(ends[1], data, size, 0) == 1);
    require(syscall(SYS_recvfrom, ends[1], data, size, MSG_PEEK, NULL, NULL) == 2);
    require(recvfrom(ends[1], data, size, 0, NULL, NULL) == 2 && recvmsg(ends[1], &two->msg_hdr, 0) == 37);
    require(recvmmsg(ends[1], two, 1, 0, NULL) == 1 && syscall(SYS_recvmsg, ends[1], &two->msg_hdr, 0) == 7);
}

FRAME static void others(void)
{
    require(fsync(file) == 0 && fdatasync(file) == 0 && lseek(file, 0, SEEK_SET) == 0 && close(dup(file)) == 0);
    require(posix_fallocate(file, 0, 1) == 0);
}

FRAME static void failures(void)
{
    const char *volatile nowhere = (const char *)8;
    require(open("missing", O_RDONLY) < 0 && open(nowhere, O_RDONLY) < 0 && open(nowhere, O_TMPFILE, 0) < 0);
    require(read(-1, data, size) < 0 && write(999, data, 1) < 0 && close(999) < 0 && lseek(ends[0], 0, SEEK_SET) < 0);
    require(sendfile(file, 999, NULL, 1) < 0 && posix_fallocate(file, -1, 1) > 0);
}

FRAME static void waits(void)
{
    struct timeval patience = {.tv_usec = 300000};
    setsockopt(ends[1], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    require(read(ends[1], data, size) < 0);
}

int main(void)
{
    file = open("file", O_RDWR | O_CREAT | O_TRUNC, 0600);
    require(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    AS_THE_KERNEL_COUNTS(writes);
    expect_count("writes", "e.iowritecnt", 6);
    AS_THE_KERNEL_COUNTS(reads);
    expect_count("reads", "i.ioreadcnt", 6);
    AS_THE_KERNEL_COUNTS(copies);
    AS_THE_KERNEL_COUNTS(events);
    splices();
    expect_count("splices", "i.ioreadbytes", 70);
    expect_count("splices", "i.iowritebytes", 47);
    sends();
    expect_count("sends", "i.iowritebytes", 84);
    receives();
    expect_count("receives", "i.ioreadbytes", 84);
    others();
    expect_count("others", "i.ioothercnt", 6);
    failures();
    expect_count("failures", "i.ioerrorcnt", 9);
    expect_count("failures", "i.ioreadcnt", 0);
    Account waited = ACCOUNT_OF(waits());
    expect_timed("waits", "i.ioerrortime", waited.total);
    expect_timed("waits", "i.total", waited.total);
    expect_count("main", "i.ioerrorcnt", 10);
    return 0;
}
