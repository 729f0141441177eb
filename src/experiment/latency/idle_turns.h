// A loop that waits for one thread's result may also be woken by another's ticks, and would see fewer of them in a
// shorter run. What a loop tests is not recorded, so this goes by who ends its turns.
#pragma once

#include "experiment/latency/wait_graph.h"

// For each of the thread's wakes, whether it belongs to such a tick. Sets `*has_doubts` if there are others that might.
// The thread must have its stacks. The caller frees the result, which may be NULL if there is no tick.
bool *rk_find_idle_turns(const RkGraphThread *thread, bool *has_doubts);
