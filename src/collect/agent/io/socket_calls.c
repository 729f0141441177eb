// The calls that only sockets have.
#include "collect/agent/io/received.h"

#include <errno.h>

#define RECEIVES(syscall, ...) \
    RK_IO_WRAP(ssize_t, __VA_ARGS__, rk_io_begin(SYS_##syscall, fd), rk_io_end_receive(&call, flags, size, result))
#define SENDS(syscall, ...) RK_IO_WRAP_USE(RK_IO_WRITE, syscall, ssize_t, __VA_ARGS__)
#define ACCEPTS(function, ...)                                              \
    RK_IO_WRAP(int, function, __VA_ARGS__, rk_io_begin(SYS_##function, fd), \
               rk_io_end_open(&call, RK_SERVING, NULL, result))

static int end_messages(RkIoCall *call, RkIoAction action, int flags, const struct mmsghdr *messages, int result)
{
    long bytes = result < 0 ? -1 : 0;
    for (int i = 0; call->start && i < result; i++)
        bytes += rk_io_message_bytes(&messages[i].msg_hdr, flags, messages[i].msg_len);
    rk_io_end(call, action, bytes);
    return result;
}

// Whether the kernel has read the address, and tried to reach it.
static bool has_tried(int result)
{
    return result == 0 || errno == EINPROGRESS || errno == EINTR || errno == ECONNREFUSED || errno == ENOENT ||
           errno == ETIMEDOUT || errno == ENETUNREACH || errno == EHOSTUNREACH;
}

// `peer` is NULL if it is the socket's own address that has changed.
static int end_naming(RkIoCall *call, bool has_changed, const struct sockaddr *peer, socklen_t size, int result)
{
    if (has_changed && rk_io_stop(call)) {
        int64_t time = call->end - 1;
        call->file = rk_descriptor_rename(call->fd, peer ? rk_describe_peer(call->fd, peer, size, time) : 0, time);
    } else if (has_changed) {
        rk_descriptor_forget(call->fd);
    }
    return (int)rk_io_end(call, RK_IO_OTHER, result);
}

// glibc declares addresses as unions of all their kinds.
typedef __SOCKADDR_ARG Address;
typedef __CONST_SOCKADDR_ARG GivenAddress;

// clang-format off
RECEIVES(recvfrom, recv, (int fd, void *data, size_t size, int flags), (fd, data, size, flags))
RECEIVES(recvfrom, __recv_chk, (int fd, void *data, size_t size, size_t room, int flags), (fd, data, size, room, flags))
RECEIVES(recvfrom, recvfrom, (int fd, void *data, size_t size, int flags, Address from, socklen_t *from_size),
         (fd, data, size, flags, from, from_size))
RECEIVES(recvfrom, __recvfrom_chk,
         (int fd, void *data, size_t size, size_t room, int flags, Address from, socklen_t *from_size),
         (fd, data, size, room, flags, from, from_size))
RK_IO_WRAP(ssize_t, recvmsg, (int fd, struct msghdr *message, int flags), (fd, message, flags),
           rk_io_begin(SYS_recvmsg, fd), rk_io_end_message(&call, flags, message, result))
RK_IO_WRAP(int, recvmmsg, (int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout),
           (fd, messages, count, flags, timeout),
           rk_io_begin(SYS_recvmmsg, fd), end_messages(&call, rk_io_receiving(flags), flags, messages, result))

SENDS(sendto, send, (int fd, const void *data, size_t size, int flags), (fd, data, size, flags))
SENDS(sendto, sendto, (int fd, const void *data, size_t size, int flags, GivenAddress to, socklen_t to_size),
      (fd, data, size, flags, to, to_size))
SENDS(sendmsg, sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags))
RK_IO_WRAP(int, sendmmsg, (int fd, struct mmsghdr *messages, unsigned count, int flags), (fd, messages, count, flags),
           rk_io_begin(SYS_sendmmsg, fd), end_messages(&call, RK_IO_WRITE, 0, messages, result))

RK_IO_WRAP(int, socket, (int family, int type, int protocol), (family, type, protocol),
           rk_io_begin(SYS_socket, -1), rk_io_end_open(&call, RK_SEEN_OPENED, NULL, result))
RK_IO_WRAP(int, socketpair, (int family, int type, int protocol, int fds[2]), (family, type, protocol, fds),
           rk_io_begin(SYS_socketpair, -1), rk_io_end_pair(&call, fds, result))
ACCEPTS(accept, (int fd, Address peer, socklen_t *size), (fd, peer, size))
ACCEPTS(accept4, (int fd, Address peer, socklen_t *size, int flags), (fd, peer, size, flags))

RK_IO_WRAP(int, connect, (int fd, GivenAddress peer, socklen_t size), (fd, peer, size),
           rk_io_begin(SYS_connect, fd), end_naming(&call, has_tried(result), peer.__sockaddr__, size, result))
RK_IO_WRAP(int, bind, (int fd, GivenAddress own, socklen_t size), (fd, own, size),
           rk_io_begin(SYS_bind, fd), end_naming(&call, result == 0, NULL, 0, result))
RK_IO_WRAP_USE(RK_IO_OTHER, shutdown, int, shutdown, (int fd, int how), (fd, how))
// clang-format on
