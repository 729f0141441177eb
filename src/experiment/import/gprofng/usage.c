// The file `overview`: what a process had used so far at each of gprofng's "samples", which are our snapshots.
#include "experiment/base/files.h"
#include "experiment/dataset/marks_reader.h"
#include "experiment/format/snapshot_counters.h"
#include "experiment/import/gprofng/experiment.h"

enum { RECORD_SIZE = 504, TIME_OFFSET = 8, SECOND = 1000000000, DISK_BLOCK = 512 };

// A time is seconds and then nanoseconds. The other counters are missing.
static const unsigned offsets[RK_SNAP_FIRST_EVENT] = {
    [RK_SNAP_UTIME] = 72,  [RK_SNAP_STIME] = 88,   [RK_SNAP_MINFLT] = 328,   [RK_SNAP_MAJFLT] = 336,
    [RK_SNAP_NVCSW] = 392, [RK_SNAP_NIVCSW] = 400, [RK_SNAP_DISKREAD] = 352, [RK_SNAP_DISKWRITTEN] = 360,
};

enum { STACK, THREAD, TIME, KIND, LENGTH, COUNTERS, COLUMNS = COUNTERS + RK_SNAP_FIRST_EVENT };

typedef struct {
    uint64_t time;
    uint64_t counters[RK_SNAP_FIRST_EVENT];
} Usage;

static uint64_t time_at(const uint8_t *bytes)
{
    return rk_gp_load(bytes, 8) * SECOND + rk_gp_load(bytes + 8, 8);
}

static bool read_usage(int fd, uint64_t number, Usage *usage)
{
    uint8_t record[RECORD_SIZE];
    if (fd < 0 || rk_read_at(fd, number * RECORD_SIZE, record, RECORD_SIZE) != RECORD_SIZE)
        return false;
    usage->time = time_at(record + TIME_OFFSET);
    for (size_t i = 0; i < RK_SNAP_FIRST_EVENT; i++)
        usage->counters[i] = i <= RK_SNAP_STIME ? time_at(record + offsets[i]) : rk_gp_load(record + offsets[i], 8);
    usage->counters[RK_SNAP_DISKREAD] *= DISK_BLOCK;
    usage->counters[RK_SNAP_DISKWRITTEN] *= DISK_BLOCK;
    return true;
}

static int open_usage(const char *folder, uint64_t *count)
{
    g_autofree char *path = g_build_filename(folder, "overview", NULL);
    struct stat status;
    int fd = rk_open_regular(path, true, &status, NULL);
    *count = fd < 0 ? 0 : status.st_size / RECORD_SIZE;
    return fd;
}

static int64_t growth(const Usage *before, const Usage *after, RkSnapshotCounter counter)
{
    int64_t difference = (int64_t)(after->counters[counter] - before->counters[counter]);
    return offsets[counter] ? MAX(difference, 0) : RK_SNAP_MISSING;
}

// The collector counts each signal as one tick, however many the kernel merged or never sent.
void rk_gp_weigh_ticks(RkGpExperiment *experiment, const char *folder, const RkGpLog *log, uint64_t microseconds)
{
    uint64_t count;
    g_auto(RkFd) fd = open_usage(folder, &count);
    Usage first, last;
    if (log->was_paused || !log->layouts[RK_GP_CLOCK][0].type || !read_usage(fd, 0, &first) ||
        !read_usage(fd, count - 1, &last))
        return;
    double used =
        ((double)growth(&first, &last, RK_SNAP_UTIME) + (double)growth(&first, &last, RK_SNAP_STIME)) / SECOND;
    experiment->used_seconds += used;
    experiment->sampled_seconds += MIN((double)microseconds / 1e6, used);
}

static RkPacketSink *sink_of(RkGpExperiment *experiment)
{
#define NAME(property, ...) #property,
    static const char *const columns[COLUMNS] = {"STACKID",      RK_THREAD_COLUMN,
                                                 RK_TIME_COLUMN, "SNAPKIND",
                                                 "SNAPTIME",     RK_SNAPSHOT_SUMS(NAME) RK_SNAPSHOT_LEVELS(NAME)};
    if (!experiment->snapshots)
        experiment->snapshots =
            rk_packet_sink_new(experiment->dataset, experiment->recording, RK_PACKET_SNAPSHOT, columns, COLUMNS);
    return experiment->snapshots;
}

bool rk_gp_import_usage(const RkGpProcess *process, GError **error)
{
    RkGpExperiment *experiment = process->experiment;
    uint64_t count;
    g_auto(RkFd) fd = open_usage(process->folder, &count);
    Usage before, after;
    if (!read_usage(fd, 0, &before))
        return true;
    for (uint64_t number = 1; number < count && read_usage(fd, number, &after) && after.time > before.time; number++) {
        bool is_last = number + 1 == count && process->log->has_ended;
        int64_t cells[COLUMNS] = {[THREAD] = (int64_t)process->first_thread,
                                  [TIME] = (int64_t)(after.time - experiment->recording->raw_start),
                                  [KIND] = !is_last                   ? RK_SNAPSHOT_PERIODIC
                                           : process->log->has_execed ? RK_SNAPSHOT_EXEC
                                                                      : RK_SNAPSHOT_EXIT,
                                  [LENGTH] = (int64_t)(after.time - before.time)};
        for (RkSnapshotCounter counter = 0; counter < RK_SNAP_FIRST_EVENT; counter++)
            cells[COUNTERS + counter] = growth(&before, &after, counter);
        const char *name = !is_last ? "" : process->log->has_execed ? "exec" : "exit";
        rk_intervals_append(experiment->recording, cells[THREAD], is_last ? INT64_MAX : cells[TIME], (int64_t)number,
                            rk_catalog_add_text(rk_dataset_edit_catalog(experiment->dataset), name));
        if (!rk_packet_sink_add(sink_of(experiment), cells, error))
            return false;
        before = after;
    }
    return true;
}
