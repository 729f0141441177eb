// When a thread with the agent has a high-resolution timer (hires_timer.h), and at what period.
#include "collect/base/hires_timer.h"
#include "collect/shared/syscall.h"
#include "collect/watch/watch.h"

#include <unistd.h>

// A thread that uses this much without a sample has the signal blocked, and the perf event's would pile up.
#define LONGEST_SILENCE (RK_SECOND / 4)

// The kernel starts and stops the event's timer at each switch, which takes a few microseconds in a virtual machine. A
// thread that runs for less than this at a time is left to the tick, unless it keeps step with that.
#define SHORTEST_RUN (150 * RK_MICROSECOND)
#define JUDGED_CPU (5 * RK_MILLISECOND)

// For the first samples of a thread that is in step from its start, which may end within a period.
#define YOUNG_PERIOD (600 * RK_MICROSECOND)

// Each change interrupts the thread's CPU.
enum { SAMPLES_A_PERIOD = 16 };

void rk_task_stop_hires_timer(RkTask *task)
{
    if (task->hires_timer.fd < 0)
        return;
    close(task->hires_timer.fd);
    task->hires_timer.fd = -1;
    if (task->hires_timer.brake >= 0)
        rk_exec_brake_release(task->hires_timer.brake, task->proc.pid);
}

static int64_t draw_period(int64_t mean)
{
    return (int64_t)((double)mean * g_random_double_range(0.75, 1.2));
}

static bool may_open(RkWatch *watch)
{
    RkShared *shared = rk_channel_shared(watch->channel);
    if (shared->hires_timers == RK_HIRES_TIMERS_ON && watch->hires_timer_probe < 0 &&
        (watch->hires_timer_probe = rk_hires_timer_open(getpid(), watch->options->period)) < 0)
        shared->hires_timers = RK_HIRES_TIMERS_OFF;
    return shared->hires_timers == RK_HIRES_TIMERS_ON;
}

static bool is_safe_from_exec(RkTask *task)
{
    uint8_t guard = RK_EXEC_GUARD_NONE;
    return !rk_hires_timer_outlives_exec() ||
           atomic_compare_exchange_strong(&task->slot->exec_guard, &guard, RK_EXEC_GUARD_TIMER) ||
           guard == RK_EXEC_GUARD_TIMER;
}

// The signal kills a process that has no agent. An exec after the event is opened ends it, and the check finds one
// before.
static void start(RkTask *task)
{
    RkProcess *process = task->process;
    int64_t period = process->watch->options->period;
    bool is_young = task->slot->keeps_step && task->hires_timer.counters.cpu < period;
    task->hires_timer.period = draw_period(is_young ? MIN(period, YOUNG_PERIOD) : period);
    task->hires_timer.changed = task->hires_timer.samples = 0;
    task->hires_timer.fd = rk_hires_timer_open(task->proc.tid, task->hires_timer.period);
    bool needs_brake = task->hires_timer.fd >= 0 && rk_hires_timer_outlives_exec() && task->proc.tid == process->pid;
    task->hires_timer.brake = needs_brake ? rk_exec_brake_open(process->pid) : -1;
    g_autofree char *path = g_strdup_printf("/proc/%d/task/%d", process->pid, task->proc.tid);
    if (task->hires_timer.fd < 0 || (needs_brake && task->hires_timer.brake < 0) || access(path, F_OK) != 0 ||
        rk_process_check_image(process) != RK_IMAGE_SAME || !rk_hires_timer_start(task->hires_timer.fd)) {
        rk_task_stop_hires_timer(task);
        task->hires_timer.is_refused = true;
    }
}

void rk_task_judge_hires_timer(RkTask *task, const RkSchedstat *counters)
{
    RkWatch *watch = task->process->watch;
    int64_t period = watch->options->period, cpu = counters->cpu - task->hires_timer.counters.cpu;
    bool has_timer = task->hires_timer.fd >= 0, is_needed = period < watch->kernel_tick || task->slot->keeps_step;
    bool is_due = cpu >= (is_needed ? MIN(period, JUDGED_CPU) : JUDGED_CPU) ||
                  (task->slot->keeps_step && !task->hires_timer.period);
    if (!period || task->hires_timer.is_refused || !is_due || !rk_process_is_recorded(task->process))
        return;
    int64_t run = cpu / MAX(counters->slices - task->hires_timer.counters.slices, 1);
    task->hires_timer.counters = *counters;
    bool is_silent = counters->cpu - task->cpu_at_sample > LONGEST_SILENCE + 2 * period;
    if ((is_silent && has_timer) || (!is_needed && run < SHORTEST_RUN / (1 + has_timer)))
        rk_task_stop_hires_timer(task);
    else if (!has_timer && !(is_silent && task->hires_timer.period) && may_open(watch) && is_safe_from_exec(task))
        start(task);
    task->slot->has_hires_timer = task->hires_timer.fd >= 0;
}

int64_t rk_task_weigh_hires_sample(RkTask *task, int64_t time, int64_t cpu)
{
    // Any more was spent in the kernel, where the event sends no signal. A change cuts the old period short.
    int64_t longest = task->hires_timer.period;
    if (task->hires_timer.changed && time < task->hires_timer.changed)
        return MIN(cpu, task->hires_timer.earlier_period);
    if (task->hires_timer.changed)
        longest += task->hires_timer.earlier_period;
    else if (task->hires_timer.samples ==
             0) // each stands for half a period on either side, and none for the first half
        longest += longest / 2;
    task->hires_timer.changed = 0;
    if (++task->hires_timer.samples == SAMPLES_A_PERIOD && task->hires_timer.fd >= 0) {
        task->hires_timer.earlier_period = task->hires_timer.period;
        task->hires_timer.period = draw_period(task->process->watch->options->period);
        task->hires_timer.samples = 0;
        rk_hires_timer_restart(task->hires_timer.fd, task->hires_timer.period);
        task->hires_timer.changed = rk_now();
    }
    return MIN(cpu, longest);
}
