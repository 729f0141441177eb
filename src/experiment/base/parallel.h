// Work on several threads.
#pragma once

#include <glib.h>

// How many threads this process can keep busy.
size_t rk_usable_cpus(void);

// Calls `work` on each of `count` items of that size, all at once, and waits for them. The caller takes the first.
void rk_run_at_once(GFunc work, void *items, size_t count, size_t size);
