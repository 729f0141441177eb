#include "metrics/plan.h"

static int compare_aggregates(gconstpointer left, gconstpointer right)
{
    const RkAggregate *a = *(const RkAggregate *const *)left, *b = *(const RkAggregate *const *)right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : (a->value > b->value) - (a->value < b->value);
}

static void add_group(RkPlan *plan, RkGraph *graph, RkAggregateGroup group, RkRef keep)
{
    const RkAggregate **members = (const RkAggregate **)plan->aggregates->pdata + group.first;
    RkRef mask = RK_FALSE;
    for (size_t i = group.count; i-- > 0;)
        mask = rk_graph_binary(graph, RK_OP_PUSH_BIT, mask, members[i]->condition);
    RkRef outputs[] = {rk_graph_select(graph, keep, mask, RK_FALSE), members[0]->value};
    g_array_append_vals(plan->outputs, outputs, G_N_ELEMENTS(outputs));
    g_array_append_val(plan->groups, group);
}

RkPlan *rk_plan_new(RkPackets *packets, RkPacketType type, const GPtrArray *aggregates, RkRef keep)
{
    RkPlan *plan = g_new(RkPlan, 1);
    *plan = (RkPlan){type, packets->graphs[type], g_ptr_array_new(),
                     g_array_new(FALSE, FALSE, sizeof(RkAggregateGroup)), g_array_new(FALSE, FALSE, sizeof(RkRef))};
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
        while (end < plan->aggregates->len && end - first < RK_MAX_TALLIES_AT_ONCE &&
               compare_aggregates(&sorted[first], &sorted[end]) == 0)
            end++;
        add_group(plan, packets->graphs[type], (RkAggregateGroup){first, end - first}, keep);
    }
    return plan;
}

void rk_plan_free(RkPlan *plan)
{
    g_ptr_array_unref(plan->aggregates);
    g_array_unref(plan->groups);
    g_array_unref(plan->outputs);
    g_free(plan);
}

void rk_plan_tally(const RkPlan *plan, const RkMachine *machine, const RkInteger *stacks, size_t count,
                   const GPtrArray *tallies)
{
    for (size_t i = 0; i < plan->groups->len; i++) {
        RkAggregateGroup group = g_array_index(plan->groups, RkAggregateGroup, i);
        RkTallyBatch batch = {stacks, rk_machine_output(machine, RK_OUTPUT_GROUPS + 2 * i),
                              rk_machine_output(machine, RK_OUTPUT_GROUPS + 2 * i + 1), count};
        rk_tallies_add((RkTally **)tallies->pdata + group.first, group.count, batch);
    }
}
