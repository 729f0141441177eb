// Bounds the size of a busy server's clock data. While a run makes more packets than its budget allows, a thread's
// close, short waits are summed by stack and state, and the time between them falls together too:
//
//   timed    | poll | | read | | lock | | read | | lock | | read      | ...
//   merged   | poll | read       | lock       |           | read      | ...
//
// So every function keeps its exact time, and loses only its place within a few waits. A wait of the *grain* or more
// keeps its place, and so do two that are that far apart.
#pragma once

#include "collect/ledger/ledger.h"

// All zeros to begin with.
typedef struct {
    int64_t grain; // 0 while nothing is merged
    int64_t coarsest_grain;
    int64_t packets; // since `time`
    int64_t time;
    int64_t excess; // of earlier packets over the budget
} RkPacketBudget;

// Sets the grain by how many packets there have been. The budget follows the rate of the samples.
void rk_packet_budget_update(RkPacketBudget *budget, int64_t period, int64_t now);

// Of one thread's waits, by time. Works in place, and returns how many are left.
size_t rk_merge_waits(RkClockSpan *waits, size_t count, int64_t grain);
