#include "metrics/scan/group_indices.h"

void rk_plan_add_keys(RkPlan *plan, const RkGroupNodes *nodes)
{
    g_array_index(plan->outputs, RkRef, RK_OUTPUT_STACK) = RK_FALSE;
    g_array_append_vals(plan->outputs, nodes->tuple, nodes->width);
}

void rk_index_groups(const RkScanKeys *keys, const RkPlan *plan, const RkMachine *machine, size_t count,
                     GPtrArray *accumulators, size_t *room, RkInteger *indices)
{
    const RkInteger *tuple[RK_MAX_KEYS + 1];
    for (size_t key = 0; key < keys->nodes.width; key++)
        tuple[key] = rk_machine_output(machine, plan->outputs->len - keys->nodes.width + key);
    RkKeyBatch batch = {tuple, rk_machine_output(machine, RK_OUTPUT_KEEP), count};
    size_t needed = rk_key_set_index(keys->groups, batch, indices) + 1;
    if (needed <= *room)
        return;
    *room = MAX(needed, *room + *room / 2);
    for (size_t i = 0; i < accumulators->len; i++)
        rk_accumulator_resize(accumulators->pdata[i], *room);
}

bool rk_groups_are_found(const RkScanKeys *keys, const RkPlan *plan, const RkBounds *bounds)
{
    enum { MOST_GROUPS = 256 };
    const RkRef *nodes = &g_array_index(plan->outputs, RkRef, plan->outputs->len - keys->nodes.width);
    RkInteger cells[RK_MAX_KEYS + 1][MOST_GROUPS];
    const RkInteger *columns[RK_MAX_KEYS + 1];
    size_t count = 1;
    for (size_t key = 0; key < keys->nodes.width; key++) {
        RkBounds range = bounds[nodes[key]];
        uint64_t spread = (uint64_t)range.high.integer - range.low.integer;
        if (rk_graph_is_real(plan->graph, nodes[key]) || spread >= MOST_GROUPS / count)
            return false;
        for (size_t row = 0; row < MOST_GROUPS; row++)
            cells[key][row] = range.low.integer + (int64_t)(row / count % (spread + 1));
        columns[key] = cells[key];
        count *= spread + 1;
    }
    return rk_key_set_has_all(keys->groups, (RkKeyBatch){columns, .count = count});
}
