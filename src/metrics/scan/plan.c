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

static void add_group(RkPlan *plan, RkPackets *packets, RkAggregateGroup group, RkRef keep, bool is_by_thread)
{
    RkGraph *graph = packets->graphs[plan->type];
    const RkAggregate **members = (const RkAggregate **)plan->aggregates->pdata + group.first;
    if (members[0]->takes == RK_TAKES_THREADS)
        keep = rk_spans_tests_of_threads(packets, keep);
    if (members[0]->takes == RK_TAKES_OWN_THREADS && !(is_by_thread && rk_spans_is_of_thread(packets, keep)))
        keep = RK_FALSE;
    if (members[0]->takes == RK_TAKES_KEPT_THREADS && !rk_spans_is_of_thread(packets, keep))
        keep = RK_FALSE;
    RkRef mask = RK_FALSE, value = members[0]->value;
    for (size_t i = group.count; i-- > 0;)
        mask = rk_graph_binary(graph, RK_OP_PUSH_BIT, mask, members[i]->condition);
    group.takes_pieces = takes_pieces(packets, members[0], &value);
    RkRef outputs[] = {rk_graph_select(graph, keep, mask, RK_FALSE), value};
    g_array_append_vals(plan->outputs, outputs, G_N_ELEMENTS(outputs));
    g_array_append_val(plan->groups, group);
}

// Only several real sums, as variances need, cost more than the copy.
static RkRef choose_selector(const RkPlan *plan, RkPackets *packets, RkRef keep)
{
    size_t real_sums = 0;
    RkRef selector = keep;
    for (size_t i = 0; i < plan->groups->len; i++) {
        const RkAggregate *first = plan->aggregates->pdata[g_array_index(plan->groups, RkAggregateGroup, i).first];
        real_sums += first->kind == RK_ACCUMULATOR_REAL_SUM;
        if (first->takes == RK_TAKES_THREADS)
            selector = rk_spans_tests_of_threads(packets, keep);
    }
    return real_sums > 2 ? selector : RK_TRUE;
}

RkPlan *rk_plan_new(RkPackets *packets, RkPacketType type, const GPtrArray *aggregates, RkRef keep, bool is_by_thread)
{
    RkPlan *plan = g_new(RkPlan, 1);
    *plan = (RkPlan){type,
                     packets->graphs[type],
                     g_ptr_array_new(),
                     g_array_new(FALSE, FALSE, sizeof(RkAggregateGroup)),
                     g_array_new(FALSE, FALSE, sizeof(RkRef)),
                     RK_TRUE};
    for (size_t i = 0; i < aggregates->len; i++) {
        RkAggregate *aggregate = g_ptr_array_index(aggregates, i);
        if (aggregate->type == type)
            g_ptr_array_add(plan->aggregates, aggregate);
    }
    g_ptr_array_sort(plan->aggregates, compare_aggregates);

    RkRef common[] = {[RK_OUTPUT_STACK] = rk_packets_stack(packets, type), [RK_OUTPUT_KEEP] = keep};
    g_array_append_vals(plan->outputs, common, G_N_ELEMENTS(common));
    gpointer *sorted = plan->aggregates->pdata;
    for (size_t first = 0, end = 0; first < plan->aggregates->len; first = end) {
        while (end < plan->aggregates->len && end - first < RK_MAX_ACCUMULATORS_AT_ONCE &&
               compare_aggregates(&sorted[first], &sorted[end]) == 0)
            end++;
        add_group(plan, packets, (RkAggregateGroup){first, .count = end - first}, keep, is_by_thread);
    }
    plan->selector = choose_selector(plan, packets, keep);
    return plan;
}

void rk_plan_free(RkPlan *plan)
{
    g_ptr_array_unref(plan->aggregates);
    g_array_unref(plan->groups);
    g_array_unref(plan->outputs);
    g_free(plan);
}

void rk_plan_accumulate(const RkPlan *plan, const RkMachine *machine, const RkInteger *stacks, size_t count,
                        bool are_earlier, const GPtrArray *accumulators)
{
    for (size_t i = 0; i < plan->groups->len; i++) {
        RkAggregateGroup group = g_array_index(plan->groups, RkAggregateGroup, i);
        if ((are_earlier && !group.takes_pieces) ||
            g_array_index(plan->outputs, RkRef, RK_OUTPUT_GROUPS + 2 * i) == RK_FALSE)
            continue;
        // Where only the overall value is read, one cell takes all, and stays in the cache.
        static const RkInteger no_stacks[RK_BATCH_ROWS];
        bool is_overall = ((const RkAggregate *)plan->aggregates->pdata[group.first])->takes == RK_TAKES_THREADS;
        RkAccumulatorBatch batch = {is_overall ? no_stacks : stacks,
                                    rk_machine_output(machine, RK_OUTPUT_GROUPS + 2 * i),
                                    rk_machine_output(machine, RK_OUTPUT_GROUPS + 2 * i + 1), count};
        rk_accumulators_add((RkAccumulator **)accumulators->pdata + group.first, group.count, batch);
    }
}
