#include "collect/watch/schedule.h"

#include "collect/shared/syscall.h"

void rk_schedule_init(RkSchedule *schedule, const RkOptions *options, RkShared *shared)
{
    unsigned paused =
        (options->starts_paused ? RK_PAUSED_BY_SIGNAL : 0) | (options->window_start ? RK_PAUSED_BY_WINDOW : 0);
    *schedule = (RkSchedule){.shared = shared, .opens = INT64_MAX, .closes = INT64_MAX, .paused = paused};
    shared->paused = paused;
    shared->pause_signal = options->pause_signal;
}

void rk_schedule_start(RkSchedule *schedule, const RkOptions *options, int64_t start)
{
    schedule->since = start;
    schedule->opens = options->window_start ? start + options->window_start : INT64_MAX;
    schedule->closes = options->window_end ? start + options->window_end : INT64_MAX;
}

static int64_t next_toggle(const RkSchedule *schedule)
{
    uint32_t unread = schedule->shared->toggles - schedule->toggles;
    if (unread == 0)
        return INT64_MAX;
    // A time is written just after it is counted, so the last may still be missing.
    int64_t time = schedule->shared->toggle_times[schedule->toggles % RK_TOGGLE_TIMES];
    return time || unread > 1 ? MAX(time, schedule->since) : INT64_MAX;
}

int64_t rk_schedule_next(const RkSchedule *schedule)
{
    int64_t toggle = next_toggle(schedule);
    return MIN(toggle, MIN(schedule->opens, schedule->closes));
}

void rk_schedule_take_next(RkSchedule *schedule)
{
    int64_t time = rk_schedule_next(schedule);
    if (!schedule->paused)
        schedule->recorded += MAX(time - schedule->since, 0);
    schedule->since = MAX(time, schedule->since);
    if (time == schedule->opens || time == schedule->closes) {
        *(time == schedule->opens ? &schedule->opens : &schedule->closes) = INT64_MAX;
        schedule->paused ^= RK_PAUSED_BY_WINDOW;
        schedule->shared->paused ^= RK_PAUSED_BY_WINDOW;
    } else {
        schedule->shared->toggle_times[schedule->toggles++ % RK_TOGGLE_TIMES] = 0;
        schedule->paused ^= RK_PAUSED_BY_SIGNAL;
    }
}

const char *rk_schedule_report(const RkSchedule *schedule, const RkOptions *options, RkWriter *writer, int64_t end)
{
    if (!options->pause_signal && !options->window_start && !options->window_end)
        return NULL;
    int64_t recorded = schedule->recorded + (schedule->paused ? 0 : MAX(end - schedule->since, 0));
    g_autofree char *text = g_strdup_printf("%.3f s; paused for the rest of the run", (double)recorded / RK_SECOND);
    rk_writer_set_fact(writer, "recorded_time", "Recorded for", text);
    if (recorded > 0)
        return NULL;
    return schedule->paused & RK_PAUSED_BY_WINDOW && schedule->opens != INT64_MAX
               ? "nothing was recorded: the program ended before the start of -t"
               : "nothing was recorded: -y starts paused, and its signal did not come in time; -y SIG,r starts "
                 "recording";
}
