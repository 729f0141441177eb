// The records by which a thread says what it is working on.
#pragma once

#include "collect/shared/protocol.h"

// Longer names of regions and snapshots are cut.
enum { RK_LONGEST_NAME = 1023 };

typedef enum {
    RK_MARK_PAUSE,
    RK_MARK_RESUME,
    RK_MARK_REGION_BEGIN, // with a name and a stack
    RK_MARK_REGION_END,
    RK_MARK_SUBMIT,      // with a new ticket and a stack
    RK_MARK_ASYNC_BEGIN, // with a ticket
    RK_MARK_ASYNC_END,
    RK_MARK_FORKING,   // the thread's marks are to be kept under a new number,
    RK_MARK_FORKED,    // and the child's thread takes them over
    RK_MARK_PREEMPTED, // since the edge of a region before; with a stack, and an RkUsage for a name
} RkMark;

typedef struct {
    RkRecord header;
    uint64_t mark : 8; // RkMark
    uint64_t number : 56;
    char name[];
} RkMarkRecord;
