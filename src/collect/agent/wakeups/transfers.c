// Wake-ups through descriptors: reads, writes, connections, and the calls that poll for them.
#include "collect/agent/io/descriptors.h"
#include "collect/agent/wakeups/wakeups.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>

// A call that returns sooner has not waited.
#define SHORTEST_WAIT (3 * RK_MICROSECOND / 2)

// A reader that takes less at a time is not announced: it seldom makes room, and two records would double its cost.
enum { LARGE_READ = 1024 };

static RK_THREAD_LOCAL int little_fd = -1; // from which the thread has last read less

// A poll that has not waited is told at most so often: in a busy loop, the reads that follow give the dependencies.
#define QUICK_POLL_INTERVAL (100 * RK_MICROSECOND)

static RK_THREAD_LOCAL int64_t last_told_poll;

static int written_fd(const RkTimedCall *call, RkCallRole role)
{
    return (int)call->arguments[role == RK_ROLE_SPLICE ? 2 : 0];
}

// The sizes in a vector cannot be read safely until the kernel has done so.
static int64_t promised(const RkTimedCall *call, RkCallRole role, const RkChannelKeys *keys)
{
    bool has_size = role == RK_ROLE_WRITE || role == RK_ROLE_SEND_TO;
    return keys->has_messages                               ? 1
           : has_size && call->arguments[2] < RK_WAKEUP_ALL ? (int64_t)call->arguments[2]
                                                            : RK_WAKEUP_ALL;
}

static uint64_t addressee(const struct msghdr *message)
{
    return rk_can_read((uintptr_t)&message->msg_name) && rk_can_read((uintptr_t)&message->msg_namelen) &&
                   message->msg_name
               ? rk_address_key(RK_WAKE_SOCKET, message->msg_name, message->msg_namelen)
               : 0;
}

static uint64_t destination(const RkTimedCall *call, RkCallRole role, const RkChannelKeys *keys)
{
    if (!keys->out && keys->has_messages && (call->type.syscall == SYS_sendmsg || call->type.syscall == SYS_sendmmsg))
        return addressee((const struct msghdr *)call->arguments[1]);
    bool has_address = role == RK_ROLE_SEND_TO && keys->has_messages && call->arguments[4];
    return has_address ? rk_address_key(RK_WAKE_SOCKET, (const void *)call->arguments[4], (socklen_t)call->arguments[5])
                       : keys->out;
}

static uint64_t connection_key(const RkTimedCall *call)
{
    return rk_address_key(RK_WAKE_CONNECT, (const void *)call->arguments[1], (socklen_t)call->arguments[2]);
}

bool rk_role_writes(RkCallRole role)
{
    return role == RK_ROLE_WRITE || role == RK_ROLE_WRITE_VECTOR || role == RK_ROLE_SEND_TO || role == RK_ROLE_SPLICE;
}

static bool reads(RkCallRole role)
{
    return role == RK_ROLE_READ || role == RK_ROLE_READ_VECTOR || role == RK_ROLE_RECEIVE ||
           role == RK_ROLE_RECEIVE_MESSAGE || role == RK_ROLE_SPLICE;
}

// A writer that the read lets go on may return before the reader does.
static void before_read(int fd)
{
    RkChannelKeys keys = rk_channel_keys(fd);
    RkWakeupRecord record = {{.kind = RK_RECORD_WAKEUP}, RK_WAKEUP_READING, keys.type, keys.in_scope, .key = keys.in};
    if (keys.type == RK_WAKE_PIPE || keys.type == RK_WAKE_SOCKET)
        rk_trace(&record.header, sizeof record, NULL, 0, RK_WITH_STACK);
}

void rk_before_transfer(const RkTimedCall *call, RkCallRole role)
{
    if (reads(role) && (int)call->arguments[0] != little_fd)
        before_read((int)call->arguments[0]);
    int fd = written_fd(call, role);
    if (role == RK_ROLE_SHUTDOWN) {
        rk_before_shutdown(fd, (int)call->arguments[1]);
    } else if (role == RK_ROLE_CONNECT) {
        RkChannelKeys keys = rk_channel_keys(fd);
        uint64_t key = connection_key(call);
        if (key && (!keys.has_messages || keys.in_scope == RK_KEY_PEER))
            rk_send_signal(RK_WAKE_CONNECT, RK_KEY_GLOBAL, key, keys.in_scope == RK_KEY_PEER ? keys.out : 0, 1);
    } else if (rk_role_writes(role)) {
        RkChannelKeys keys = rk_channel_keys(fd);
        uint64_t key = keys.type ? destination(call, role, &keys) : 0;
        if (key) {
            rk_before_channel_write(promised(call, role, &keys));
            rk_send_signal(keys.type, RK_KEY_GLOBAL, key, 0, promised(call, role, &keys));
        }
    }
}

static void after_write(const RkCallOutcome *outcome, RkCallRole role)
{
    const RkTimedCall *call = outcome->call;
    if (outcome->result == (long)call->arguments[2] && !outcome->has_blocked && role == RK_ROLE_WRITE)
        return;
    RkChannelKeys keys = rk_channel_keys(written_fd(call, role));
    int64_t written = outcome->error ? 0 : keys.has_messages ? 1 : outcome->result;
    RkWakeupRecord record = {.action = RK_WAKEUP_WRITTEN,
                             keys.type,
                             .key = keys.type ? destination(call, role, &keys) : 0,
                             .amount = promised(call, role, &keys) - written};
    if (record.key && (record.amount || outcome->has_blocked))
        rk_send_outcome(&record, outcome, NULL, 0);
}

static void after_read(const RkCallOutcome *outcome, bool has_size, int flags)
{
    const RkTimedCall *call = outcome->call;
    if (outcome->error && outcome->error != EINTR && !outcome->has_blocked)
        return;
    RkChannelKeys keys = rk_channel_keys((int)call->arguments[0]);
    int64_t taken = outcome->error || flags & MSG_PEEK ? 0
                    : keys.type == RK_WAKE_EVENTFD     ? RK_WAKEUP_ALL
                    : keys.has_messages                ? 1
                                                       : outcome->result;
    RkWakeupRecord record = {.action = RK_WAKEUP_WAIT, keys.type, keys.in_scope, .key = keys.in, .amount = taken};
    record.is_drained = has_size && !keys.has_messages && !(flags & MSG_PEEK) && (uint64_t)taken < call->arguments[2];
    record.other = flags & MSG_WAITALL && keys.type == RK_WAKE_SOCKET && !keys.has_messages;
    if (keys.type && taken)
        little_fd = taken < LARGE_READ ? (int)call->arguments[0] : -1;
    if (keys.type || outcome->error == EINTR)
        rk_send_outcome(&record, outcome, NULL, 0);
}

static void after_accept(const RkCallOutcome *outcome)
{
    if (outcome->error && outcome->error != EINTR)
        return;
    int fd = outcome->error ? (int)outcome->call->arguments[0] : (int)outcome->result;
    RkWakeupRecord record = {
        .action = RK_WAKEUP_WAIT, RK_WAKE_CONNECT, .key = rk_listener_key(fd), .amount = !outcome->error};
    rk_descriptor_forget(fd);
    RkChannelKeys keys = rk_channel_keys(fd);
    struct ucred peer = {0};
    if (keys.in_scope == RK_KEY_PEER &&
        RK_SYSCALL(getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0)
        record.other = keys.out;
    record.pid = peer.pid;
    rk_send_outcome(&record, outcome, NULL, 0);
}

static void after_connect(const RkCallOutcome *outcome)
{
    if (!outcome->error || outcome->error == EINPROGRESS || outcome->error == EINTR)
        return;
    RkWakeupRecord record = {
        .action = RK_WAKEUP_WRITTEN, RK_WAKE_CONNECT, .key = connection_key(outcome->call), .amount = 1};
    rk_send_outcome(&record, outcome, NULL, 0);
}

static uint64_t watch_key(int epoll, const struct epoll_event *event)
{
    return rk_wakeup_key(RK_WAKE_NONE, rk_descriptor_find(epoll, &(int64_t){rk_trace_now()}).opening, event->data.u64);
}

static void after_watching(const RkCallOutcome *outcome)
{
    const uint64_t *arguments = outcome->call->arguments;
    if (outcome->error || (int)arguments[1] == EPOLL_CTL_DEL)
        return;
    RkReadyChannel channel = {.keys = rk_channel_keys((int)arguments[2])};
    RkWakeupRecord record = {{.kind = RK_RECORD_WAKEUP},
                             RK_WAKEUP_WATCH,
                             .key = watch_key((int)arguments[0], (const struct epoll_event *)arguments[3]),
                             .other = (uint32_t)arguments[2]};
    rk_trace(&record.header, sizeof record, &channel, sizeof channel, RK_WITHOUT_STACK);
}

static bool has_bit(uint64_t set, int fd)
{
    return set && ((const uint64_t *)set)[fd / 64] >> fd % 64 & 1;
}

// The events of poll and epoll have the same values.
static RkReadyChannel by_events(RkChannelKeys keys, unsigned events)
{
    return (RkReadyChannel){keys, events & (POLLIN | POLLHUP | POLLRDHUP), events & (POLLOUT | POLLERR),
                            events & (POLLHUP | POLLRDHUP)};
}

static size_t list_ready(const RkCallOutcome *outcome, RkCallRole role, RkReadyChannel *ready)
{
    const uint64_t *arguments = outcome->call->arguments;
    size_t count = 0, most = outcome->result < RK_MOST_READY_CHANNELS ? outcome->result : RK_MOST_READY_CHANNELS;
    const struct pollfd *polled = (const struct pollfd *)arguments[0];
    const struct epoll_event *events = (const struct epoll_event *)arguments[1];
    for (size_t i = 0; role == RK_ROLE_POLL && i < arguments[1] && count < most; i++)
        if (polled[i].revents)
            ready[count++] = by_events(rk_channel_keys(polled[i].fd), polled[i].revents);
    for (int fd = 0; role == RK_ROLE_SELECT && fd < (int)arguments[0] && count < most; fd++)
        if (has_bit(arguments[1], fd) || has_bit(arguments[2], fd))
            ready[count++] =
                (RkReadyChannel){rk_channel_keys(fd), has_bit(arguments[1], fd), has_bit(arguments[2], fd), false};
    for (; role == RK_ROLE_EPOLL && count < most; count++)
        ready[count] =
            by_events((RkChannelKeys){.in = watch_key((int)arguments[0], &events[count])}, events[count].events);
    return count;
}

__attribute__((noinline)) static void after_poll(const RkCallOutcome *outcome, RkCallRole role)
{
    RkReadyChannel ready[RK_MOST_READY_CHANNELS];
    RkCallOutcome told = *outcome;
    last_told_poll = outcome->call->end;
    size_t count = outcome->error ? 0 : list_ready(outcome, role, ready);
    told.error = outcome->result == 0 ? ETIMEDOUT : outcome->error;
    rk_send_outcome(&(RkWakeupRecord){.action = RK_WAKEUP_POLL, .other = role == RK_ROLE_EPOLL}, &told, ready,
                    count * sizeof *ready);
}

void rk_after_transfer(const RkCallOutcome *outcome, RkCallRole role)
{
    const RkTimedCall *call = outcome->call;
    if (rk_role_writes(role))
        after_write(outcome, role);
    switch (role) {
    case RK_ROLE_READ:
    case RK_ROLE_RECEIVE:
        after_read(outcome, true, role == RK_ROLE_RECEIVE ? (int)call->arguments[3] : 0);
        break;
    case RK_ROLE_READ_VECTOR:
    case RK_ROLE_RECEIVE_MESSAGE:
    case RK_ROLE_SPLICE:
        after_read(outcome, false, role == RK_ROLE_RECEIVE_MESSAGE ? (int)call->arguments[2] : 0);
        break;
    case RK_ROLE_ACCEPT:
        after_accept(outcome);
        break;
    case RK_ROLE_CONNECT:
        after_connect(outcome);
        break;
    case RK_ROLE_WATCH:
        after_watching(outcome);
        break;
    case RK_ROLE_POLL:
    case RK_ROLE_SELECT:
    case RK_ROLE_EPOLL:
        if (outcome->result
                ? call->end - call->entered >= SHORTEST_WAIT || call->end - last_told_poll >= QUICK_POLL_INTERVAL
                : outcome->has_blocked)
            after_poll(outcome, role);
        break;
    default:
        break;
    }
}
