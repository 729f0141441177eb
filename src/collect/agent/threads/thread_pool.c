#include "collect/agent/threads/thread_pool.h"

#include "collect/agent/base/connection.h"
#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/threads/tick_phase.h"
#include "collect/shared/preload.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

enum { LIST_COUNT_BITS = 28 };

static int64_t read_own_wait(void)
{
    char text[96] = "";
    long fd = RK_SYSCALL(openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    long size = RK_SYSCALL(read, fd, text, sizeof text - 1);
    RK_SYSCALL(close, fd);
    const char *at = text;
    rk_take_number(&at);
    return size > 0 ? (int64_t)rk_take_number(&at) : -1;
}

void rk_read_counters(RkUsage *usage)
{
    struct rusage used = {0};
    RK_SYSCALL(getrusage, RUSAGE_THREAD, &used);
    usage->system = used.ru_stime.tv_sec * RK_SECOND + used.ru_stime.tv_usec * RK_MICROSECOND;
    usage->blocks = used.ru_nvcsw;
    usage->preemptions = used.ru_nivcsw;
    usage->spent = rk_own.slot && rk_process->image ? rk_own.slot->spent : (RkSpent){0};
}

void rk_read_usage(RkUsage *usage, bool with_wait)
{
    usage->cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
    usage->time = rk_trace_now();
    rk_read_counters(usage);
    // Reading it takes a descriptor for a moment, which another thread could notice.
    usage->wait = with_wait && !rk_process->has_had_threads ? read_own_wait() : -1;
}

void rk_push_thread_record(RkAgentThread *thread, RkRecordKind kind)
{
    RkThreadRecord record = {.header.kind = kind, .birth = thread->birth, .tid = thread->tid};
    RK_SYSCALL(prctl, PR_GET_NAME, record.name);
    rk_read_usage(&record.usage, true);
    record.header.time = record.usage.time;
    record.is_in_step = rk_run_keeps_step(thread, record.usage.cpu);
    rk_ring_push(thread, &record.header, sizeof record, NULL, 0);
}

// RkAgentProcess.unused_threads is a lock-free stack. The count in its upper bits guards against the ABA problem.
static RkAgentThread *list_head(uint64_t list)
{
    return (RkAgentThread *)((list << LIST_COUNT_BITS >> LIST_COUNT_BITS) * RK_PAGE_SIZE);
}

static bool replace_list(uint64_t *list, RkAgentThread *head)
{
    uint64_t count = (*list >> (64 - LIST_COUNT_BITS)) + 1;
    return atomic_compare_exchange_weak(&rk_process->unused_threads, list,
                                        count << (64 - LIST_COUNT_BITS) | (uint64_t)head / RK_PAGE_SIZE);
}

void rk_release_thread(RkAgentThread *thread)
{
    uint64_t list = rk_process->unused_threads;
    do
        thread->next_unused = list_head(list);
    while (!replace_list(&list, thread));
}

RkAgentThread *rk_acquire_thread(void)
{
    if (!rk_recorder_lives() || !rk_process->image)
        return NULL;
    RkAgentThread *thread;
    for (uint64_t list = rk_process->unused_threads; (thread = list_head(list));)
        if (replace_list(&list, thread->next_unused))
            return thread;
    thread = rk_map_private(sizeof *thread);
    if (!thread)
        return NULL;
    if (!rk_ring_open(thread)) {
        RK_SYSCALL(munmap, thread, sizeof *thread);
        return NULL;
    }
    RK_SYSCALL(madvise, thread, sizeof *thread, MADV_DONTFORK);
    rk_stacks_init(thread);
    return thread;
}

RkAgentThread *rk_hold_ring(void)
{
    RkAgentThread *holder = rk_current_thread();
    if (holder && !rk_own.busy)
        return holder;
    holder = rk_acquire_thread();
    if (!holder)
        return NULL;
    holder->tid = rk_own.tid ?: (int32_t)RK_SYSCALL(gettid);
    int64_t now = rk_now();
    RkThreadRecord record = {.header = {.kind = RK_RECORD_BORROWED, .time = now},
                             .birth = rk_own.tid ? 0 : now - rk_clock(CLOCK_THREAD_CPUTIME_ID),
                             .tid = holder->tid};
    rk_ring_push(holder, &record.header, sizeof record, NULL, 0);
    return holder;
}

void rk_release_ring(RkAgentThread *holder)
{
    if (holder && holder != rk_current_thread())
        rk_release_thread(holder);
}
