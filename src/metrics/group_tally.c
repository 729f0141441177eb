#include "metrics/group_tally.h"

void rk_plan_add_keys(RkPlan *plan, const RkGroupNodes *nodes)
{
    g_array_index(plan->outputs, RkRef, RK_OUTPUT_STACK) = RK_FALSE;
    g_array_append_vals(plan->outputs, nodes->tuple, nodes->width);
}

void rk_place_groups(const RkScanKeys *keys, const RkPlan *plan, const RkMachine *machine, size_t count,
                     GPtrArray *tallies, size_t *room, RkInteger *places)
{
    const RkInteger *tuple[RK_MAX_KEYS + 1];
    for (size_t key = 0; key < keys->nodes.width; key++)
        tuple[key] = rk_machine_output(machine, plan->outputs->len - keys->nodes.width + key);
    RkKeyBatch batch = {tuple, rk_machine_output(machine, RK_OUTPUT_KEEP), count};
    size_t needed = rk_key_set_place(keys->groups, batch, places) + 1;
    if (needed <= *room)
        return;
    *room = MAX(needed, *room + *room / 2);
    for (size_t i = 0; i < tallies->len; i++)
        rk_tally_resize(tallies->pdata[i], *room);
}
