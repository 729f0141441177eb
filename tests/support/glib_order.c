// Tells ThreadSanitizer the order that GLib gives to threads, which it cannot see: GLib's locks are bare futexes.
// scripts/sanitize links this into every program, where it gets ahead of GLib.
#include <dlfcn.h>
#include <glib.h>

void __tsan_acquire(void *address);
void __tsan_release(void *address);

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    __tsan_acquire(mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    REAL(g_mutex_unlock)(mutex);
}

gboolean g_cond_wait_until(GCond *condition, GMutex *mutex, gint64 end)
{
    __tsan_release(mutex);
    gboolean is_signalled = REAL(g_cond_wait_until)(condition, mutex, end);
    __tsan_acquire(mutex);
    return is_signalled;
}

void g_async_queue_push(GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    REAL(g_async_queue_push)(queue, item);
}

void *g_async_queue_pop(GAsyncQueue *queue)
{
    void *item = REAL(g_async_queue_pop)(queue);
    __tsan_acquire(item);
    return item;
}

// A task follows its push, and the pool's end follows all tasks. Tasks have no order among themselves.
typedef struct {
    GFunc work;
    void *context;
} Work;

static void run_task(void *task, void *data)
{
    __tsan_acquire(task);
    Work *work = data;
    work->work(task, work->context);
    __tsan_release(work);
}

GThreadPool *g_thread_pool_new(GFunc function, void *context, int threads, gboolean is_exclusive, GError **error)
{
    Work *work = g_memdup2(&(Work){function, context}, sizeof *work);
    return REAL(g_thread_pool_new)(run_task, work, threads, is_exclusive, error);
}

gboolean g_thread_pool_push(GThreadPool *pool, void *task, GError **error)
{
    __tsan_release(task);
    return REAL(g_thread_pool_push)(pool, task, error);
}

void g_thread_pool_free(GThreadPool *pool, gboolean drops_tasks, gboolean waits)
{
    Work *work = pool->user_data;
    REAL(g_thread_pool_free)(pool, drops_tasks, waits);
    if (waits)
        __tsan_acquire(work);
}
