// What the agent says of wake-ups. A thread signals an object before the call that may wake another, and reports a
// wait after the call that may have waited. `collect` pairs them by the object's key.
#pragma once

#include "collect/shared/protocol.h"

typedef enum {
    RK_WAKEUP_SIGNAL,  // `amount` more waits can end
    RK_WAKEUP_READING, // a read begins, and may make room
    RK_WAKEUP_WAIT,    // and it has taken `amount`
    RK_WAKEUP_WRITTEN, // a write has ended, with `amount` less than its signal said; it may have waited for room
    RK_WAKEUP_CLOSE,   // `amount` is an RkClosing, and `other` the descriptor
    RK_WAKEUP_HOLD,    // the descriptor `other` is a writing end
    RK_WAKEUP_POLL,    // RkReadyChannel entries follow
    RK_WAKEUP_WATCH,   // epoll reports the channel that follows, of descriptor `other`, by `key`
    RK_WAKEUP_PAIR,    // `key` and `other` are the two ends of a socket pair
    RK_WAKEUP_SHELL,   // libc has waited for the thread's latest child
    RK_WAKEUP_COUNT,   // a semaphore starts at `amount`
} RkWakeupAction;

typedef enum { RK_CLOSES_READING, RK_CLOSES_WRITING, RK_SHUTS_DOWN } RkClosing;

typedef enum {
    RK_KEY_GLOBAL,
    RK_KEY_PRIVATE, // an address in one process
    RK_KEY_SHARED,  // an address that may be of shared memory
    RK_KEY_PEER,    // the key is that of this unix socket's other end
} RkKeyScope;

// A call that was off the CPU for so long has blocked, unless it was only preempted.
enum { RK_LONG_BLOCK = 200000 };

// More than any call asks for: a broadcast, or a write whose size is not known beforehand.
#define RK_WAKEUP_ALL (INT64_C(1) << 40)

typedef struct {
    RkRecord header;
    uint8_t action;
    uint8_t type;  // RkWakeType
    uint8_t scope; // RkKeyScope
    uint8_t other_scope;
    bool has_blocked; // see rk_has_blocked
    bool is_drained;  // a read has left nothing behind
    uint8_t error;
    uint8_t signal; // that has ended the call, or 0
    int32_t pid;    // of the child whose SIGCHLD has interrupted the call, or of an accepted unix socket's peer; or 0
    uint64_t key;
    // A condition's mutex, a semaphore's value, a barrier's count, a signal's number, or a unix socket's own key as it
    // connects or is accepted. Of a read, whether it waits for all that it asks for.
    uint64_t other;
    int64_t start;
    int64_t amount;
} RkWakeupRecord;

// A descriptor, by the keys under which its two directions are signalled.
typedef struct {
    uint64_t in, out;
    uint8_t type; // RkWakeType; RK_WAKE_NONE for a file, a device or another machine
    uint8_t in_scope;
    bool has_messages; // each call moves one, whatever its size
    bool is_known;
    bool is_opaque; // a recorded thread may make it ready unseen
} RkChannelKeys;

typedef struct {
    RkChannelKeys keys; // from epoll, only `in`: the key of a RK_WAKEUP_WATCH
    bool can_read, can_write, has_hung_up;
} RkReadyChannel;

enum { RK_MOST_READY_CHANNELS = 8 };

// Keys of different kinds must not meet.
static inline uint64_t rk_wakeup_key(unsigned kind, uint64_t first, uint64_t second)
{
    uint64_t mixed = (first ^ (uint64_t)kind << 56) * 0x9e3779b97f4a7c15;
    mixed = ((mixed ^ mixed >> 32) + second) * 0xbf58476d1ce4e5b9;
    return mixed ^ mixed >> 29;
}

// Signals go to a process, or with 0 to a group that any may be in.
static inline uint64_t rk_signal_key(int32_t pid)
{
    return rk_wakeup_key(RK_WAKE_SIGNAL, pid > 0 ? pid : 0, 0);
}
