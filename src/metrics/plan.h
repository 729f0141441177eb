// What one pass over the packets of a type computes. Private to src/metrics.
#pragma once

#include "expr/program.h"
#include "metrics/packets.h"
#include "metrics/tally.h"

// Something to tally. Its nodes are in the graph of its packet type.
typedef struct {
    RkPacketType type;
    RkTallyKind kind;
    RkRef value;
    RkRef condition;
    double percent; // of a histogram
} RkAggregate;

// Neighbouring aggregates of one kind and one value, which are tallied together.
typedef struct {
    size_t first;
    size_t count;
} RkAggregateGroup;

// The outputs are these two, then each group's mask and value.
enum { RK_OUTPUT_STACK, RK_OUTPUT_KEEP, RK_OUTPUT_GROUPS };

typedef struct {
    RkPacketType type;
    const RkGraph *graph;
    GPtrArray *aggregates;
    GArray *groups;
    GArray *outputs; // of RkRef
} RkPlan;

// Plans those of `aggregates` that are of `type`, for the packets where `keep` holds. Borrows them and `packets`.
RkPlan *rk_plan_new(RkPackets *packets, RkPacketType type, const GPtrArray *aggregates, RkRef keep);
void rk_plan_free(RkPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPlan, rk_plan_free)

// Adds the `count` packets that `machine` last ran to `tallies`, one for each of the plan's aggregates.
void rk_plan_tally(const RkPlan *plan, const RkMachine *machine, const RkInteger *stacks, size_t count,
                   const GPtrArray *tallies);
