#include "libreckon/counters.h"

#include "collect/shared/syscall.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

ReckonCounters *reckon_counters_new(void)
{
    ReckonCounters *counters = malloc(sizeof *counters);
    if (counters)
        *counters = (ReckonCounters){.pid = (pid_t)RK_SYSCALL(getpid)};
    return counters;
}

void reckon_counters_free(ReckonCounters *counters)
{
    if (!counters)
        return;
    for (size_t i = 0; i < counters->counter_count; i++)
        rk_process_event_close(&counters->counters[i].event);
    for (size_t i = 0; i < counters->snapshot_count; i++)
        free(counters->snapshots[i]);
    free(counters->counters);
    free(counters->snapshots);
    free(counters);
}

// `name` is NULL for any.
static const RkOwnSnapshot *last_snapshot(const ReckonCounters *counters, const char *name)
{
    for (size_t i = counters->snapshot_count; i-- > 0;)
        if (!name || strcmp(counters->snapshots[i]->name, name) == 0)
            return counters->snapshots[i];
    return NULL;
}

// One lock for all sets, held across a fork, so that the child finds none of them half changed.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void give_lock(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(take_lock, give_lock, give_lock);
}

static void enter(ReckonCounters *counters)
{
    take_lock();
    pid_t pid = (pid_t)RK_SYSCALL(getpid);
    for (size_t i = 0; pid != counters->pid && i < counters->counter_count; i++)
        rk_own_counter_after_fork(&counters->counters[i], rk_own_snapshot_value(last_snapshot(counters, NULL), i));
    counters->pid = pid;
}

static int result_of(int error)
{
    if (error)
        errno = error;
    return error ? -1 : 0;
}

static int leave(int error)
{
    give_lock();
    return result_of(error);
}

// The count, if it has not been added.
static size_t place_of(const ReckonCounters *counters, const RkOwnCounter *counter)
{
    size_t place = 0;
    while (place < counters->counter_count && counters->counters[place].name != counter->name)
        place++;
    return place;
}

int reckon_counters_add(ReckonCounters *counters, const char *name)
{
    RkOwnCounter counter;
    if (!counters || !name || !rk_own_counter_describe(&counter, name))
        return result_of(EINVAL);
    enter(counters);
    size_t place = place_of(counters, &counter);
    if (place < counters->counter_count)
        return leave(counters->counters[place].error);
    RkOwnCounter *all = reallocarray(counters->counters, place + 1, sizeof *all);
    if (!all)
        return leave(ENOMEM);
    counters->counters = all;
    all[counters->counter_count++] = counter;
    return leave(rk_own_counter_start(&all[place]));
}

int reckon_counters_add_defaults(ReckonCounters *counters)
{
    static const char *const names[] = {"totalcpu", "vmsize", "vmpeak", "rss", "diskread"};
    int result = 0;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        result |= reckon_counters_add(counters, names[i]);
    return result;
}

static RkOwnSnapshot *append_snapshot(ReckonCounters *counters, const char *name)
{
    size_t count = counters->snapshot_count, values_size = counters->counter_count * sizeof(int64_t);
    if ((count & (count - 1)) == 0) {
        RkOwnSnapshot **all = reallocarray(counters->snapshots, 2 * count + 1, sizeof(void *));
        if (!all)
            return NULL;
        counters->snapshots = all;
    }
    size_t name_size = strlen(name) + 1;
    RkOwnSnapshot *snapshot = malloc(sizeof *snapshot + values_size + name_size);
    if (!snapshot)
        return NULL;
    snapshot->name = memcpy((char *)snapshot->values + values_size, name, name_size);
    snapshot->count = counters->counter_count;
    return counters->snapshots[counters->snapshot_count++] = snapshot;
}

int reckon_counters_snapshot(ReckonCounters *counters, const char *name)
{
    if (!counters)
        return result_of(EINVAL);
    enter(counters);
    char number[sizeof "18446744073709551615"];
    if (!name || !*name) {
        snprintf(number, sizeof number, "%zu", counters->snapshot_count + 1);
        name = number;
    }
    RkOwnSnapshot *snapshot = append_snapshot(counters, name);
    if (!snapshot)
        return leave(ENOMEM);
    RkReadings readings;
    rk_readings_begin(&readings);
    for (size_t i = 0; i < snapshot->count; i++)
        snapshot->values[i] = rk_own_counter_read(&counters->counters[i], &readings);
    rk_readings_end(&readings);
    return leave(0);
}

double reckon_counters_get(ReckonCounters *counters, const char *snapshot, const char *name)
{
    RkOwnCounter counter;
    if (!counters || !name || !rk_own_counter_describe(&counter, name))
        return NAN;
    enter(counters);
    int64_t value = rk_own_snapshot_value(last_snapshot(counters, snapshot), place_of(counters, &counter));
    leave(0);
    return value == RK_SNAP_MISSING ? NAN : (double)value / (counter.unit == RK_COUNTS_NANOSECONDS ? RK_SECOND : 1);
}

int reckon_counters_print(ReckonCounters *counters, FILE *stream)
{
    if (!counters || !stream)
        return result_of(EINVAL);
    // The stream may block, or be a cancellation point, so it is written without the lock.
    char *text = NULL;
    size_t size = 0;
    FILE *table = open_memstream(&text, &size);
    if (!table)
        return -1;
    enter(counters);
    rk_counters_print(counters, table);
    leave(0);
    bool is_written = fclose(table) == 0 && fwrite(text, 1, size, stream) == size;
    int error = is_written ? 0 : errno;
    free(text);
    return result_of(error);
}
