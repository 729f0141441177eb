// Receives datagrams that are longer than the room for them.
#include "io/programs/counted.h"

#include <sys/socket.h>
#include <sys/syscall.h>

enum { LENGTH = 999, ROOM = 10, FORMS = 6 };

static char data[LENGTH];
static int pair[2];

FRAME static void receive(void)
{
    struct iovec parts[] = {{data, 3}, {data, ROOM - 3}};
    struct mmsghdr message = {.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}};
    require(recv(pair[1], NULL, 0, MSG_TRUNC | MSG_PEEK) == LENGTH);
    require(recv(pair[1], data, ROOM, MSG_TRUNC) == LENGTH);
    require(recvfrom(pair[1], data, ROOM, MSG_TRUNC, NULL, NULL) == LENGTH);
    require(recvmsg(pair[1], &message.msg_hdr, MSG_TRUNC) == LENGTH);
    require(recvmmsg(pair[1], &message, 1, MSG_TRUNC, NULL) == 1 && message.msg_len == LENGTH);
    require(syscall(SYS_recvfrom, pair[1], data, ROOM, MSG_TRUNC, NULL, NULL) == LENGTH);
    require(syscall(SYS_recvmsg, pair[1], &message.msg_hdr, MSG_TRUNC) == LENGTH);
}

int main(void)
{
    require(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0);
    for (int i = 0; i < FORMS; i++)
        require(send(pair[0], data, LENGTH, 0) == LENGTH);
    receive();
    expect_count("receive", "i.ioreadbytes", (long)FORMS * ROOM);
    return 0;
}
