// How the calls that receive from a socket end.
#pragma once

#include "collect/agent/io/io_call.h"

// What a peek sees will be read again, and is counted then.
static inline RkIoAction rk_io_receiving(int flags)
{
    return flags & MSG_PEEK ? RK_IO_OTHER : RK_IO_READ;
}

// With MSG_TRUNC a call returns the datagram's whole length, however little of it there was room for.
static inline long rk_io_end_receive(RkIoCall *call, int flags, size_t room, long result)
{
    rk_io_end(call, rk_io_receiving(flags), result > 0 && (size_t)result > room ? (long)room : result);
    return result;
}

// `message` may be a bad pointer, unless the call has succeeded.
static inline long rk_io_message_bytes(const struct msghdr *message, int flags, long length)
{
    if (length <= 0 || !(flags & MSG_TRUNC))
        return length;
    size_t room = 0;
    for (size_t i = 0; i < message->msg_iovlen; i++)
        room += message->msg_iov[i].iov_len;
    return (size_t)length > room ? (long)room : length;
}

static inline long rk_io_end_message(RkIoCall *call, int flags, const struct msghdr *message, long result)
{
    rk_io_end(call, rk_io_receiving(flags), rk_io_message_bytes(message, flags, result));
    return result;
}
