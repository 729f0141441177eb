#include "collect/shared/process_event.h"

#include "collect/shared/syscall.h"
#include "experiment/format/perf_flags.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PATH_SIZE = 64, MOST_ATTEMPTS = 8, CHILDREN_RATIO = 50 };

typedef struct {
    pid_t *tids;
    size_t count;
} Threads;

static bool add_thread(Threads *threads, pid_t tid)
{
    bool is_full = (threads->count & (threads->count - 1)) == 0;
    pid_t *tids = is_full ? reallocarray(threads->tids, 2 * threads->count + 1, sizeof *tids) : threads->tids;
    if (!tids)
        return false;
    threads->tids = tids;
    tids[threads->count++] = tid;
    return true;
}

// Oldest first. Returns 0 or an errno; the caller frees `tids` either way.
static int list_threads(pid_t pid, Threads *threads)
{
    _Alignas(struct dirent64) char entries[2048];
    snprintf(entries, sizeof entries, "/proc/%d/task", pid);
    long fd = RK_SYSCALL(openat, AT_FDCWD, entries, O_RDONLY | O_DIRECTORY | O_CLOEXEC), size;
    if (fd < 0)
        return (int)-fd;
    bool has_room = true;
    while (has_room && (size = RK_SYSCALL(getdents64, fd, entries, sizeof entries)) > 0) {
        for (long at = 0; has_room && at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            pid_t tid = (pid_t)strtol(entries + at + offsetof(struct dirent64, d_name), NULL, 10);
            has_room = !tid || add_thread(threads, tid);
        }
    }
    RK_SYSCALL(close, fd);
    return !has_room ? ENOMEM : threads->count ? 0 : ESRCH;
}

size_t rk_core_types(const char *devices, uint32_t types[RK_MAX_CORE_TYPES])
{
    size_t count = 0;
    DIR *folder = opendir(devices);
    for (struct dirent *pmu; folder && count < RK_MAX_CORE_TYPES && (pmu = readdir(folder));) {
        char path[sizeof pmu->d_name + sizeof "/cpus"], text[16] = "";
        snprintf(path, sizeof path, "%s/cpus", pmu->d_name);
        if (faccessat(dirfd(folder), path, F_OK, 0) != 0)
            continue;
        snprintf(path, sizeof path, "%s/type", pmu->d_name);
        long fd = RK_SYSCALL(openat, dirfd(folder), path, O_RDONLY | O_CLOEXEC);
        if (RK_SYSCALL(read, fd, text, sizeof text - 1) > 0)
            types[count++] = strtoul(text, NULL, 10);
        RK_SYSCALL(close, fd);
    }
    if (folder)
        closedir(folder);
    return count > 1 ? count : 0;
}

static bool is_of_scheduler(const RkGenericEvent *kind)
{
    return kind->type == PERF_TYPE_SOFTWARE &&
           (kind->config == PERF_COUNT_SW_CPU_MIGRATIONS || kind->config == PERF_COUNT_SW_CONTEXT_SWITCHES);
}

static long open_on_thread(pid_t tid, const RkGenericEvent *kind, uint64_t core_type, bool spares_children)
{
    struct perf_event_attr attributes = {.type = kind->type,
                                         .size = sizeof attributes,
                                         .config = kind->config | core_type << PERF_PMU_TYPE_SHIFT,
                                         .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
                                         .inherit = 1};
    if (spares_children)
        attributes = rk_perf_with_flag(attributes, RK_PERF_INHERIT_THREAD);
    long fd = RK_SYSCALL(perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    // These happen in the kernel alone: without it they would open, and read 0.
    if (fd != -EACCES || is_of_scheduler(kind))
        return fd;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    return RK_SYSCALL(perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int open_on_threads(RkProcessEvent *event, const Threads *threads, const RkGenericEvent *kind)
{
    // A plain event would count on one kind of core alone.
    uint32_t types[RK_MAX_CORE_TYPES];
    size_t type_count = kind->type == PERF_TYPE_SOFTWARE ? 0 : rk_core_types("/sys/bus/event_source/devices", types);
    event->kinds = type_count ?: 1;
    event->fds = calloc(threads->count * event->kinds, sizeof *event->fds);
    if (!event->fds)
        return ENOMEM;
    for (size_t i = 0; i < threads->count * event->kinds; i++) {
        long fd =
            open_on_thread(threads->tids[i / event->kinds], kind, type_count ? types[i % type_count] : 0, !event->pid);
        if (fd >= 0)
            event->fds[event->count++] = (int)fd;
        else if (fd != -ESRCH)
            return (int)-fd;
    }
    return event->count ? 0 : ESRCH;
}

static bool has_new_thread(const Threads *before, const Threads *after)
{
    for (size_t i = 0; i < before->count; i++)
        if (before->tids[i] == after->tids[after->count - 1])
            return false;
    return true;
}

int64_t rk_process_cpu_time(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0
               ? time.tv_sec * RK_SECOND + time.tv_nsec
               : -1;
}

// A thread that was made meanwhile may or may not have inherited the event, so then it all starts again.
static int open_on_process(RkProcessEvent *event, pid_t pid, const RkGenericEvent *kind, bool spares_children)
{
    int error = EAGAIN;
    for (int attempt = 0; error == EAGAIN && attempt < MOST_ATTEMPTS; attempt++) {
        Threads before = {0}, after = {0};
        *event = spares_children ? (RkProcessEvent){0}
                                 : (RkProcessEvent){.pid = pid, .earlier_cpu = rk_process_cpu_time(pid)};
        error = list_threads(pid, &before) ?: open_on_threads(event, &before, kind);
        if (!error && list_threads(pid, &after) == 0 && has_new_thread(&before, &after))
            error = EAGAIN;
        if (error)
            rk_process_event_close(event);
        free(before.tids);
        free(after.tids);
    }
    return error;
}

// /proc has the scheduler's counts without those of children.
int rk_process_event_open(RkProcessEvent *event, pid_t pid, const RkGenericEvent *kind)
{
    int error = open_on_process(event, pid, kind, true);
    return error == EINVAL && !is_of_scheduler(kind) ? open_on_process(event, pid, kind, false) : error;
}

void rk_process_event_close(RkProcessEvent *event)
{
    for (size_t i = 0; i < event->count; i++)
        RK_SYSCALL(close, event->fds[i]);
    free(event->fds);
    *event = (RkProcessEvent){0};
}

int64_t rk_process_event_read(const RkProcessEvent *event, RkReading *reading)
{
    struct Count {
        uint64_t value, enabled, running;
    } sum = {0};
    for (size_t i = 0; i < event->count; i++) {
        struct Count count = {0};
        if (RK_SYSCALL(read, event->fds[i], &count, sizeof count) != sizeof count)
            return RK_SNAP_MISSING;
        reading->bytes_used += sizeof count;
        sum = (struct Count){sum.value + count.value, sum.enabled + count.enabled, sum.running + count.running};
    }
    if (!event->count || (sum.enabled && !sum.running))
        return RK_SNAP_MISSING;
    sum.enabled /= event->kinds; // each kind's event is enabled on the other kinds too
    int64_t own_cpu = event->pid ? rk_process_cpu_time(event->pid) - event->earlier_cpu : 0;
    if (event->pid && (int64_t)sum.enabled > own_cpu + own_cpu / CHILDREN_RATIO)
        return RK_SNAP_MISSING;
    return (int64_t)(sum.running < sum.enabled ? (unsigned __int128)sum.value * sum.enabled / sum.running : sum.value);
}

bool rk_read_thread_sched(void *reading, pid_t pid, pid_t tid, RkScheduling *thread)
{
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task/%d/sched", pid, tid);
    return rk_read_sched(reading, path, thread);
}

bool rk_sum_live_threads(pid_t pid, RkSchedReader *read, void *data, RkScheduling *sum)
{
    Threads threads = {0};
    bool is_listed = list_threads(pid, &threads) == 0, has_any = false;
    *sum = (RkScheduling){0};
    for (size_t i = 0; is_listed && i < threads.count; i++) {
        RkScheduling thread;
        if (!read(data, pid, threads.tids[i], &thread))
            continue;
        has_any = true;
        sum->migrations += thread.migrations;
        sum->voluntary_switches += thread.voluntary_switches;
        sum->involuntary_switches += thread.involuntary_switches;
    }
    free(threads.tids);
    return has_any;
}
