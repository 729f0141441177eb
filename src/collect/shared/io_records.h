// What the agent says of input and output.
//
// The agent keeps the table of descriptors, because only there does it follow a fork, and a close that overtakes
// another thread's read. A call refers to its file's name by a key, which an earlier record has explained.
#pragma once

#include "collect/shared/protocol.h"

typedef enum {
    // An RkIoCallRecord.
    RK_IO_READ = RK_IOTYPE_READ,
    RK_IO_WRITE = RK_IOTYPE_WRITE,
    RK_IO_OPEN = RK_IOTYPE_OPEN,
    RK_IO_CLOSE = RK_IOTYPE_CLOSE,
    RK_IO_OTHER = RK_IOTYPE_OTHER,

    // An RkIoCallRecord too, of a call that never returned. Its system call tells what it was.
    RK_IO_UNFINISHED,

    RK_IO_NAME, // an RkIoNameRecord

    // A plain RkIoRecord.
    RK_IO_BEGIN,           // has the stack of the thread's pending call, which could not be given a stack id
    RK_IO_NO_STREAMS,      // stdio cannot be traced
    RK_IO_REPLACED_UNSEEN, // a descriptor has turned out to be another file than it was
} RkIoAction;

typedef struct {
    RkRecord header;
    uint8_t action;
    bool in_stream; // stdio made the call
    int16_t syscall;
    int16_t error;
    bool has_begun; // the stack is that of the thread's last RK_IO_BEGIN
} RkIoRecord;

// Its time is the call's end.
typedef struct {
    RkIoRecord io;
    int64_t start;
    int64_t bytes;
    uint64_t name;    // 0 for no open descriptor
    uint64_t opening; // likewise
    int32_t fd;
    int32_t old_fd; // the one that was duplicated, or -1
} RkIoCallRecord;
_Static_assert(sizeof(RkIoCallRecord) == sizeof(RkPendingCall), "a pending call is one record");

typedef enum {
    RK_NAME_TEXT,          // a path, or what the kernel calls a file that has none
    RK_NAME_LOCAL_ADDRESS, // a struct sockaddr
    RK_NAME_PEER_ADDRESS,
} RkIoNameKind;

typedef struct {
    RkIoRecord io;
    uint64_t key; // a hash of all that follows
    uint16_t kind;
    uint16_t socket_type;
    uint32_t size;
    char bytes[];
} RkIoNameRecord;

// How long the agent trusts its table before it looks at a descriptor again.
enum { RK_IO_TRUST_MILLISECONDS = 10 };
