#include "collect/tracers/snapshots/outside.h"

#include "collect/shared/syscall.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { PATH_SIZE = 64 };

// An event's count is missing until the time that it did not see is less than one part in so many.
enum { UNCOUNTED_RATIO = 50 };

#define EVENT_NAME(property, name, ...) name,
static const char *const event_names[RK_SNAP_EVENTS] = {RK_SNAPSHOT_EVENTS(EVENT_NAME)};

uint32_t rk_outside_probe(bool with_events)
{
    uint32_t counters = (1U << RK_SNAP_FIRST_EVENT) - 1;
    if (access("/proc/self/io", F_OK) != 0)
        counters &= ~(((1U << RK_IO_COUNTERS) - 1) << RK_SNAP_BYTESREAD);
    // The machine's first event takes many milliseconds to open, so that is done before the program starts.
    static RkProcessEvent warm;
    if (with_events)
        rk_process_event_open(&warm, getpid(), rk_generic_event_named("cpu_migrations"));
    for (size_t i = 0; with_events && i < RK_SNAP_EVENTS; i++) {
        RkProcessEvent event;
        if (rk_process_event_open(&event, getpid(), rk_generic_event_named(event_names[i])) == 0)
            counters |= 1U << (RK_SNAP_FIRST_EVENT + i);
        rk_process_event_close(&event);
    }
    return counters;
}

void rk_outside_clear(RkOutside *outside)
{
    if (outside->io_fd >= 0)
        close(outside->io_fd);
    rk_process_event_close(&outside->migrations);
    for (size_t i = 0; i < RK_SNAP_EVENTS; i++)
        rk_process_event_close(&outside->events[i]);
}

static const char *path_of(char path[PATH_SIZE], pid_t pid, pid_t tid, const char *name)
{
    if (tid)
        snprintf(path, PATH_SIZE, "/proc/%d/task/%d/%s", pid, tid, name);
    else
        snprintf(path, PATH_SIZE, "/proc/%d/%s", pid, name);
    return path;
}

void rk_outside_hold_io(RkOutside *outside)
{
    char path[PATH_SIZE];
    if (outside->io_fd < 0)
        outside->io_fd = open(path_of(path, outside->pid, 0, "io"), O_RDONLY | O_CLOEXEC);
}

typedef struct {
    RkScheduling scheduling;
    RkSchedstat counters; // at that reading
} LastSched;

// /proc/TID/sched is long, so it is read again only if the thread has run since.
static bool read_sched(void *data, pid_t pid, pid_t tid, RkScheduling *thread)
{
    const RkTracerContext *context = data;
    RkTask *task = g_hash_table_lookup(context->watch->tasks, GINT_TO_POINTER(tid));
    RkSchedstat counters;
    if (!task || rk_proc_schedstat(&task->proc, &counters) != 0 || !counters.slices)
        return rk_read_thread_sched(&(RkReading){0}, pid, tid, thread);
    void **state = &task->tracer_states[context->index];
    LastSched *last = *state = *state ?: g_new0(LastSched, 1);
    if (memcmp(&counters, &last->counters, sizeof counters) != 0 &&
        !rk_read_thread_sched(&(RkReading){0}, pid, tid, &last->scheduling))
        return false;
    last->counters = counters;
    *thread = last->scheduling;
    return true;
}

static bool read_live_threads(const RkOutside *outside, RkScheduling *sum)
{
    return rk_sum_live_threads(outside->pid, read_sched, rk_unconst(outside->context), sum);
}

void rk_outside_open_events(RkOutside *outside, uint32_t counters)
{
    RkScheduling live;
    if (!outside->has_lost_threads && read_live_threads(outside, &live) &&
        rk_process_event_open(&outside->migrations, outside->pid, rk_generic_event_named("cpu_migrations")) == 0)
        outside->earlier_migrations = live.migrations;
    for (size_t i = 0; i < RK_SNAP_EVENTS; i++)
        if (counters >> (RK_SNAP_FIRST_EVENT + i) & 1)
            rk_process_event_open(&outside->events[i], outside->pid, rk_generic_event_named(event_names[i]));
    outside->uncounted_cpu = MAX(rk_process_cpu_time(outside->pid), 0);
}

static int64_t total_cpu(const RkReading *reading)
{
    return MAX(reading->values[RK_SNAP_UTIME], 0) + MAX(reading->values[RK_SNAP_STIME], 0);
}

// `live` is NULL if the threads could not be read.
static void read_events(const RkOutside *outside, const RkScheduling *live, RkReading *reading)
{
    RkReading unused = {0};
    int64_t migrations = rk_process_event_read(&outside->migrations, &unused);
    if (migrations != RK_SNAP_MISSING)
        reading->values[RK_SNAP_MIGRATIONS] = outside->earlier_migrations + migrations;
    else if (live && !outside->has_lost_threads)
        reading->values[RK_SNAP_MIGRATIONS] = live->migrations;
    int64_t uncounted = outside->uncounted_cpu - outside->earlier_cpu, used = total_cpu(reading) - outside->earlier_cpu;
    for (size_t i = 0; i < RK_SNAP_EVENTS && uncounted * UNCOUNTED_RATIO <= used; i++)
        reading->values[RK_SNAP_FIRST_EVENT + i] = rk_process_event_read(&outside->events[i], &unused);
}

// /proc splits CPU time in hundredths of a second, and the clock has the exact total.
static bool read_stat(pid_t pid, RkReading *reading)
{
    enum { STATE = 3, MINFLT = 10, CMINFLT, MAJFLT, UTIME = 14, STIME, FIELDS };
    char path[PATH_SIZE];
    g_autofree char *text = NULL;
    int64_t cpu = rk_process_cpu_time(pid), fields[FIELDS] = {0};
    char *at =
        cpu >= 0 && g_file_get_contents(path_of(path, pid, 0, "stat"), &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    if (!at || strlen(at) < sizeof ") S")
        return false;
    at += strlen(") S");
    for (size_t field = STATE + 1; field < FIELDS; field++)
        fields[field] = g_ascii_strtoll(at, &at, 10);
    int64_t system = fields[STIME] ? (int64_t)((__int128)cpu * fields[STIME] / (fields[UTIME] + fields[STIME])) : 0;
    reading->values[RK_SNAP_UTIME] = cpu - system;
    reading->values[RK_SNAP_STIME] = system;
    reading->values[RK_SNAP_MINFLT] = fields[MINFLT];
    reading->values[RK_SNAP_MAJFLT] = fields[MAJFLT];
    reading->has_waited = fields[CMINFLT] > 0;
    return true;
}

bool rk_outside_read(const RkOutside *outside, pid_t tid, RkReading *reading)
{
    char path[PATH_SIZE];
    rk_reading_init(reading);
    if (!read_stat(outside->pid, reading))
        return false;
    if (outside->io_fd >= 0)
        rk_read_open_io(reading, outside->io_fd);
    else
        rk_read_io(reading, path_of(path, outside->pid, 0, "io"));
    reading->bytes_used = 0; // those bytes were not read by the process
    if (reading->has_waited)
        rk_read_thread_io(reading, path_of(path, outside->pid, tid, "io"));
    rk_read_memory(reading, path_of(path, outside->pid, tid, "status"));
    RkScheduling live;
    bool has_threads = read_live_threads(outside, &live);
    if (has_threads && !outside->has_lost_switches) {
        reading->values[RK_SNAP_NVCSW] = live.voluntary_switches + outside->lost_voluntary_switches;
        reading->values[RK_SNAP_NIVCSW] = live.involuntary_switches + outside->lost_involuntary_switches;
    }
    read_events(outside, has_threads ? &live : NULL, reading);
    reading->bytes_used = 0;
    return true;
}

void rk_outside_complete(const RkOutside *outside, const RkReading *before, RkReading *reading, bool is_last)
{
    int64_t migrations = reading->values[RK_SNAP_MIGRATIONS];
    RkScheduling live;
    bool has_threads = migrations == RK_SNAP_MISSING && !is_last && !outside->migrations.count &&
                       !outside->has_lost_threads && read_live_threads(outside, &live);
    read_events(outside, has_threads ? &live : NULL, reading);
    if (migrations != RK_SNAP_MISSING && !outside->has_lost_threads)
        reading->values[RK_SNAP_MIGRATIONS] = migrations;

    // The process has run on since, so its events are taken to have kept pace with its CPU time.
    int64_t start = total_cpu(before), then = total_cpu(reading) - start;
    for (size_t i = RK_SNAP_FIRST_EVENT; i < RK_SNAP_COUNTERS && !is_last; i++) {
        if (reading->values[i] == RK_SNAP_MISSING)
            continue;
        int64_t now = rk_process_cpu_time(outside->pid) - start, base = MAX(before->values[i], 0);
        if (then >= 0 && now > then && (before->values[i] != RK_SNAP_MISSING || start == 0))
            reading->values[i] = base + (int64_t)((__int128)(reading->values[i] - base) * then / now);
    }
}
