// Threads, from their creation to their last destructor.
#include "collect/agent/race.h"
#include "collect/agent/threads/call_timer.h"
#include "collect/agent/threads/pending.h"
#include "collect/agent/threads/traced_call.h"
#include "collect/shared/preload.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <threads.h>

// The kernel maps nothing within this distance of the main stack's top, whatever its limit.
#define MAIN_STACK_GAP ((size_t)128 << 20)

// glibc puts a thread's descriptor at the top of its stack, within this distance.
enum { DESCRIPTOR_BYTES = 8192 };

enum { LIST_COUNT_BITS = 28 };

extern void *__libc_stack_end;

RK_DECLARE_NEXT(pthread_create);
RK_DECLARE_NEXT(thrd_create);

RK_THREAD_LOCAL RkOwn rk_own;
static pthread_key_t exit_key;
static bool has_exit_key;

uint64_t rk_block_signals(void)
{
    uint64_t all = UINT64_MAX, old = 0;
    RK_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
    return old;
}

void rk_restore_signals(uint64_t mask)
{
    RK_SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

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
    rk_ring_push(thread, &record.header, sizeof record, NULL, 0);
}

// The count keeps a list whose head was taken and put back from looking unchanged.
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

static void release(RkAgentThread *thread)
{
    uint64_t list = rk_process->unused_threads;
    do
        thread->next_unused = list_head(list);
    while (!replace_list(&list, thread));
}

// NULL if the agent is idle or out of memory. `collect` then finds the thread in /proc.
static RkAgentThread *acquire(void)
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
    holder = acquire();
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
        release(holder);
}

// Runs once in each round of key destructors, and ends the thread in the last, after the program's rk_own.
static void end_thread(void *value)
{
    RkAgentThread *thread = rk_current_thread();
    if (!thread)
        return;
    if (++rk_own.destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(exit_key, value);
        return;
    }
    rk_abandon_pending_call();
    uint64_t mask = rk_block_signals();
    rk_own.thread = NULL;
    rk_sampler_stop(thread);
    rk_take_back_signal_stack();
    rk_push_thread_record(thread, RK_RECORD_THREAD_END);
    rk_own.slot = NULL;
    release(thread);
    rk_restore_signals(mask);
}

// Before glibc 2.34 there are no keys until libpthread is loaded, which is before the first thread at the latest.
static void make_exit_key(void)
{
    if (!has_exit_key)
        has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
}

void rk_threads_init(void)
{
    struct rlimit limit = {0};
    RK_SYSCALL(prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    rk_own.stack_top = (uint64_t)__libc_stack_end;
    rk_own.stack_size = limit.rlim_cur < MAIN_STACK_GAP ? limit.rlim_cur : MAIN_STACK_GAP;
    rk_own.entry_point = getauxval(AT_ENTRY);
    make_exit_key();
    rk_claim_sample_signal();
    rk_note_permanent_objects();
}

// `announce` is NULL for any but a process's first thread.
static void begin_thread(RkAgentThread *thread, int64_t cpu, void (*announce)(RkAgentThread *))
{
    uint64_t mask = rk_block_signals();
    rk_own.tid = thread->tid = RK_SYSCALL(gettid);
    rk_own.busy = 0;
    rk_own.pending_call = NULL;
    RkSlot *slot = rk_own.slot = thread->slot;
    slot->activity = (RkActivity){0};
    slot->call.start = 0;
    slot->keeps_step = slot->has_hires_timer = false;
    if (announce) {
        announce(thread);
        rk_push_entry_point(thread, rk_own.entry_point);
    } else {
        rk_push_own_stack(thread, rk_own.entry_point);
    }
    rk_sampler_start(thread);
    rk_call_timer_start(thread);
    slot->spent = (RkSpent){.overhead_cpu = thread->call_timer.read_cpu - cpu};
    rk_push_thread_record(thread, RK_RECORD_THREAD_START);
    rk_lend_signal_stack(thread);
    rk_own.thread = thread;
    if (has_exit_key)
        pthread_setspecific(exit_key, &exit_key);
    rk_restore_signals(mask & ~(UINT64_C(1) << (RK_SAMPLE_SIGNAL - 1)));
}

void rk_start_main_thread(int64_t birth, int64_t cpu, void (*announce)(RkAgentThread *))
{
    rk_own.thread = NULL;
    rk_own.slot = NULL;
    RkAgentThread *thread = acquire();
    if (!thread) {
        rk_process->image = 0;
        return;
    }
    thread->birth = birth;
    begin_thread(thread, cpu, announce);
    rk_process->traces = rk_shared->trace.kinds;
}

static void begin_new_thread(RkAgentThread *thread, uint64_t entry_point)
{
    int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
    rk_own.stack_top = (uint64_t)pthread_self();
    rk_own.stack_size = thread->stack_size > DESCRIPTOR_BYTES ? thread->stack_size - DESCRIPTOR_BYTES : 0;
    rk_own.entry_point = entry_point;
    begin_thread(thread, cpu, NULL);
    rk_race_announce_thread();
    if (thread->works_for_rank)
        rk_set_runtime_state(RK_RUNTIME_MPI, RK_MPI_STATE_WORK);
}

static void *run_posix_thread(void *started)
{
    RkAgentThread *thread = started;
    begin_new_thread(thread, (uint64_t)thread->routine);
    return ((void *(*)(void *))thread->routine)(thread->argument);
}

static int run_c11_thread(void *started)
{
    RkAgentThread *thread = started;
    begin_new_thread(thread, (uint64_t)thread->routine);
    return ((thrd_start_t)thread->routine)(thread->argument);
}

static RkAgentThread *prepare_thread(const pthread_attr_t *attributes, void *routine, void *argument)
{
    RkAgentThread *thread = acquire();
    if (!thread)
        return NULL;
    make_exit_key();
    pthread_attr_t defaults = {0};
    pthread_attr_getstacksize(attributes ?: &defaults, &thread->stack_size);
    thread->routine = routine;
    thread->argument = argument;
    const RkAgentThread *creator = rk_current_thread();
    thread->works_for_rank = creator && creator->slot->activity.states[RK_RUNTIME_MPI] == RK_MPI_STATE_WORK;
    rk_process->has_had_threads = true;
    thread->birth = rk_now();
    return thread;
}

static void after_creation(RkAgentThread *thread, bool created)
{
    rk_claim_sample_signal();
    if (thread && !created)
        release(thread);
}

RK_EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument)
{
    RkAgentThread *thread = prepare_thread(attributes, (void *)routine, argument);
    int result = RK_NEXT(pthread_create)(id, attributes, thread ? run_posix_thread : routine, thread ?: argument);
    after_creation(thread, result == 0);
    return result;
}

RK_EXPORT int thrd_create(thrd_t *id, thrd_start_t routine, void *argument)
{
    RkAgentThread *thread = prepare_thread(NULL, (void *)routine, argument);
    int result = RK_NEXT(thrd_create)(id, thread ? run_c11_thread : routine, thread ?: argument);
    after_creation(thread, result == thrd_success);
    return result;
}

void rk_adopt_thread(void *routine)
{
    RkAgentThread *thread = rk_current_thread() ? NULL : prepare_thread(NULL, routine, NULL);
    if (thread) {
        thread->stack_size = 0;
        thread->birth -= rk_clock(CLOCK_THREAD_CPUTIME_ID);
        begin_new_thread(thread, (uint64_t)routine);
    }
}
