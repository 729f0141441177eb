// What one pass over the packets of a type computes. Private to src/metrics.
#pragma once

#include "expr/program.h"
#include "metrics/packets/packets.h"
#include "metrics/scan/accumulator.h"

// Which clock packets an aggregate takes, of those that meet its condition.
typedef enum {
    RK_TAKES_KEPT,         // those that pass the filter; a sum of time takes each piece of a span where that lies
    RK_TAKES_UNCUT,        // those that pass it at their end, whole
    RK_TAKES_THREADS,      // those that pass its tests of threads and times; only the overall value has a meaning
    RK_TAKES_OWN_THREADS,  // as RK_TAKES_KEPT if each row holds whole threads, and otherwise none
    RK_TAKES_KEPT_THREADS, // as RK_TAKES_KEPT if the filter tests only threads and times, and otherwise none
} RkTakes;

// Something to accumulate. Its nodes are in the graph of its packet type.
typedef struct {
    RkPacketType type;
    RkAccumulatorKind kind;
    RkRef value;
    RkRef condition;
    double percent; // of a histogram
    RkTakes takes;
} RkAggregate;

// A scan can serve several filters at once, and what each of them keeps is a part. A set of parts has a bit for each.
typedef uint8_t RkPartSet;
enum { RK_MAX_PARTS = 8 };

// Neighbouring aggregates of one kind and one value, which are accumulated together.
typedef struct {
    size_t first;
    size_t count;
    bool takes_pieces; // every piece of a span, and not just the last
} RkAggregateGroup;

// The outputs are the stack and the RkPartSet that keeps the packet, then each group's mask and value.
enum { RK_OUTPUT_STACK, RK_OUTPUT_KEEP, RK_OUTPUT_GROUPS };

typedef struct {
    RkPacketType type;
    const RkGraph *graph;
    GPtrArray *aggregates; // a group has all of its own for the first part, then again for the next
    GArray *groups;
    GArray *outputs;     // of RkRef
    RkRef selector;      // packets for which this is false add to nothing
    bool drops_the_rest; // leaving those out first is worth a copy of the others
    RkPartSet all_parts;
} RkPlan;

// Plans those of `aggregates` that are of `type`, for the packets where each of `keeps` holds. Borrows them and
// `packets`. `is_by_thread` says that the rows are groups whose keys depend on nothing but the thread and the time.
RkPlan *rk_plan_new(RkPackets *packets, RkPacketType type, const GPtrArray *aggregates, const RkRef *keeps,
                    size_t part_count, bool is_by_thread);
void rk_plan_free(RkPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkPlan, rk_plan_free)

// Copies the plan's outputs, with RK_FALSE for the mask and value of a group to which nothing within `bounds` adds.
void rk_plan_prune_outputs(const RkPlan *plan, const RkBounds *bounds, RkRef *outputs);

// Adds the `count` packets that `machine` last ran, for those `outputs`, to `accumulators`, one for each of the plan's
// aggregates. `are_earlier` says that they are earlier pieces of spans (experiment/pieces.h).
void rk_plan_accumulate(const RkPlan *plan, const RkRef *outputs, const RkMachine *machine, const RkInteger *stacks,
                        size_t count, bool are_earlier, const GPtrArray *accumulators);
