// Threads for work that the caller can also do itself.
#pragma once

#include <glib.h>
#include <stdbool.h>

// NULL unless all of them could be started. GLib alone would give a pool whose work is never done.
static inline GThreadPool *rk_pool_new(GFunc work, void *context, int threads)
{
    g_autoptr(GError) error = NULL;
    GThreadPool *pool = g_thread_pool_new(work, context, threads, true, &error);
    if (pool && error)
        g_thread_pool_free(g_steal_pointer(&pool), true, false);
    return pool;
}
