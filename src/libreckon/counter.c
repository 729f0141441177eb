#include "libreckon/counter.h"

#include "collect/shared/syscall.h"

#include <errno.h>
#include <stdatomic.h>
#include <strings.h>

#define PART(property) (1U << RK_SNAP_##property)
enum {
    USAGE = PART(UTIME) | PART(STIME) | PART(MINFLT) | PART(MAJFLT) | PART(NVCSW) | PART(NIVCSW),
    IO = PART(BYTESREAD) | PART(BYTESWRITTEN) | PART(DISKREAD) | PART(DISKWRITTEN),
    LEVELS = PART(VMSIZE) | PART(VMPEAK) | PART(RSS) | PART(RSSPEAK),
};

#define PLAIN(property, name, heading, kind, help) {name, RK_COUNTS_##kind, PART(property)},
static const struct {
    const char *name;
    RkCounts unit;
    uint32_t parts;
} from_readings[] = {{"totalcpu", RK_COUNTS_NANOSECONDS, PART(UTIME) | PART(STIME)},
                     {"cpu_clock", RK_COUNTS_NANOSECONDS, PART(UTIME) | PART(STIME)},
                     {"task_clock", RK_COUNTS_NANOSECONDS, PART(UTIME) | PART(STIME)},
                     {"page_faults", RK_COUNTS_NUMBER, PART(MINFLT) | PART(MAJFLT)},
                     {"context_switches", RK_COUNTS_NUMBER, PART(NVCSW) | PART(NIVCSW)},
                     RK_SNAPSHOT_SUMS(PLAIN) RK_SNAPSHOT_LEVELS(PLAIN)};

// What the library has read from the kernel, which `bytesread` leaves out.
static _Atomic int64_t own_bytes;

void rk_readings_begin(RkReadings *readings)
{
    *readings = (RkReadings){.earlier_bytes = own_bytes};
    rk_reading_init(&readings->reading);
}

void rk_readings_end(const RkReadings *readings)
{
    own_bytes += readings->reading.bytes_used;
}

bool rk_own_counter_describe(RkOwnCounter *counter, const char *name)
{
    const RkGenericEvent *kind = rk_generic_event_named(name);
    for (size_t i = 0; i < sizeof from_readings / sizeof *from_readings; i++) {
        if (strcasecmp(from_readings[i].name, kind ? kind->metric : name) == 0) {
            *counter = (RkOwnCounter){from_readings[i].name, from_readings[i].unit, .parts = from_readings[i].parts};
            counter->kind = counter->parts == PART(MIGRATIONS) ? kind : NULL;
            return true;
        }
    }
    if (kind)
        *counter = (RkOwnCounter){kind->metric, RK_COUNTS_NUMBER, .kind = kind};
    return kind != NULL;
}

static int64_t sum_parts(uint32_t parts, RkReadings *readings)
{
    RkReading *reading = &readings->reading;
    uint32_t wanted = parts & ~readings->taken;
    if (wanted & USAGE)
        rk_read_own_usage(reading);
    if (wanted & IO)
        rk_read_io(reading, "/proc/self/io");
    if (wanted & LEVELS)
        rk_read_memory(reading, "/proc/thread-self/status");
    readings->taken |= (wanted & USAGE ? USAGE : 0) | (wanted & IO ? IO : 0) | (wanted & LEVELS ? LEVELS : 0);
    int64_t sum = 0;
    for (size_t i = 0; i < RK_SNAP_FIRST_EVENT; i++) {
        if (parts >> i & 1 && reading->values[i] == RK_SNAP_MISSING)
            return RK_SNAP_MISSING;
        sum += parts >> i & 1 ? reading->values[i] : 0;
    }
    return sum;
}

// Without a perf event there are only the counts of live threads. Switches that no live thread answers for show that
// some have ended, and taken their migrations with them.
static int64_t read_migrations(RkReadings *readings, int64_t *lost_switches)
{
    int64_t switches = sum_parts(PART(NVCSW) | PART(NIVCSW), readings);
    RkScheduling live;
    if (!rk_sum_live_threads((pid_t)RK_SYSCALL(getpid), rk_read_thread_sched, &readings->reading, &live))
        return RK_SNAP_MISSING;
    *lost_switches = switches - live.voluntary_switches - live.involuntary_switches;
    return live.migrations;
}

int64_t rk_own_counter_read(const RkOwnCounter *counter, RkReadings *readings)
{
    int64_t value = RK_SNAP_MISSING, lost_switches = 0;
    if (counter->event.count)
        value = rk_process_event_read(&counter->event, &readings->reading);
    else if (!counter->error && counter->parts == PART(MIGRATIONS))
        value = read_migrations(readings, &lost_switches);
    else if (!counter->error)
        value = sum_parts(counter->parts, readings);
    if (value == RK_SNAP_MISSING || lost_switches > counter->lost_switches)
        return RK_SNAP_MISSING;
    value -= counter->start + (counter->parts == PART(BYTESREAD) ? readings->earlier_bytes : 0);
    return value > 0 ? value : 0;
}

int rk_own_counter_start(RkOwnCounter *counter)
{
    int refusal = counter->kind ? rk_process_event_open(&counter->event, (pid_t)RK_SYSCALL(getpid), counter->kind) : 0;
    if (counter->event.count || !counter->parts)
        return counter->error = refusal;
    RkReadings readings;
    rk_readings_begin(&readings);
    int64_t value =
        counter->kind ? read_migrations(&readings, &counter->lost_switches) : sum_parts(counter->parts, &readings);
    rk_readings_end(&readings);
    if (value == RK_SNAP_MISSING)
        return counter->error = refusal ?: ENOENT;
    if (counter->kind) {
        // Threads switch while they are read, so that is a lower bound; this makes it an upper one.
        RkReadings later;
        rk_readings_begin(&later);
        counter->lost_switches +=
            sum_parts(PART(NVCSW) | PART(NIVCSW), &later) - sum_parts(PART(NVCSW) | PART(NIVCSW), &readings);
    }
    if (!(counter->parts & LEVELS))
        counter->start = value - (counter->parts == PART(BYTESREAD) ? readings.earlier_bytes : 0);
    return 0;
}

void rk_own_counter_after_fork(RkOwnCounter *counter, int64_t value)
{
    rk_process_event_close(&counter->event);
    counter->lost_switches = 0;
    if (!counter->parts)
        counter->error = ECHILD; // the event counts for the parent
    else if (!(counter->parts & LEVELS))
        counter->start = -(value > 0 ? value : 0) - (counter->parts == PART(BYTESREAD) ? own_bytes : 0);
}
