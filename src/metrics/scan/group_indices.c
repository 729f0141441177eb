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
