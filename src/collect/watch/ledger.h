// One thread's account: turns samples, looks from outside and the kernel's counters into time by state and stack.
//
// The counters give the totals exactly: time on a CPU, its system part, time queued, and, as what is left of the
// thread's life, time blocked. Samples and looks say only how each total is shared out among stacks.
#pragma once

#include "collect/watch/kin.h"

#include <glib.h>

typedef struct RkLedger RkLedger;

// A thread as /proc showed it.
typedef struct {
    int64_t time; // just before the counters were read
    int64_t cpu;
    int64_t wait;
    int64_t slices;
    const RkPlace *blocked; // NULL if it is running or queued
    RkActivity activity;
} RkLook;

typedef struct {
    int64_t period;
    void *owner;
    // Given a span of time that ended at about `time`.
    void (*charge)(void *owner, const RkPlace *place, int64_t time, int64_t nanoseconds);
    // The stack for time about which nothing is known.
    uint32_t (*unseen_stack)(void *owner);
} RkLedgerSetup;

// The account starts at `start->time`, when the thread had already used what `start` says.
RkLedger *rk_ledger_new(const RkLedgerSetup *setup, const RkUsage *start);
void rk_ledger_free(RkLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkLedger, rk_ledger_free)

void rk_ledger_set_kin(RkLedger *ledger, RkKin *kin);

// The agent has started in the thread. What it used until then goes to `stack`.
void rk_ledger_start(RkLedger *ledger, const RkUsage *usage, uint32_t stack);

void rk_ledger_sample(RkLedger *ledger, const RkUsage *usage, const RkPlace *place, RkRanIn ran_in, int64_t weight);

// The two halves of that, for samples that are taken from outside and so come without the counters.
void rk_ledger_note_usage(RkLedger *ledger, const RkUsage *usage);
void rk_ledger_add_sample(RkLedger *ledger, int64_t time, const RkPlace *place, RkRanIn ran_in, int64_t weight);

void rk_ledger_look(RkLedger *ledger, const RkLook *look);

// Whether the thread was last sampled on that CPU, and has been blocking where no look saw it.
bool rk_ledger_misses_blocks_on(const RkLedger *ledger, int cpu);

// The thread is about to end, or to end its process. What it uses from now on goes to `stack`, unless that is 0.
void rk_ledger_finish(RkLedger *ledger, const RkUsage *usage, uint32_t stack);

// The counters of a thread that has ended.
void rk_ledger_final_counters(RkLedger *ledger, int64_t cpu, int64_t wait);

// When the thread ended, if it has not blocked since it was last heard of.
int64_t rk_ledger_earliest_end(const RkLedger *ledger);

// Charges all that is known so far.
void rk_ledger_settle(RkLedger *ledger);

// Charges everything up to `time` exactly. What is not known yet is taken to be like what was last seen, and as much is
// left out of the next charges.
void rk_ledger_cut(RkLedger *ledger, int64_t time);

// Nothing before `time` is charged from now on, and no stack that was seen before.
void rk_ledger_resume(RkLedger *ledger, int64_t time);

// Charges all the rest, up to `time`. Returns what the thread had used by then.
RkUsage rk_ledger_close(RkLedger *ledger, int64_t time);

// How much time was placed by the thread's kin.
int64_t rk_ledger_borrowed(const RkLedger *ledger);
