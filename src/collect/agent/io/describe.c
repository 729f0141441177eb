#include "collect/agent/io/describe.h"

#include "collect/agent/threads/traced_call.h"
#include "collect/shared/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/un.h>

// The program's stack may be tiny, so a longer path gets a page of its own.
enum { SHORT_PATH = 256 };

static uint64_t identify(uint64_t device, uint64_t inode)
{
    return device * 0x9e3779b97f4a7c15 + inode;
}

// fstat would make a network file system flush the file and ask its server, so it serves only where statx is refused.
bool rk_read_status(int fd, RkIoStatus *status)
{
    struct statx quick = {0};
    long result = RK_SYSCALL(statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &quick);
    if (result == 0 || result == -EBADF) {
        uint64_t device = makedev(quick.stx_dev_major, quick.stx_dev_minor);
        *status = (RkIoStatus){identify(device, quick.stx_ino), quick.stx_mode, quick.stx_nlink};
        return result == 0;
    }
    struct stat full = {0};
    result = RK_SYSCALL(fstat, fd, &full);
    *status = (RkIoStatus){identify(full.st_dev, full.st_ino), full.st_mode, full.st_nlink};
    return result == 0;
}

static uint64_t send_name(RkIoNameKind kind, int socket_type, const void *bytes, size_t size, int64_t time)
{
    uint64_t key = ((uint64_t)size << 32 | (uint64_t)socket_type << 16 | kind) * 0x9e3779b97f4a7c15;
    // NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): it does not know what the kernel fills in
    for (size_t i = 0; i < size; i++)
        key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9 + ((const uint8_t *)bytes)[i];
    // NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult)
    RkIoNameRecord record = {.io = {.header = {.kind = RK_RECORD_IO, .time = time}, .action = RK_IO_NAME},
                             .key = key ?: 1,
                             .kind = kind,
                             .socket_type = socket_type,
                             .size = size};
    rk_trace(&record.io.header, sizeof record, bytes, size, RK_WITHOUT_STACK);
    return record.key;
}

uint64_t rk_describe_text(const char *text, int64_t time)
{
    size_t size = 0;
    while (size < RK_MAX_PATH && ((const volatile char *)text)[size])
        size++;
    return send_name(RK_NAME_TEXT, 0, text, size, time);
}

int rk_socket_option(int fd, int name)
{
    int value = 0;
    RK_SYSCALL(getsockopt, fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static uint64_t send_address(int fd, RkIoNameKind kind, const void *address, size_t size, int64_t time)
{
    int type = rk_socket_option(fd, SO_TYPE);
    return send_name(kind, type, address, size < sizeof(struct sockaddr_un) ? size : sizeof(struct sockaddr_un), time);
}

uint64_t rk_describe_peer(int fd, const struct sockaddr *address, socklen_t size, int64_t time)
{
    return send_address(fd, RK_NAME_PEER_ADDRESS, address, size, time);
}

static uint64_t describe_socket(int fd, RkIoOrigin origin, int64_t time)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;
    if (origin != RK_SERVING && RK_SYSCALL(getpeername, fd, &address, &size) == 0 && size > sizeof address.sun_family)
        return send_address(fd, RK_NAME_PEER_ADDRESS, &address, size, time);
    size = sizeof address;
    RK_SYSCALL(getsockname, fd, &address, &size);
    return send_address(fd, RK_NAME_LOCAL_ADDRESS, &address, size, time);
}

static const char *standard_name(int fd, RkIoOrigin origin)
{
    static const char *const names[] = {"<stdin>", "<stdout>", "<stderr>"};
    return origin == RK_FOUND_OPEN && fd <= 2 ? names[fd] : NULL;
}

bool rk_read_link(int fd, char *path, size_t room)
{
    char link[sizeof "/proc/thread-self/fd/2147483647"] = "/proc/thread-self/fd/";
    char *digit = link + strlen(link);
    for (int rest = fd; rest >= 10; rest /= 10)
        digit++;
    do
        *digit-- = (char)('0' + fd % 10);
    while (fd /= 10);
    long size = RK_SYSCALL(readlinkat, AT_FDCWD, link, path, room);
    if (size <= 0 || (size_t)size >= room)
        return false;
    path[size] = '\0';
    return true;
}

static uint64_t describe_link(char *path, const RkIoStatus *status, const char *standard, int64_t time)
{
    static const char deleted[] = " (deleted)";
    size_t size = strlen(path), suffix = sizeof deleted - 1;
    if (status->links == 0 && size > suffix && rk_after_prefix(path + size - suffix, deleted))
        path[size - suffix] = '\0';
    if (standard &&
        (rk_after_prefix(path, "pipe:") || rk_after_prefix(path, "/dev/pts/") || rk_after_prefix(path, "/dev/tty")))
        return rk_describe_text(standard, time);
    return rk_describe_text(rk_after_prefix(path, "pipe:") ? "<pipe>" : path, time);
}

uint64_t rk_describe_descriptor(int fd, const RkIoStatus *status, RkIoOrigin origin, const char *path, int64_t time)
{
    const char *standard = standard_name(fd, origin);
    if (S_ISSOCK(status->mode))
        return standard ? rk_describe_text(standard, time) : describe_socket(fd, origin, time);
    char short_path[SHORT_PATH] = "";
    if (rk_read_link(fd, short_path, sizeof short_path))
        return describe_link(short_path, status, standard, time);

    uint64_t key = 0;
    char *page = rk_map_private(RK_MAX_PATH);
    if (page) {
        if (rk_read_link(fd, page, RK_MAX_PATH))
            key = describe_link(page, status, standard, time);
        RK_SYSCALL(munmap, page, RK_MAX_PATH);
    }
    return key ?: rk_describe_text(path ?: standard ?: S_ISFIFO(status->mode) ? "<pipe>" : "<unknown>", time);
}
