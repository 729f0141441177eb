// One thread's life, cut at checkpoints into stretches, and how each stretch divides among the thread's states.
//
// A checkpoint is a moment at which the thread's CPU clock is known: a sample, either end of a timed wait, or a poll
// that found it blocked. What a stretch has beyond its CPU time was off the CPU. The scheduler's counter of queued
// time is read at other moments, and each rise of it is shared among the stretches that it may have come from.
//
//   ms            0             10                        30
//   checkpoints   sample        read() starts             read() returns
//   CPU clock     0             6                         6
//   stretches     | 6 on, 4 off | 20 off the CPU          |
//
// If the second field of /proc/TID/schedstat had risen by 4 ms at 10 and by 1 ms more at 30, the first stretch has 6
// of `code_cpu` and 4 `preempted`, and the second, a wait, has 19 `blocked` and 1 `queued`.
#pragma once

#include "collect/ledger/observation.h"

#include <glib.h>

typedef struct RkTimeline RkTimeline;

// Its parts add up to its length.
typedef struct {
    int64_t start, end;
    int64_t code_cpu, call_cpu, overhead_cpu;

    // A stretch of a wait has only these besides, and they lie from `wait_start` on.
    bool is_wait;
    RkObservation observed;
    int64_t wait_start, blocked, queued;
    bool ends_blocked; // so it was queued before it blocked, and not after

    int64_t brief_waits, brief_queued;   // in wrapped calls
    int64_t other_blocked, other_queued; // in no wrapped call
    int64_t preempted, stolen;           // while it ran its own code
    int64_t stalled;                     // in the agent
} RkStretch;

// The thread had already used what `start` says.
RkTimeline *rk_timeline_new(const RkUsage *start);
void rk_timeline_free(RkTimeline *timeline);

// These may come in any order, until they are taken. A `system` or `blocks` of -1 is not known.
void rk_timeline_add_checkpoint(RkTimeline *timeline, const RkUsage *usage);
void rk_timeline_add_lagging_checkpoint(RkTimeline *timeline, const RkUsage *usage); // its counters are a little newer
void rk_timeline_add_queue_reading(RkTimeline *timeline, int64_t time, int64_t wait);

typedef enum {
    RK_WAIT_RETURNED,
    RK_WAIT_POLLED, // it goes on
    RK_WAIT_WOKEN,  // another part follows, which has the queueing
} RkWaitEnd;

// A wait that the agent timed, or a part of it. `observed` yields to that of an earlier poll in the wait.
void rk_timeline_add_wait(RkTimeline *timeline, const RkUsage *start, const RkUsage *end, const RkObservation *observed,
                          RkWaitEnd how);

// A poll found the thread blocked in no wrapped call. With a `observed`, it has not moved since the poll before.
void rk_timeline_add_block(RkTimeline *timeline, const RkUsage *usage, const RkObservation *observed);

// Adds a last checkpoint in place of any later ones. A thread that was last seen blocked has stayed so.
void rk_timeline_end(RkTimeline *timeline, const RkUsage *usage);

// Appends the stretches that nothing from after `horizon` can change, or with `all`, those that end by then.
void rk_timeline_take(RkTimeline *timeline, int64_t horizon, bool all, GArray *stretches);

// The time at which the stretches taken so far end, and what the thread had used in them.
const RkUsage *rk_timeline_taken(const RkTimeline *timeline);

// What the thread had used at its last checkpoint up to `time`, or else `rk_timeline_taken`.
const RkUsage *rk_timeline_usage_by(const RkTimeline *timeline, int64_t time);

// When the counters would reach these values, if the thread did not block after its last checkpoint.
int64_t rk_timeline_extrapolate(const RkTimeline *timeline, int64_t cpu, int64_t wait);
