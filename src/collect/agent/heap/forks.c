// Tells `collect` what it needs to hand a process's blocks on to a child (see heirs.h).
#include "collect/agent/heap/allocator.h"

#include <sys/resource.h>
#include <unistd.h>

RK_DECLARE_NEXT(daemon);

static _Atomic uint32_t forks;
static _Atomic long faults_at_fork;
static RK_THREAD_LOCAL uint64_t last_fork;
static RK_THREAD_LOCAL bool is_in_daemon;

// This grows with each child that is waited for, since none can run without a fault.
static long faults_of_children(void)
{
    struct rusage usage = {0};
    RK_SYSCALL(getrusage, RUSAGE_CHILDREN, &usage);
    return usage.ru_minflt;
}

static void before_exit(RkEnding how)
{
    if (how == RK_ENDS_BY_EXEC)
        return;
    if (forks && rk_traces(RK_TRACE_HEAP) && faults_of_children() == faults_at_fork)
        rk_heap_report(RK_HEAP_DESERTING, NULL, 0, false);
}
RK_AT_END(before_exit);

static void before_fork(void)
{
    if (!rk_traces(RK_TRACE_HEAP))
        return;
    last_fork = rk_process->image << 32 | ++forks;
    faults_at_fork = faults_of_children();
    rk_heap_report(RK_HEAP_FORKING, (void *)last_fork, 0, false);
    if (is_in_daemon)
        before_exit(RK_ENDS_AT_ONCE);
}

static void start_forks(bool is_forked)
{
    forks = 0;
    if (!rk_traces(RK_TRACE_HEAP))
        return;
    if (is_forked)
        rk_heap_report(RK_HEAP_FORKED, (void *)last_fork, 0, false);
    else
        pthread_atfork(before_fork, NULL, NULL);
}
RK_AT_START(start_forks);

// Its parent ends inside libc, past the agent's _exit.
RK_EXPORT int daemon(int keeps_folder, int keeps_streams)
{
    is_in_daemon = true;
    int result = RK_NEXT(daemon)(keeps_folder, keeps_streams);
    is_in_daemon = false;
    return result;
}
