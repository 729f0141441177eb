#include "collect/agent/threads/tick_phase.h"

#include "collect/agent/base/connection.h"

enum {
    LONG_RUN_TICKS = 4, // a thread that runs for so many without a wait is sampled fairly, however it woke
    FEWEST_RUNS = 8,
    JUDGED_RUNS = 32,
};

static bool is_at_tick(const RkAgentThread *thread, int64_t time)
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

void rk_note_tick_phase(RkAgentThread *thread, uintptr_t call, int64_t time, int64_t cpu)
{
    struct RkTickPhases *phases = &thread->tick_phases;
    struct RkJudgedRuns *runs = &phases->runs;
    int64_t tick = rk_shared->kernel_tick, start = phases->time_at_wakeup, length = cpu - phases->cpu_at_wakeup;
    uintptr_t earlier_call = phases->call;
    phases->call = call;
    phases->time_at_wakeup = time;
    phases->cpu_at_wakeup = cpu;
    if (!start)
        return;
    runs->start = runs->start ?: start;
    runs->count++;
    runs->cpu += length;
    if (!is_at_tick(thread, start)) {
        runs->coincidences += runs->phases[start % tick * RK_TICK_PHASES / tick]++;
        phases->call_off_tick = earlier_call;
    } else if (length > tick / 2 || earlier_call != phases->call_off_tick) {
        // No tick hits a shorter run, but those that follow the same call at other times are a fair sample of it.
        runs->count_from_tick++;
        runs->cpu_from_tick += length;
    }
    bool keeps_step = keep_step(runs, time, thread->slot->keeps_step);
    if (keeps_step || runs->count == JUDGED_RUNS)
        thread->slot->keeps_step = keeps_step;
    if (runs->count == JUDGED_RUNS)
        *runs = (struct RkJudgedRuns){0};
}

// The runs of a thread in step are short only on average.
bool rk_run_keeps_step(const RkAgentThread *thread, int64_t cpu)
{
    return thread->slot->keeps_step &&
           cpu - thread->tick_phases.cpu_at_wakeup < rk_shared->kernel_tick * 2 * LONG_RUN_TICKS;
}
