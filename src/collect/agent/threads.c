// Threads, from their creation to their last destructor.
#include "collect/agent/agent.h"
#include "collect/preload.h"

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

extern void *__libc_stack_end;

RK_DECLARE_NEXT(pthread_create);
RK_DECLARE_NEXT(thrd_create);

static __thread RkAgentThread *current __attribute__((tls_model("initial-exec")));
static __thread int destructor_rounds __attribute__((tls_model("initial-exec")));
static pthread_key_t exit_key;

// The forking thread's stack and entry point, which are its child's too.
static __thread struct {
    uint64_t stack_top;
    size_t stack_size;
    uint64_t entry_point;
} own __attribute__((tls_model("initial-exec")));

RkAgentThread *rk_current_thread(void)
{
    return rk_process && rk_process->image ? current : NULL;
}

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

void rk_read_usage(RkUsage *usage, bool with_wait)
{
    struct rusage used = {0};
    usage->time = rk_now();
    usage->cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
    RK_SYSCALL(getrusage, RUSAGE_THREAD, &used);
    usage->system = used.ru_stime.tv_sec * RK_SECOND + used.ru_stime.tv_usec * RK_MICROSECOND;
    usage->blocks = used.ru_nvcsw;
    usage->preemptions = used.ru_nivcsw;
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

static void put_back(RkAgentThread *first)
{
    RkAgentThread *others = NULL, *last = first;
    while (!atomic_compare_exchange_strong(&rk_process->unused_threads, &others, first)) {
        while (last->next_unused)
            last = last->next_unused;
        // Take over what has arrived meanwhile, so that no list is ever linked to one that may change.
        last->next_unused = atomic_exchange(&rk_process->unused_threads, NULL);
        others = NULL;
    }
}

static void release(RkAgentThread *thread)
{
    thread->next_unused = atomic_exchange(&rk_process->unused_threads, NULL);
    put_back(thread);
}

// NULL if the agent is idle or out of memory. `collect` then finds the thread in /proc.
static RkAgentThread *acquire(void)
{
    if (!rk_recorder_lives() || !rk_process->image)
        return NULL;
    RkAgentThread *thread = atomic_exchange(&rk_process->unused_threads, NULL);
    if (thread) {
        if (thread->next_unused)
            put_back(thread->next_unused);
        return thread;
    }
    long address = RK_SYSCALL(mmap, NULL, sizeof *thread, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rk_syscall_failed(address))
        return NULL;
    thread = (RkAgentThread *)address;
    if (!rk_ring_open(thread)) {
        RK_SYSCALL(munmap, thread, sizeof *thread);
        return NULL;
    }
    RK_SYSCALL(madvise, thread, sizeof *thread, MADV_DONTFORK);
    rk_stacks_init(thread);
    return thread;
}

// Runs once in each round of key destructors, and ends the thread in the last, after the program's own.
static void end_thread(void *value)
{
    RkAgentThread *thread = rk_current_thread();
    if (!thread)
        return;
    if (++destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(exit_key, value);
        return;
    }
    uint64_t mask = rk_block_signals();
    current = NULL;
    rk_sampler_stop(thread);
    rk_push_thread_record(thread, RK_RECORD_THREAD_END);
    release(thread);
    rk_restore_signals(mask);
}

void rk_threads_init(void)
{
    struct rlimit limit = {0};
    RK_SYSCALL(prlimit64, 0, RLIMIT_STACK, NULL, &limit);
    own.stack_top = (uint64_t)__libc_stack_end;
    own.stack_size = limit.rlim_cur < MAIN_STACK_GAP ? limit.rlim_cur : MAIN_STACK_GAP;
    own.entry_point = getauxval(AT_ENTRY);
    pthread_key_create(&exit_key, end_thread);
    rk_claim_sample_signal();
}

// `announce` is NULL for any but a process's first thread.
static void begin_thread(RkAgentThread *thread, void (*announce)(RkAgentThread *))
{
    uint64_t mask = rk_block_signals();
    thread->tid = RK_SYSCALL(gettid);
    thread->stack_top = own.stack_top;
    thread->stack_size = own.stack_size;
    if (announce) {
        announce(thread);
        rk_push_entry_point(thread, own.entry_point);
    } else {
        rk_push_own_stack(thread, own.entry_point);
    }
    rk_push_thread_record(thread, RK_RECORD_THREAD_START);
    current = thread;
    pthread_setspecific(exit_key, &exit_key);
    rk_sampler_start(thread);
    rk_restore_signals(mask & ~(UINT64_C(1) << (RK_SAMPLE_SIGNAL - 1)));
}

void rk_start_main_thread(int64_t birth, void (*announce)(RkAgentThread *))
{
    current = NULL;
    RkAgentThread *thread = acquire();
    if (!thread) {
        rk_process->image = 0;
        return;
    }
    thread->birth = birth;
    begin_thread(thread, announce);
}

static void begin_new_thread(RkAgentThread *thread, uint64_t entry_point)
{
    own.stack_top = (uint64_t)pthread_self();
    own.stack_size = thread->stack_size > DESCRIPTOR_BYTES ? thread->stack_size - DESCRIPTOR_BYTES : 0;
    own.entry_point = entry_point;
    begin_thread(thread, NULL);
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
    pthread_attr_t defaults = {0};
    pthread_attr_getstacksize(attributes ?: &defaults, &thread->stack_size);
    thread->routine = routine;
    thread->argument = argument;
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
