// Threads that only idle have as much time as those that work, and would lead the summary. They get a line of their
// own.
#include "report/views/summary/summary.h"

#include <inttypes.h>

enum { MOST_IDLE_THREADS = 2000 };

// Of its own time, an idle thread waits for so much; of the run's CPU time and critical path, it has so little.
#define IDLE_SHARE 0.99
#define IDLE_WORK 0.02

#define THREAD_KEY "EXPID * 1000000 + THRID"

// It may queue for a CPU whenever it wakes. A thread that waits for a disk is not idle.
#define WAITING                                                                                                    \
    "waiting = (condwait + sleep + wait where !(SYSCALL IN (SYS_fsync, SYS_fdatasync, SYS_pread64, SYS_pwrite64, " \
    "SYS_write)))"

// It lasts through so much of the run.
#define IDLE_UNTIL 0.95

enum { TOTAL, CPU, WAITS, CONDITIONS, END, LAST_RUN, LAST_SLEEP, CRITICAL };

static double value(const RkValues *values, size_t row, size_t metric)
{
    return rk_values_get(values, row, metric, RK_EXCLUSIVE);
}

// A sleep that ran its course may be what the run took so long for. One that the run's end cut short was not.
static bool is_idle(const RkValues *threads, size_t row, bool has_path)
{
    double most = IDLE_SHARE * value(threads, row, TOTAL);
    bool died_asleep =
        value(threads, row, WAITS) >= most && !(value(threads, row, LAST_RUN) > value(threads, row, LAST_SLEEP));
    return (died_asleep || value(threads, row, CONDITIONS) >= most) &&
           value(threads, row, END) >= IDLE_UNTIL * value(threads, RK_ROW_TOTAL, END) &&
           value(threads, row, CPU) <= IDLE_WORK * value(threads, RK_ROW_TOTAL, CPU) &&
           (!has_path || value(threads, row, CRITICAL) <= IDLE_WORK * value(threads, RK_ROW_TOTAL, CRITICAL));
}

bool rk_summary_find_idle_threads(RkSummary *summary, char **condition, GError **error)
{
    static const char *const names[] = {"total",
                                        "totalcpu",
                                        (WAITING),
                                        "parked = condwait + wait",
                                        "end = max(clock: TSTAMP_HI)",
                                        "last_run = max(clock: TSTAMP_HI where MSTATE IN (USER, SYSTEM))",
                                        "last_sleep = max(clock: TSTAMP_HI where MSTATE == SLEEP)",
                                        "critical"};
    g_autoptr(GPtrArray) metrics = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(names) && metrics->len == i; i++)
        rk_add_private_metric(metrics, summary->session->metrics, names[i], NULL);
    if (metrics->len < CRITICAL)
        return true;
    g_autoptr(RkReport) unused = rk_report_new("summary");
    g_autoptr(RkValues) threads = rk_session_query_groups(
        summary->session, metrics, &(RkGrouping){RK_PACKET_CLOCK, .keys = {THREAD_KEY}}, unused, error);
    if (!threads)
        return false;
    g_autoptr(GString) keys = g_string_new(NULL);
    size_t count = 0;
    for (size_t row = 0; row < rk_values_row_count(threads) && count < MOST_IDLE_THREADS; row++)
        if (is_idle(threads, row, metrics->len > CRITICAL))
            g_string_append_printf(keys, "%s%" PRId64, count++ ? ", " : "", (int64_t)rk_values_key(threads, row, 0));
    if (count > 0 && count < rk_values_row_count(threads)) {
        summary->idle_threads = count;
        *condition = g_strdup_printf("(" THREAD_KEY ") IN (%s)", keys->str);
    }
    return true;
}
