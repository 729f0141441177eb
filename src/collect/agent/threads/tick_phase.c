#include "collect/agent/threads/tick_phase.h"

#include "collect/agent/base/connection.h"

#include <sys/param.h>

enum {
    LONG_RUN_TICKS = 4, // a thread that runs for so many without a wait is sampled fairly, however it woke
    FEWEST_RUNS = 8,
    JUDGED_RUNS = 32,
};

static struct {
    atomic_flag is_busy;
    _Atomic bool keep_step;
    struct RkJudgedRuns runs;
} short_threads;

bool rk_is_at_tick(const RkAgentThread *thread, int64_t time)
{
    int64_t tick = rk_shared->kernel_tick, width = tick / RK_TICK_PHASES, known_tick = thread->sampler.tick_time;
    return known_tick && ((time - known_tick + width / 2) % tick + tick) % tick < 2 * width;
}

// Of 32 runs that begin at random, 15.5 pairs share a phase, give or take 3.9. A thread is in step from 38 pairs on,
// and stays so down to 25.
static bool keep_step(const struct RkJudgedRuns *runs, int64_t now, bool kept_step)
{
    // On a busy CPU the tick itself ends many waits. That matters if much of the thread's time follows those.
    uint32_t from_tick = 4 * runs->cpu_from_tick > runs->cpu ? runs->count_from_tick : 0;
    uint32_t pairs = runs->coincidences + from_tick * (from_tick - 1) / 2;
    int64_t long_run = LONG_RUN_TICKS * rk_shared->kernel_tick;
    // Runs that all begin within a few ticks share phases whatever their period.
    return runs->count >= FEWEST_RUNS && 5 * pairs >= (kept_step ? 4 : 6) * runs->count &&
           now - runs->start > long_run && runs->cpu < long_run * runs->count;
}

// Returns the verdict from now on.
static bool judge_run(struct RkJudgedRuns *runs, int64_t start, int64_t cpu, int64_t now, bool kept_step)
{
    runs->start = runs->start ?: start;
    runs->count++;
    runs->cpu += cpu;
    bool keeps_step = keep_step(runs, now, kept_step);
    if (runs->count < JUDGED_RUNS)
        return keeps_step || kept_step;
    *runs = (struct RkJudgedRuns){0};
    return keeps_step;
}

static void note_phase(struct RkJudgedRuns *runs, int64_t start)
{
    runs->coincidences += runs->phases[start % rk_shared->kernel_tick * RK_TICK_PHASES / rk_shared->kernel_tick]++;
}

// Runs count by their CPU time, so that many trifling ones at random do not hide the few that do the work. Returns the
// time that this one stands for, or 0.
static int64_t weigh_run(struct RkTickPhases *phases, int64_t length)
{
    int64_t tick = rk_shared->kernel_tick, capped = MIN(length, tick), cpu = phases->unjudged_cpu + length;
    phases->usual_run += (capped - phases->usual_run) * capped / (LONG_RUN_TICKS * tick);
    phases->unjudged_cpu = cpu < phases->usual_run / 2 ? cpu : 0;
    return cpu - phases->unjudged_cpu;
}

void rk_note_tick_phase(RkAgentThread *thread, uintptr_t call, int64_t time, int64_t cpu)
{
    struct RkTickPhases *phases = &thread->tick_phases;
    struct RkJudgedRuns *runs = &phases->runs;
    int64_t start = phases->time_at_wakeup, length = cpu - phases->cpu_at_wakeup;
    uintptr_t earlier_call = phases->call;
    phases->call = call;
    phases->time_at_wakeup = time;
    phases->cpu_at_wakeup = cpu;
    phases->first_run = phases->first_run ?: cpu;
    int64_t weight = start ? weigh_run(phases, length) : 0;
    if (!weight)
        return;
    if (!rk_is_at_tick(thread, start)) {
        note_phase(runs, start);
        phases->call_off_tick = earlier_call;
    } else if (length > rk_shared->kernel_tick / 2 || earlier_call != phases->call_off_tick) {
        // No tick hits a shorter run, but those that follow the same call at other times are a fair sample of it.
        runs->count_from_tick++;
        runs->cpu_from_tick += length;
    }
    thread->slot->keeps_step = judge_run(runs, start, weight, time, thread->slot->keeps_step);
}

void rk_tick_phase_start(RkAgentThread *thread, int64_t time)
{
    thread->tick_phases = (struct RkTickPhases){.start = time};
    if (thread->tid != rk_process->pid)
        thread->slot->keeps_step = short_threads.keep_step;
}

void rk_tick_phase_end(const RkAgentThread *thread)
{
    int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID), start = thread->tick_phases.start, now = rk_trace_now();
    // A pool's workers also begin together, but wait before most of their work.
    bool is_short = cpu < LONG_RUN_TICKS * rk_shared->kernel_tick && (thread->tick_phases.first_run ?: cpu) > cpu / 2;
    if (!is_short || atomic_flag_test_and_set(&short_threads.is_busy))
        return;
    note_phase(&short_threads.runs, start);
    short_threads.keep_step = judge_run(&short_threads.runs, start, cpu, now, short_threads.keep_step);
    atomic_flag_clear(&short_threads.is_busy);
}

// The runs of a thread in step are short only on average.
bool rk_run_keeps_step(const RkAgentThread *thread, int64_t cpu)
{
    return thread->slot->keeps_step &&
           cpu - thread->tick_phases.cpu_at_wakeup < rk_shared->kernel_tick * 2 * LONG_RUN_TICKS;
}
