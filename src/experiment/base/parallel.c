#include "experiment/base/parallel.h"

#include "symbols/base/pool.h"

#include <sched.h>

// GLib counts CPUs that `taskset`, `mpirun` or a container forbids, and threads that share a CPU evict each other's
// data.
size_t rk_usable_cpus(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : g_get_num_processors();
}

// If no thread can be started, the caller does all the work.
void rk_run_at_once(GFunc work, void *items, size_t count, size_t size)
{
    GThreadPool *pool = count > 1 ? rk_pool_new(work, NULL, (int)count - 1) : NULL;
    for (size_t i = 1; pool && i < count; i++)
        g_thread_pool_push(pool, (char *)items + i * size, NULL);
    for (size_t i = 0; i < (pool ? 1 : count); i++)
        work((char *)items + i * size, NULL);
    if (pool)
        g_thread_pool_free(pool, FALSE, TRUE);
}
