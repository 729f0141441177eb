// Gives both ends of a pipe or a local socket the same key, in whichever processes they are.
#include "collect/agent/io/descriptors.h"
#include "collect/agent/wakeups/wakeups.h"
#include "collect/shared/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
} Address;

static uint16_t port_of(const Address *address)
{
    return address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port;
}

static bool is_internet(const Address *address)
{
    return address->any.sa_family == AF_INET || address->any.sa_family == AF_INET6;
}

// An IPv6 socket has an IPv4 peer's address in its last word.
static uint64_t host_of(const Address *address)
{
    const uint32_t *words = address->v6.sin6_addr.s6_addr32;
    return address->any.sa_family == AF_INET ? address->v4.sin_addr.s_addr
                                             : (uint64_t)(words[0] ^ words[1]) << 32 | words[3];
}

static bool is_loopback(const Address *address)
{
    uint64_t host = host_of(address);
    return host == 0 || host == __builtin_bswap32(1) || (host >> 32 == 0 && (uint8_t)host == IN_LOOPBACKNET);
}

// The two sides may spell a path from different folders, so its last part stands for it.
static uint64_t path_key(RkWakeType type, const Address *address, size_t size)
{
    uint64_t key = 0;
    const char *path = address->local.sun_path;
    for (size_t i = 0; i + offsetof(struct sockaddr_un, sun_path) < size && (path[i] || !path[0]); i++)
        key = path[i] == '/' ? 0 : rk_wakeup_key(type, key, (uint8_t)path[i]);
    return key;
}

uint64_t rk_address_key(RkWakeType type, const void *given, size_t size)
{
    Address address = {0};
    size = size < sizeof address ? size : sizeof address;
    for (size_t end = sizeof(uint64_t); end < size + sizeof end; end += sizeof address - sizeof end)
        if (!rk_can_read(((uintptr_t)given + (end < size ? end : size) - 1) & -sizeof end))
            return 0;
    for (size_t i = 0; i < size; i++)
        ((char *)&address)[i] = ((const volatile char *)given)[i];
    return address.any.sa_family == AF_UNIX ? path_key(type, &address, size)
           : is_internet(&address)          ? rk_wakeup_key(type, port_of(&address), 0)
                                            : 0;
}

uint64_t rk_listener_key(int fd)
{
    Address own = {0};
    socklen_t size = sizeof own;
    return RK_SYSCALL(getsockname, fd, &own, &size) == 0 ? rk_address_key(RK_WAKE_CONNECT, &own, size) : 0;
}

// One that has no address yet is not known, and is asked about again.
static RkChannelKeys describe_socket(int fd, uint64_t identity)
{
    Address own = {0}, peer = {0};
    socklen_t own_size = sizeof own, peer_size = sizeof peer;
    int kind = rk_socket_option(fd, SO_TYPE);
    RK_SYSCALL(getsockname, fd, &own, &own_size);
    bool has_peer = RK_SYSCALL(getpeername, fd, &peer, &peer_size) == 0, is_unix = own.any.sa_family == AF_UNIX;
    RkChannelKeys keys = {.type = RK_WAKE_SOCKET, .has_messages = kind != SOCK_STREAM, .is_known = true};
    if (!has_peer && rk_socket_option(fd, SO_ACCEPTCONN))
        return (RkChannelKeys){rk_address_key(RK_WAKE_CONNECT, &own, own_size), .type = RK_WAKE_CONNECT,
                               .is_known = true};
    if (!is_unix && !is_internet(&own))
        return (RkChannelKeys){.is_known = true};
    if (kind == SOCK_DGRAM && (!is_unix || !has_peer || peer_size > sizeof peer.any.sa_family)) {
        keys.in = rk_address_key(RK_WAKE_SOCKET, &own, own_size);
        keys.out = has_peer && (is_unix || is_loopback(&peer)) ? rk_address_key(RK_WAKE_SOCKET, &peer, peer_size) : 0;
        keys.is_known = is_unix || port_of(&own);
    } else if (is_unix) {
        keys.in = keys.out = rk_wakeup_key(RK_WAKE_SOCKET, identity, 0);
        keys.in_scope = RK_KEY_PEER;
    } else if (has_peer && (is_loopback(&peer) || host_of(&peer) == host_of(&own))) {
        keys.in = rk_wakeup_key(RK_WAKE_SOCKET, port_of(&peer), port_of(&own));
        keys.out = rk_wakeup_key(RK_WAKE_SOCKET, port_of(&own), port_of(&peer));
    } else {
        return (RkChannelKeys){.is_known = has_peer};
    }
    return keys;
}

// An eventfd has no inode of its own. Its opening stands for it, through dup and fork.
static RkChannelKeys describe(int fd, uint64_t opening)
{
    RkIoStatus status;
    if (!rk_read_status(fd, &status))
        return (RkChannelKeys){0};
    if (S_ISSOCK(status.mode))
        return describe_socket(fd, status.identity);
    RkChannelKeys keys = {.is_known = true};
    char link[32] = "";
    if (S_ISFIFO(status.mode)) {
        keys.type = RK_WAKE_PIPE;
        keys.in = keys.out = rk_wakeup_key(RK_WAKE_PIPE, status.identity, 0);
    } else if (status.mode & S_IFMT && !S_ISREG(status.mode)) { // an anonymous inode has no type, or is regular
        return keys;
    } else if (rk_read_link(fd, link, sizeof link) && rk_after_prefix(link, "anon_inode:[eventfd]")) {
        keys.type = RK_WAKE_EVENTFD;
        keys.in = keys.out = rk_wakeup_key(RK_WAKE_EVENTFD, opening, 0);
        keys.has_messages = true;
    } else if (rk_after_prefix(link, "anon_inode:[signalfd]")) {
        keys.type = RK_WAKE_SIGNAL;
    } else {
        keys.is_opaque = rk_after_prefix(link, "anon_inode:[eventpoll]") || rk_after_prefix(link, "anon_inode:[pidfd]");
    }
    return keys;
}

RkChannelKeys rk_channel_keys(int fd)
{
    RkChannelKeys keys = rk_descriptor_channel(fd, describe);
    if (keys.type == RK_WAKE_SIGNAL) // it reads the signals of whichever process has it
        keys.in = rk_signal_key(rk_process->pid);
    return keys;
}

// Of those that have been announced as writing ends.
static _Atomic int highest_end;

// Has no type unless it is a pipe or a local socket, and no key for a direction in which it is not open.
static RkChannelKeys ends_of(int fd)
{
    // One system call tells a file, where `describe` would make three.
    RkIoStatus status;
    if (!rk_descriptor_has_channel(fd) &&
        !(rk_read_status(fd, &status) && (S_ISFIFO(status.mode) || S_ISSOCK(status.mode))))
        return (RkChannelKeys){0};
    RkChannelKeys keys = rk_channel_keys(fd);
    if (keys.type != RK_WAKE_PIPE && keys.type != RK_WAKE_SOCKET)
        return (RkChannelKeys){0};
    long access = keys.type == RK_WAKE_PIPE ? RK_SYSCALL(fcntl, fd, F_GETFL) & O_ACCMODE : O_RDWR;
    keys.in = access == O_WRONLY ? 0 : keys.in;
    keys.out = access == O_RDONLY ? 0 : keys.out;
    return keys;
}

// A vfork child's descriptors must not be taken for its parent's.
static void send_close(const RkChannelKeys *keys, int fd, RkClosing how)
{
    RkWakeupRecord record = {{.kind = RK_RECORD_WAKEUP},
                             RK_WAKEUP_CLOSE,
                             keys->type,
                             how == RK_CLOSES_READING ? keys->in_scope : RK_KEY_GLOBAL,
                             .key = how == RK_CLOSES_READING ? keys->in : keys->out,
                             .other = rk_in_vfork_child() ? UINT32_MAX : (uint32_t)fd,
                             .amount = how};
    if (record.key)
        rk_trace(&record.header, sizeof record, NULL, 0, RK_WITH_STACK);
}

void rk_wakeups_before_close(int fd)
{
    RkChannelKeys keys = ends_of(fd);
    send_close(&keys, fd, RK_CLOSES_WRITING);
    send_close(&keys, fd, RK_CLOSES_READING);
}

void rk_before_shutdown(int fd, int how)
{
    RkChannelKeys keys = ends_of(fd);
    if (how != SHUT_RD)
        send_close(&keys, fd, RK_SHUTS_DOWN);
    if (how != SHUT_WR)
        send_close(&keys, fd, RK_CLOSES_READING);
}

// A process that is killed cannot say what it closes, so it says beforehand what it holds.
static void announce_end(int fd)
{
    RkChannelKeys keys = rk_in_vfork_child() ? (RkChannelKeys){0} : ends_of(fd);
    if (!keys.out)
        return;
    RkWakeupRecord record = {{.kind = RK_RECORD_WAKEUP}, RK_WAKEUP_HOLD, keys.type, .key = keys.out, .other = fd};
    rk_trace(&record.header, sizeof record, NULL, 0, RK_WITHOUT_STACK);
    if (fd > highest_end)
        highest_end = fd;
}

// /proc would list them, but reading it takes a descriptor; and `poll` would take events from an epoll that is shared.
static void for_each_open(unsigned first, unsigned last, int wanted_flags, void (*visit)(int fd))
{
    enum { LONGEST_GAP = 32 };
    unsigned last_open = first > (unsigned)highest_end ? first : (unsigned)highest_end;
    for (unsigned fd = first; fd <= last && fd < last_open + LONGEST_GAP; fd++) {
        long flags = RK_SYSCALL(fcntl, fd, F_GETFD);
        last_open = flags >= 0 && fd > last_open ? fd : last_open;
        if (flags >= 0 && (flags & wanted_flags) == wanted_flags)
            visit((int)fd);
    }
}

static void announce_inherited_ends(bool is_forked __attribute__((unused)))
{
    if (rk_traces(RK_TRACE_WAKEUP))
        for_each_open(0, ~0U, 0, announce_end);
}
RK_AT_START(announce_inherited_ends);

void rk_wakeups_before_close_range(unsigned first, unsigned last)
{
    for_each_open(first, last, 0, rk_wakeups_before_close);
}

void rk_wakeups_before_closing_all(bool by_exec)
{
    for_each_open(0, ~0U, by_exec ? FD_CLOEXEC : 0, rk_wakeups_before_close);
}

void rk_wakeups_after_dup(int fd)
{
    announce_end(fd);
}

void rk_wakeups_after_pair(const int fds[2])
{
    announce_end(fds[0]);
    announce_end(fds[1]);
    RkChannelKeys first = rk_channel_keys(fds[0]);
    if (first.in_scope != RK_KEY_PEER)
        return;
    RkWakeupRecord record = {
        {.kind = RK_RECORD_WAKEUP}, RK_WAKEUP_PAIR, .key = first.out, .other = rk_channel_keys(fds[1]).out};
    rk_trace(&record.header, sizeof record, NULL, 0, RK_WITHOUT_STACK);
}

// It needs its opening before a fork, if the child is to know it by the same.
void rk_wakeups_after_eventfd(int fd)
{
    rk_channel_keys(fd);
}
