// What has been signalled on each lock, semaphore, pipe and so on, until a wait takes it.
#pragma once

#include "collect/shared/wakeup_records.h"

#include <glib.h>

// A thread's act that may end a wait. Its time is 0 if there is none, or if it was not seen.
typedef struct {
    int64_t time;
    uint32_t thread;
    uint32_t stack;
    int64_t amount; // that no wait has taken yet
    uint64_t other; // as in RkWakeupRecord
    pid_t pid;
} RkWake;

typedef struct {
    RkWake last;
    RkWake closed, abandoned; // the last close of a writing end, and of a reading one
    GHashTable *closers;      // the last RkWake of each thread that closed a writing end before `closed`; or NULL
    GHashTable *holders;      // since when each writing end has been open, by pid and descriptor; or NULL
    RkWake room;              // the last read
    int64_t filled;           // `queued` as the last write began, with that write
    bool is_being_read;       // `room` is of a read that has not returned
    GArray *queue;            // of RkWake, from `first` on; or NULL
    size_t first;
    int64_t queued;        // their amounts
    uint64_t peer;         // of a unix socket: the other end's key
    RkChannelKeys watched; // what epoll reports by this key
    int watched_fd;
    bool is_ambiguous;  // epoll may report another descriptor by this key too
    pid_t latest_child; // of a thread
} RkWaitObject;

typedef struct RkWaitObjects RkWaitObjects;

RkWaitObjects *rk_wait_objects_new(void);
void rk_wait_objects_free(RkWaitObjects *objects);

// Makes it if need be. It is valid until `rk_wait_objects_forget_idle`.
RkWaitObject *rk_wait_object(RkWaitObjects *objects, uint64_t key);

// Bounds the memory: of very many objects, those that have not been used for longest go.
void rk_wait_objects_forget_idle(RkWaitObjects *objects);

// Beyond `most` the oldest goes. If `keeps_count`, its amount passes to the next.
void rk_wakes_push(RkWaitObject *object, RkWake wake, size_t most, bool keeps_count);

// The queue, oldest first; NULL past its end.
RkWake *rk_wakes_at(const RkWaitObject *object, size_t index);

// The oldest that is later than `time`, or the latest that is not; NULL if there is none.
RkWake *rk_wakes_first_after(const RkWaitObject *object, int64_t time);
RkWake *rk_wakes_last_before(const RkWaitObject *object, int64_t time);

// Takes up to `amount` from the oldest, and returns the last that it took from and that is not later than `time`.
RkWake rk_wakes_take(RkWaitObject *object, int64_t amount, int64_t time);

// Takes up to `amount` from one, which it returns as it was; or from the newest of a thread.
RkWake rk_wakes_take_from(RkWaitObject *object, RkWake *wake, int64_t amount);
void rk_wakes_take_back(RkWaitObject *object, uint32_t thread, int64_t amount);

void rk_wakes_drop_before(RkWaitObject *object, int64_t time);
