// Threads, from their creation to their last destructor.
#include "collect/agent/threads/thread_life.h"
#include "collect/agent/base/connection.h"
#include "collect/agent/signals/signals.h"
#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/threads/call_timer.h"
#include "collect/agent/threads/pending.h"
#include "collect/agent/threads/thread_pool.h"
#include "collect/agent/threads/tick_phase.h"
#include "collect/agent/threads/wakeup_hooks.h"

#include <limits.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <threads.h>

// The kernel maps nothing within this distance of the main stack's top, whatever its limit.
#define MAIN_STACK_GAP ((size_t)128 << 20)

// glibc puts a thread's descriptor at the top of its stack, within this distance.
enum { DESCRIPTOR_BYTES = 8192 };

extern void *__libc_stack_end;

RK_DECLARE_NEXT(pthread_create);
RK_DECLARE_NEXT(thrd_create);

static pthread_key_t exit_key;
static bool has_exit_key;

// Runs once in each round of key destructors, and ends the thread in the last, after the program's own.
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
    RK_TELL_WAKEUPS(before_thread_end);
    uint64_t mask = rk_block_signals();
    rk_own.thread = NULL;
    rk_sampler_stop(thread);
    rk_tick_phase_end(thread);
    rk_take_back_signal_stack();
    rk_push_thread_record(thread, RK_RECORD_THREAD_END);
    rk_own.slot = NULL;
    rk_release_thread(thread);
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
    slot->exec_guard = RK_EXEC_GUARD_NONE;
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
    if (slot->keeps_step && rk_shared->hires_timers == RK_HIRES_TIMERS_ON)
        rk_ring_doorbell();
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
    RkAgentThread *thread = rk_acquire_thread();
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
    RK_RUN_HOOKS(rk_at_thread_start, void(void));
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
    RkAgentThread *thread = rk_acquire_thread();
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
    RK_TELL_WAKEUPS(before_thread, thread);
    thread->birth = rk_now();
    return thread;
}

static void after_creation(RkAgentThread *thread, bool created)
{
    rk_claim_sample_signal();
    if (thread && !created)
        rk_release_thread(thread);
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
