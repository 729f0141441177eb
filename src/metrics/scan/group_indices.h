// Accumulates a batch of packets by group, in one pass that also finds the groups. Private to src/metrics.
#pragma once

#include "expr/program.h"
#include "metrics/packets/grouping.h"
#include "metrics/scan/plan.h"
#include "metrics/stacks/keys.h"

// What the threads of a scan share. Group N is accumulated as if it were stack N + 1.
typedef struct {
    RkGroupNodes nodes;
    RkKeySet *groups;
} RkScanKeys;

// Makes the plan compute what `rk_index_groups` needs, instead of the packets' stacks.
void rk_plan_add_keys(RkPlan *plan, const RkGroupNodes *nodes);

// Finds the index in `accumulators` of each of the `count` packets that `machine` last ran; 0 for one that is not kept.
// The accumulators have room for `*room` stacks, and are given more as groups appear.
void rk_index_groups(const RkScanKeys *keys, const RkPlan *plan, const RkMachine *machine, size_t count,
                     GPtrArray *accumulators, size_t *room, RkInteger *indices);

// Whether the scan has already met every group that packets within `bounds` could be in.
bool rk_groups_are_found(const RkScanKeys *keys, const RkPlan *plan, const RkBounds *bounds);
