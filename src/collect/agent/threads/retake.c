#include "collect/agent/threads/retake.h"

#include "collect/agent/threads/lock_words.h"

// A thread that is signalled takes about this long to wake, and finds a mutex free that was held for less.
#define SHORTEST_HOLD (50 * RK_MICROSECOND)

enum { STAMPS = 256, TAG_MASK = 0x3ff };

// When a condition was last signalled, or a mutex with waiters unlocked. A time's lowest bits tell its object from the
// others of that place.
static _Atomic int64_t stamps[STAMPS];

static void stamp(uint64_t object, int64_t time)
{
    uint64_t hash = rk_split_mix(object);
    atomic_store_explicit(&stamps[(hash >> 32) % STAMPS], (time & ~TAG_MASK) | (int64_t)(hash & TAG_MASK),
                          memory_order_relaxed);
}

static int64_t last_stamp(uint64_t object)
{
    uint64_t hash = rk_split_mix(object);
    int64_t time = atomic_load_explicit(&stamps[(hash >> 32) % STAMPS], memory_order_relaxed);
    return (time ^ hash) & TAG_MASK ? 0 : time;
}

void rk_note_release(const RkTimedCall *call)
{
    RkCallRole role = call->type.role;
    if (role == RK_ROLE_NOTIFY || role == RK_ROLE_BROADCAST || role == RK_ROLE_UNLOCK)
        stamp(call->arguments[0], call->start);
    else if (role == RK_ROLE_CONDITION && rk_mutex_has_waiters((const pthread_mutex_t *)call->arguments[1]))
        stamp(call->arguments[1], call->start);
}

// The last signal is no earlier than the one that ended this wait, so no idle time is taken for contention.
int64_t rk_retake_start(const RkTimedCall *call)
{
    if (call->type.role != RK_ROLE_CONDITION)
        return 0;
    int64_t signalled = last_stamp(call->arguments[0]), unlocked = last_stamp(call->arguments[1]);
    return signalled > call->start && unlocked - signalled >= SHORTEST_HOLD ? signalled : 0;
}
