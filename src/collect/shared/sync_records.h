// What the agent says of locks and waits.
#pragma once

#include "collect/shared/futex_wait.h"
#include "collect/shared/protocol.h"

static inline bool rk_sync_is_lock(RkSyncType type)
{
    return type <= RK_SYNC_WRITE_LOCK;
}

typedef enum {
    RK_SYNC_BEGIN,     // the thread is about to block
    RK_SYNC_END,       // of the wait that began at `start`
    RK_SYNC_PASS,      // a call that did not block; only under `-s all` or `-r deadlock`
    RK_SYNC_RELEASE,   // under `-r deadlock` every one, and otherwise those that find waiters
    RK_SYNC_DESTROY,   // only under `-r deadlock`
    RK_SYNC_CONTAINER, // an RkSyncContainerRecord
} RkSyncAction;

typedef enum {
    RK_SYNC_PAUSED = 1 << 0,
    RK_SYNC_GIVES_UP = 1 << 1,    // a try or a timed call, which cannot hang
    RK_SYNC_ACQUIRED = 1 << 2,    // the thread now holds the lock
    RK_SYNC_NEW_LOCK = 1 << 3,    // whatever was at this address before was another lock
    RK_SYNC_NO_WAIT = 1 << 4,     // the call turned out not to block: it was refused, or came last to a barrier
    RK_SYNC_FOR_ANYONE = 1 << 5,  // the release works even if another thread is the holder
    RK_SYNC_HAS_WAITERS = 1 << 6, // of a release
    RK_SYNC_ORPHANED = 1 << 7,    // of a BEGIN: the mutex's holder has ended, or was left behind by a fork
    RK_SYNC_FUTEX = 1 << 8,       // the program uses a futex itself; a BEGIN is then an RkSyncFutexRecord
} RkSyncFlags;

typedef struct {
    RkRecord header;
    uint8_t action;
    uint8_t type;
    uint16_t flags;
    uint64_t object;    // its address; for a join, the pthread_t
    uint64_t container; // where the load object that contains it starts, or 0
    union {
        int64_t start; // of an END; of a PASS that counts as a call, or else 0
        uint64_t self; // of a BEGIN: the thread's pthread_t
    };
} RkSyncRecord;

typedef struct {
    RkSyncRecord sync;
    RkFutexWait wait;
} RkSyncFutexRecord;

// A RELEASE that finds waiters, with the innermost calls that led to taking the lock.
enum { RK_HOLD_CALLS = 3 };
typedef struct {
    RkSyncRecord sync;
    struct {
        uint64_t return_address;
        uint64_t container; // 0 if the call is not known
    } calls[RK_HOLD_CALLS];
} RkSyncHandoverRecord;

// Says which file is loaded at `sync.container`, before any other record names that.
typedef struct {
    RkSyncRecord sync;
    uint64_t bias;
    uint8_t build_id_size;
    uint8_t build_id[RK_BUILD_ID_MAX];
    char path[];
} RkSyncContainerRecord;
