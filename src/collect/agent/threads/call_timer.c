#include "collect/agent/threads/call_timer.h"

#include "collect/agent/base/connection.h"
#include "collect/agent/base/quick_clock.h"
#include "collect/agent/stacks/own_stack.h"
#include "collect/agent/threads/retake.h"
#include "collect/agent/threads/thread_pool.h"
#include "collect/agent/threads/tick_phase.h"
#include "collect/agent/threads/wakeup_hooks.h"

#include <sys/param.h>
#include <unwind.h>

// The CPU clock is read once this much time has passed, which keeps its cost under 1%.
#define READING_INTERVAL (800 * RK_MICROSECOND)

// It is also read after any call of this length.
#define LONG_CALL (400 * RK_MICROSECOND)

// Less time off the CPU is an interrupt, or the jitter of the two clocks.
#define SHORTEST_SWITCH (RK_MICROSECOND / 2)
#define SHORTEST_SLEEP (20 * RK_MICROSECOND)

enum {
    LONGEST_ODDS = 512,
    FIRST_CELLS = 32, // in a period: a short thread is sampled more finely
};

typedef enum { RETURNED, RETURNED_ZERO, CUT } Ending;

static inline uint64_t draw(struct RkCallTimer *timer)
{
    return rk_split_mix(++timer->random);
}

void rk_call_timer_start(RkAgentThread *thread)
{
    int64_t now = rk_trace_now(), cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
    thread->call_timer = (struct RkCallTimer){.read_time = now,
                                              .read_cpu = cpu,
                                              .reading_cost = rk_trace_now() - now,
                                              .odds = 1,
                                              .random = (uint64_t)now << 20};
    rk_tick_phase_start(thread, now);
}

// Shares what the thread has been off the CPU since the last reading among the calls that were not measured.
static void note_reading(RkAgentThread *thread, int64_t time, int64_t cpu, int64_t measured_off)
{
    struct RkCallTimer *timer = &thread->call_timer;
    int64_t off = (time - timer->read_time) - (cpu - timer->read_cpu) - measured_off;
    off = off < SHORTEST_SWITCH ? 0 : MIN(off, timer->unmeasured);
    thread->slot->spent.brief_waits += off;
    thread->slot->spent.call_cpu += timer->unmeasured - off;
    timer->unmeasured = 0;
    timer->read_time = time;
    timer->read_cpu = cpu;
}

// The odds depend on earlier calls alone, so weighing a call by them is unbiased.
__attribute__((noinline)) static uint32_t read_before_call(RkAgentThread *thread, int64_t now, bool is_due)
{
    struct RkCallTimer *timer = &thread->call_timer;
    uint32_t odds = is_due ? 1 : timer->odds;
    int64_t calls_in_interval = timer->calls * READING_INTERVAL / MAX(now - timer->read_time, 1);
    note_reading(thread, now, rk_clock(CLOCK_THREAD_CPUTIME_ID), 0);
    if (is_due || calls_in_interval > 2 * (int64_t)timer->odds)
        timer->odds = 1U << (63 - __builtin_clzll(MIN(calls_in_interval, LONGEST_ODDS) | 2));
    timer->calls = 0;
    return odds;
}

static inline void begin_part(RkTimedCall *call)
{
    RkAgentThread *thread = call->thread = rk_own.thread;
    struct RkCallTimer *timer = &thread->call_timer;
    volatile RkOpenCall *open = &thread->slot->call;
    int64_t now = rk_quick_clock_now(&timer->clock);
    bool is_due = now - timer->read_time > READING_INTERVAL;
    bool is_measured = is_due || !(draw(timer) & (timer->odds - 1));
    timer->calls++;
    // Wake-ups are paired by the order of times in different threads, which takes the true clock.
    if (is_measured && !rk_traces(RK_TRACE_WAKEUP))
        now = rk_quick_clock_set(&timer->clock);
    call->start = now;
    call->odds = is_measured ? read_before_call(thread, now, is_due) : 0;
    call->cpu = timer->read_cpu + (now - timer->read_time);
    open->start = 0;
    timer->open = call;
    open->cpu = call->cpu;
    open->frame = (uint64_t)call->frame;
    open->function = (uint64_t)call->function;
    atomic_signal_fence(memory_order_seq_cst);
    open->start = now;
}

void rk_open_call(RkTimedCall *call, const void *frame)
{
    call->frame = frame;
    RK_TELL_WAKEUPS(before_call, call);
    begin_part(call);
    call->entered = call->entered ?: call->start;
    if (call->type.syscall == SYS_futex)
        rk_note_release(call);
}

// Stratified sampling: the sum is cut into cells, and a random point in each picks the call that stands for the whole
// cell. Returns the weight of the points within `amount`.
static int64_t pass_points(struct RkCallTimer *timer, RkStrata *strata, int64_t amount)
{
    int64_t weight = 0, period = rk_shared->period;
    while (amount >= strata->until_point) {
        amount -= strata->until_point;
        weight += strata->cell;
        strata->passed += strata->cell;
        strata->cell = MIN(MAX(strata->passed / 4, period / FIRST_CELLS), period);
        int64_t point = (int64_t)(draw(timer) % strata->cell);
        strata->until_point = strata->after_point + point;
        strata->after_point = strata->cell - point;
    }
    strata->until_point -= amount;
    return weight;
}

static void send(RkAgentThread *thread, RkCallRecord *record, const RkTimedCall *call, bool is_cut)
{
    // A child of `clone` may have its parent's memory, but counters of its own.
    if (!rk_recorder_lives() || RK_SYSCALL(gettid) != thread->tid)
        return;
    uint64_t mask = rk_block_signals();
    rk_read_counters(&record->usage);
    record->activity = rk_slot_activity(rk_shared, thread->slot);
    record->cpu = rk_current_cpu();
    RkAgentThread *holder = rk_hold_ring();
    if (holder && rk_ring_has_room_for_sample(holder)) {
        if (is_cut)
            rk_push_callers_stack(holder, call->frame, (uint64_t)call->function);
        else
            rk_push_own_stack(holder, (uint64_t)call->function);
        record->header = (RkRecord){.kind = RK_RECORD_CALL, .time = rk_trace_now()};
        rk_ring_push(holder, &record->header, sizeof *record, NULL, 0);
    } else {
        atomic_fetch_add(&rk_shared->lost_samples, 1);
    }
    rk_release_ring(holder);
    rk_restore_signals(mask);
}

__attribute__((noinline)) static void measure(RkTimedCall *call, int64_t returned, Ending ending)
{
    RkAgentThread *thread = call->thread;
    struct RkCallTimer *timer = &thread->call_timer;
    volatile RkSpent *spent = &thread->slot->spent;
    // Reading the CPU clock may itself end the thread's time slice, so the call ends after that.
    int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID), end = rk_trace_now();
    timer->reading_cost = MIN(timer->reading_cost, end - returned);
    int64_t readings = timer->reading_cost * (call->odds ? 2 : 1), length = MAX(end - call->start - readings, 0);
    int64_t off = MIN(end - call->start - (cpu - call->cpu) - timer->reading_cost, length);
    off = off < SHORTEST_SWITCH ? 0 : off;
    int64_t on = length - off;
    call->off_cpu += off;
    bool is_timed = length >= RK_SHORTEST_TIMED_WAIT && off >= RK_SHORTEST_TIMED_WAIT / 2;
    note_reading(thread, end - timer->reading_cost, cpu, off);
    spent->overhead_cpu += readings;
    spent->call_cpu += on;
    spent->brief_waits += is_timed ? 0 : off;
    if (off >= SHORTEST_SLEEP)
        rk_note_tick_phase(thread, (uintptr_t)call->frame ^ (uintptr_t)call->function, end, cpu);

    int64_t odds = returned - call->start >= LONG_CALL ? 1 : call->odds;
    RkCallRecord record = {.cpu_weight = pass_points(timer, &timer->on_cpu, on * odds),
                           .wait_weight = is_timed ? 0 : pass_points(timer, &timer->off_cpu, off * odds)};
    if (!is_timed && !record.cpu_weight && !record.wait_weight)
        return;
    record.usage = (RkUsage){.time = end, .cpu = cpu, .wait = -1};
    record.start = is_timed ? call->start : 0;
    record.cpu_at_start = MIN(call->cpu, cpu);
    record.syscall = call->type.syscall;
    record.retake_start = ending == RETURNED_ZERO ? rk_retake_start(call) : 0;
    // A sample of a brief wait falls at a random moment of it.
    bool is_retaking =
        !is_timed && record.retake_start && (int64_t)(draw(timer) % (end - call->start)) < end - record.retake_start;
    record.kind = is_retaking ? RK_WAIT_CONTENDED : call->type.kind;
    __builtin_memcpy(record.arguments, call->arguments, sizeof record.arguments);
    timer->is_sending = true;
    send(thread, &record, call, ending == CUT);
    timer->is_sending = false;
    spent->overhead_cpu += rk_cpu_since(end, cpu);
}

static inline void end_part(RkTimedCall *call, Ending ending)
{
    RkAgentThread *thread = call->thread;
    thread->slot->call.start = 0;
    atomic_signal_fence(memory_order_seq_cst);
    call->end = call->odds ? rk_trace_now() : rk_quick_clock_now(&thread->call_timer.clock);
    if (call->odds || call->end - call->start >= LONG_CALL)
        measure(call, call->end, ending);
    else
        thread->call_timer.unmeasured += call->end - call->start;
}

long rk_end_call(RkTimedCall *call, long result)
{
    if (!call->thread || rk_current_thread() != call->thread) // a signal handler has forked, or set up a sandbox
        return result;
    end_part(call, (int)result ? RETURNED : RETURNED_ZERO);
    RK_TELL_WAKEUPS(after_call, call, result);
    return result;
}

RkTimedCall *rk_suspend_call(uintptr_t sp)
{
    if (!rk_times_calls() || !rk_is_near_call(&rk_own.thread->slot->call, sp))
        return NULL;
    RkTimedCall *call = rk_own.thread->call_timer.open;
    call->entered = call->entered ?: call->start;
    end_part(call, CUT);
    return call;
}

void rk_resume_call(RkTimedCall *call)
{
    if (rk_times_calls())
        begin_part(call);
}

// glibc's handler for cancellation is none of the program's, so the call is still open.
int rk_end_unwound_call(int version __attribute__((unused)), int actions)
{
    if (actions & _UA_FORCE_UNWIND && rk_times_calls() && rk_own.thread->slot->call.start) {
        end_part(rk_own.thread->call_timer.open, CUT);
        RK_TELL_WAKEUPS(after_cancellation, rk_own.thread->call_timer.open);
    }
    return _URC_CONTINUE_UNWIND;
}
