// One thread's time account. It lays spans of time, each with a state and a stack, end to end over the thread's life.
//
// A wait whose ends are known keeps its own place in time. All other time is known as sums (timeline.h), each of which
// is shared among its samples by their weights. Those spans then fill, in order, the time that the waits leave free:
//
//   ms      0        6                  26      32            42       50
//   known   | 6 CPU  | read, timed      | 6 CPU | poll, timed | 8 CPU  |     samples: parse at 30, print at 50
//   spans   | parse  | read: sleep,wait | parse |pr| poll     | print  |
//
// The two samples weigh 10 ms each and share the 20 ms of CPU time, so `parse` fills 0 to 6 and 26 to 30.
#pragma once

#include "collect/ledger/siblings.h"
#include "collect/ledger/timeline.h"

#include <glib.h>

typedef struct RkLedger RkLedger;

typedef struct {
    RkObservation observed;
    int64_t start, end;
    bool is_measured; // a wait in its own place, rather than a sample's share
    bool is_merged;   // see merging.h
} RkClockSpan;

typedef enum { RK_STACK_UNSEEN, RK_STACK_OVERHEAD } RkStandIn;

typedef struct {
    int64_t period;
    void *owner;
    void (*charge)(void *owner, const RkClockSpan *span);
    uint32_t (*stand_in)(void *owner, RkStandIn what);
    size_t (*merge)(void *owner, RkClockSpan *waits, size_t count); // as rk_merge_waits, or not at all
} RkLedgerSetup;

// A thread as /proc showed it.
typedef struct {
    RkUsage usage;                // its time is from just before the counters were read
    int64_t slices;               // how often it has had a CPU
    int64_t lag;                  // if the poll is to stand in for an agent's checkpoint, how old `usage.cpu` may be
    int64_t since;                // the poll stands for the time from here on; 0 for half way from the last
    const RkObservation *blocked; // NULL if it is running or queued
    const RkUsage *call;          // at the start of the wrapped call that it is blocked in, or NULL
} RkPoll;

// The account starts at `start->time`, when the thread had already used what `start` says.
RkLedger *rk_ledger_new(const RkLedgerSetup *setup, const RkUsage *start);
void rk_ledger_free(RkLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLedger, rk_ledger_free)

void rk_ledger_set_siblings(RkLedger *ledger, RkSiblings *siblings);

// The agent has started in the thread. What it used until then goes to `stack`.
void rk_ledger_start(RkLedger *ledger, const RkUsage *usage, uint32_t stack);

void rk_ledger_add_checkpoint(RkLedger *ledger, const RkUsage *usage);
void rk_ledger_add_sample(RkLedger *ledger, const RkThreadSample *sample);
void rk_ledger_add_wait(RkLedger *ledger, const RkUsage *start, const RkUsage *end, const RkObservation *observed,
                        RkWaitEnd how);
void rk_ledger_add_preemption(RkLedger *ledger, const RkObservation *observed); // takes that time, and no CPU time
void rk_ledger_add_poll(RkLedger *ledger, const RkPoll *poll);

// The time from `since` until `usage` less the preemptions in it, given that none came between `since` and the
// checkpoint before.
int64_t rk_ledger_unpreempted_time(const RkLedger *ledger, int64_t since, const RkUsage *usage);

// Whether the thread was last sampled on that CPU, and has been blocking where no poll saw it.
bool rk_ledger_misses_blocks_on(const RkLedger *ledger, int cpu);

// The thread is about to end, or to end its process. What it uses from now on goes to `stack`, unless that is 0.
void rk_ledger_finish(RkLedger *ledger, const RkUsage *usage, uint32_t stack);

// The counters of a thread that has ended.
void rk_ledger_final_counters(RkLedger *ledger, int64_t cpu, int64_t wait);

// When the thread ended, if it has not blocked since it was last heard of.
int64_t rk_ledger_earliest_end(const RkLedger *ledger);

// Charges what it can. All that happened before `horizon` must have been added.
void rk_ledger_settle(RkLedger *ledger, int64_t horizon);

// Charges all the rest, up to `time`. Returns what the thread had used by then.
RkUsage rk_ledger_close(RkLedger *ledger, int64_t time);

// How much time was placed by the samples of the thread's siblings.
int64_t rk_ledger_borrowed(const RkLedger *ledger);
