#include "metrics/scan/plan.h"

#include "metrics/packets/spans.h"

static int compare_aggregates(gconstpointer left, gconstpointer right)
{
    const RkAggregate *a = *(const RkAggregate *const *)left, *b = *(const RkAggregate *const *)right;
    if (a->takes != b->takes)
        return (int)a->takes - (int)b->takes;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : (a->value > b->value) - (a->value < b->value);
}

// Whether the aggregate takes every piece of a span. If so, `value` is what it takes of each.
static bool takes_pieces(RkPackets *packets, const RkAggregate *aggregate, RkRef *value)
{
    if (aggregate->type != RK_PACKET_CLOCK || aggregate->takes == RK_TAKES_UNCUT)
        return false;
    if (aggregate->kind == RK_ACCUMULATOR_INTEGER_SUM || aggregate->kind == RK_ACCUMULATOR_REAL_SUM)
        return rk_spans_share(packets, aggregate->value, value);
    // max(TSTAMP) is when a row ends, which is at its latest piece.
    RkRef time = rk_packets_column(packets, RK_PACKET_CLOCK, "TSTAMP");
    return aggregate->kind == RK_ACCUMULATOR_MAXIMUM &&
           aggregate->value == rk_graph_unary(packets->graphs[RK_PACKET_CLOCK], RK_OP_TO_REAL, time);
}

// Those of the packets where `keep` holds that the aggregate takes.
static RkRef taken_of(RkPackets *packets, const RkAggregate *aggregate, RkRef keep, bool is_by_thread)
{
    if (aggregate->takes == RK_TAKES_THREADS)
        return rk_spans_tests_of_threads(packets, keep);
    if (aggregate->takes == RK_TAKES_OWN_THREADS && !(is_by_thread && rk_spans_is_of_thread(packets, keep)))
        return RK_FALSE;
    if (aggregate->takes == RK_TAKES_KEPT_THREADS && !rk_spans_is_of_thread(packets, keep))
        return RK_FALSE;
    return keep;
}

// Moves `mask` up by `count` bits, and puts `bits` under it where `taken` holds.
static RkRef push_bits(RkGraph *graph, RkRef mask, size_t count, RkRef taken, RkRef bits)
{
    if (count == 1)
        return rk_graph_binary(graph, RK_OP_PUSH_BIT, mask, rk_graph_binary(graph, RK_OP_AND, taken, bits));
    RkRef moved = rk_graph_binary(graph, RK_OP_SHIFT_LEFT, mask, rk_graph_integer(graph, (int64_t)count));
    return rk_graph_binary(graph, RK_OP_BIT_OR, moved, rk_graph_select(graph, taken, bits, RK_FALSE));
}

typedef struct {
    RkPlan *plan;
    RkPackets *packets;
    const RkRef *keeps;
    size_t part_count;
    bool is_by_thread;
} Planner;

static void add_group(const Planner *planner, RkAggregate *const *members, size_t count)
{
    RkPlan *plan = planner->plan;
    RkGraph *graph = planner->packets->graphs[plan->type];
    RkRef conditions = RK_FALSE, mask = RK_FALSE, value = members[0]->value;
    for (size_t i = count; i-- > 0;)
        conditions = rk_graph_binary(graph, RK_OP_PUSH_BIT, conditions, members[i]->condition);
    for (size_t part = planner->part_count; part-- > 0;) {
        RkRef taken = taken_of(planner->packets, members[0], planner->keeps[part], planner->is_by_thread);
        mask = push_bits(graph, mask, count, taken, conditions);
        if (members[0]->takes == RK_TAKES_THREADS)
            plan->selector = rk_graph_binary(graph, RK_OP_OR, plan->selector, taken);
    }
    RkAggregateGroup group = {plan->aggregates->len, count * planner->part_count,
                              takes_pieces(planner->packets, members[0], &value)};
    for (size_t i = 0; i < group.count; i++)
        g_ptr_array_add(plan->aggregates, members[i % count]);
    g_array_append_vals(plan->outputs, ((RkRef[]){mask, value}), 2);
    g_array_append_val(plan->groups, group);
}

static const RkAggregate *first_of_group(const RkPlan *plan, size_t group)
{
    return plan->aggregates->pdata[g_array_index(plan->groups, RkAggregateGroup, group).first];
}

// Only several real sums, as variances need, cost more than the copy.
static bool is_worth_dropping(const RkPlan *plan)
{
    size_t real_sums = 0;
    for (size_t i = 0; i < plan->groups->len; i++)
        real_sums += first_of_group(plan, i)->kind == RK_ACCUMULATOR_REAL_SUM;
    return real_sums > 2;
}

RkPlan *rk_plan_new(RkPackets *packets, RkPacketType type, const GPtrArray *aggregates, const RkRef *keeps,
                    size_t part_count, bool is_by_thread)
{
    RkGraph *graph = packets->graphs[type];
    RkPlan *plan = g_new(RkPlan, 1);
    *plan = (RkPlan){type,
                     graph,
                     g_ptr_array_new(),
                     g_array_new(FALSE, FALSE, sizeof(RkAggregateGroup)),
                     g_array_new(FALSE, FALSE, sizeof(RkRef)),
                     .selector = RK_FALSE,
                     .all_parts = (1U << part_count) - 1};
    RkRef common[] = {[RK_OUTPUT_STACK] = rk_packets_stack(packets, type), [RK_OUTPUT_KEEP] = RK_FALSE};
    for (size_t part = part_count; part-- > 0;) {
        common[RK_OUTPUT_KEEP] = rk_graph_binary(graph, RK_OP_PUSH_BIT, common[RK_OUTPUT_KEEP], keeps[part]);
        plan->selector = rk_graph_binary(graph, RK_OP_OR, plan->selector, keeps[part]);
    }
    g_array_append_vals(plan->outputs, common, G_N_ELEMENTS(common));

    g_autoptr(GPtrArray) own = g_ptr_array_new();
    for (size_t i = 0; i < aggregates->len; i++)
        if (((const RkAggregate *)aggregates->pdata[i])->type == type)
            g_ptr_array_add(own, aggregates->pdata[i]);
    g_ptr_array_sort(own, compare_aggregates);
    RkAggregate *const *sorted = (RkAggregate *const *)own->pdata;
    Planner planner = {plan, packets, keeps, part_count, is_by_thread};
    for (size_t first = 0, end = 0; first < own->len; first = end) {
        while (end < own->len && (end - first + 1) * part_count <= RK_MAX_ACCUMULATORS_AT_ONCE &&
               compare_aggregates(&sorted[first], &sorted[end]) == 0)
            end++;
        add_group(&planner, sorted + first, end - first);
    }
    plan->drops_the_rest = is_worth_dropping(plan);
    return plan;
}

void rk_plan_free(RkPlan *plan)
{
    g_ptr_array_unref(plan->aggregates);
    g_array_unref(plan->groups);
    g_array_unref(plan->outputs);
    g_free(plan);
}

static bool is_zero(const RkPlan *plan, const RkBounds *bounds, RkRef node)
{
    return rk_bounds_fix(plan->graph, bounds, node) && bounds[node].low.integer == 0;
}

void rk_plan_prune_outputs(const RkPlan *plan, const RkBounds *bounds, RkRef *outputs)
{
    memcpy(outputs, plan->outputs->data, plan->outputs->len * sizeof *outputs);
    for (size_t i = 0; i < plan->groups->len; i++) {
        RkRef *mask = &outputs[RK_OUTPUT_GROUPS + 2 * i], *value = mask + 1;
        bool is_sum = first_of_group(plan, i)->kind == RK_ACCUMULATOR_INTEGER_SUM;
        if (is_zero(plan, bounds, *mask) || (is_sum && is_zero(plan, bounds, *value)))
            *mask = *value = RK_FALSE;
    }
}

void rk_plan_accumulate(const RkPlan *plan, const RkRef *outputs, const RkMachine *machine, const RkInteger *stacks,
                        size_t count, bool are_earlier, const GPtrArray *accumulators)
{
    for (size_t i = 0; i < plan->groups->len; i++) {
        RkAggregateGroup group = g_array_index(plan->groups, RkAggregateGroup, i);
        if ((are_earlier && !group.takes_pieces) || outputs[RK_OUTPUT_GROUPS + 2 * i] == RK_FALSE)
            continue;
        // Where only the overall value is read, one cell takes all, and stays in the cache.
        static const RkInteger no_stacks[RK_BATCH_ROWS];
        bool is_overall = first_of_group(plan, i)->takes == RK_TAKES_THREADS;
        RkAccumulatorBatch batch = {is_overall ? no_stacks : stacks,
                                    rk_machine_output(machine, RK_OUTPUT_GROUPS + 2 * i),
                                    rk_machine_output(machine, RK_OUTPUT_GROUPS + 2 * i + 1), count};
        rk_accumulators_add((RkAccumulator **)accumulators->pdata + group.first, group.count, batch);
    }
}
