// To libc, every wait of a Java thread is for a condition of the thread's own. Its Java frames tell what it is for.
#include "collect/runtimes/hotspot/hotspot.h"

#define LOCKS "java.util.concurrent.locks."

static bool is_within_locks(const char *function)
{
    return rk_jvm_starts_with(function, LOCKS) || rk_jvm_starts_with(function, "jdk.internal.misc.Unsafe.park") ||
           rk_jvm_starts_with(function, "java.lang.System$") ||
           rk_jvm_starts_with(function, "java.lang.VirtualThread.park") ||
           rk_jvm_starts_with(function, "jdk.internal.misc.VirtualThreads.park");
}

// Semaphores, latches and the workers of a pool also queue in AbstractQueuedSynchronizer, but from other classes.
// A condition calls its `acquire` to take its lock back.
static const char *lock_taken_by(const char *function, const char *callee)
{
    static const char *const locks[] = {"ReentrantLock", "ReentrantReadWriteLock", "StampedLock"};
    if (!rk_jvm_starts_with(function, LOCKS))
        return NULL;
    const char *class = function + sizeof LOCKS - 1;
    for (size_t i = 0; i < sizeof locks / sizeof *locks; i++)
        if (rk_jvm_starts_with(class, locks[i]))
            return locks[i];
    bool acquires = rk_jvm_starts_with(callee, LOCKS "AbstractQueuedSynchronizer.acquire") ||
                    rk_jvm_starts_with(callee, LOCKS "AbstractQueuedSynchronizer.reacquire");
    return acquires && rk_jvm_starts_with(class, "AbstractQueuedSynchronizer$ConditionObject.") ? "Condition" : NULL;
}

RkVmWait rk_jvm_classify_wait(__attribute__((unused)) RkVm *vm, const RkVmWaiter *waiter)
{
    const char *const *function = waiter->functions, *const *end = function + waiter->function_count;
    if (waiter->own_code && rk_jvm_starts_with(waiter->own_code, RK_JVM_MONITOR_NAME))
        return (RkVmWait){RK_VM_WAITS_FOR_LOCK, "synchronized", *function};
    if (rk_jvm_starts_with(*function, "java.lang.Thread.sleep"))
        return (RkVmWait){.kind = RK_VM_SLEEPS};
    if (!rk_jvm_starts_with(*function, "jdk.internal.misc.Unsafe.park"))
        return (RkVmWait){0};
    const char *lock = NULL;
    for (function++; function < end && is_within_locks(*function); function++)
        lock = lock ?: lock_taken_by(*function, function[-1]);
    return lock ? (RkVmWait){RK_VM_WAITS_FOR_LOCK, lock, function < end ? *function : end[-1]} : (RkVmWait){0};
}
