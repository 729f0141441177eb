// The states of a thread, and the look-ups that all parts of -summary use.
#include "report/views/summary/summary.h"

#include <math.h>

const RkSummaryState rk_summary_states[RK_SUMMARY_STATES] = {
    {"user", "User CPU", RK_ON_CPU},
    {"system", "System CPU", RK_ON_CPU},
    {"trap", "Trap CPU", RK_ON_CPU},
    {"undividedcpu", "CPU", RK_ON_CPU},
    {"wait", "Waiting for CPU", RK_NEITHER},
    {"mutexwait", "Lock contention", RK_BLOCKED},
    {"condwait", "Condition wait", RK_BLOCKED},
    {"sleep", "Sleep and I/O", RK_BLOCKED},
    {"stop", "Stopped", RK_NEITHER},
    {"textpfault", "Code faults", RK_BLOCKED},
    {"datapfault", "Data faults", RK_BLOCKED},
    {"kernelpfault", "Kernel faults", RK_BLOCKED},
    {"unplaced", "Unplaced", RK_NEITHER},
};

const char *const rk_summary_others[] = {"kcpu", "ompwait", "mpitime", "heapallocbytes", "deadlocks", "raccess", NULL};

int rk_summary_find(const RkSummary *summary, const char *name)
{
    for (size_t i = 0; i < summary->metrics->len; i++)
        if (g_str_equal(((const RkMetric *)summary->metrics->pdata[i])->name, name))
            return (int)i;
    return -1;
}

int rk_summary_find_state(const RkSummary *summary, const RkSummaryState *state)
{
    g_autofree char *name = g_strconcat("busy_", state->metric, NULL);
    int index = rk_summary_find(summary, name);
    return index >= 0 ? index : rk_summary_find(summary, state->metric);
}

double rk_summary_total_at(const RkSummary *summary, int index)
{
    double total = index < 0 ? 0 : rk_values_get(summary->values, RK_ROW_TOTAL, index, RK_EXCLUSIVE);
    return isnan(total) ? 0 : total;
}

double rk_summary_total(const RkSummary *summary, const char *name)
{
    return rk_summary_total_at(summary, rk_summary_find(summary, name));
}
