// Tallies a batch of packets by group, in one pass that also finds the groups. Private to src/metrics.
#pragma once

#include "expr/program.h"
#include "metrics/grouping.h"
#include "metrics/keys.h"
#include "metrics/plan.h"

// What the threads of a scan share. Group N is tallied as if it were stack N + 1.
typedef struct {
    RkGroupNodes nodes;
    RkKeySet *groups;
} RkScanKeys;

// Makes the plan compute what `rk_place_groups` needs, in place of the packets' stacks.
void rk_plan_add_keys(RkPlan *plan, const RkGroupNodes *nodes);

// Finds the place in `tallies` of each of the `count` packets that `machine` last ran; 0 for one that is not kept.
// The tallies have room for `*room` stacks, and are given more as groups appear.
void rk_place_groups(const RkScanKeys *keys, const RkPlan *plan, const RkMachine *machine, size_t count,
                     GPtrArray *tallies, size_t *room, RkInteger *places);
