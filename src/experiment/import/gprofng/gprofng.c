#include "experiment/import/gprofng/gprofng.h"

#include "experiment/base/files.h"
#include "experiment/dataset/fate_file.h"
#include "experiment/import/foreign_file.h"
#include "experiment/import/gprofng/experiment.h"
#include "experiment/import/gprofng/frame_info.h"

#include <inttypes.h>
#include <math.h>

#define LOG_START "<experiment "

enum { SECOND = 1000000000, NOTES_LIMIT = 1 << 12 };

// Ticks count as lost if they miss this share of the CPU time, and more than a few of them.
static const double LOST_SHARE = 0.1, LOST_TICKS = 5;

static char *read_start(const char *folder, const char *name, size_t limit)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_auto(RkFd) fd = rk_open_regular(path, true, &(struct stat){0}, NULL);
    char *text = g_malloc0(limit + 1);
    if (fd >= 0)
        rk_read_at(fd, 0, text, limit);
    return text;
}

static off_t size_of(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

bool rk_gprofng_recognises(const char *folder)
{
    g_autofree char *start = read_start(folder, RK_GP_LOG_FILE, 256);
    return strstr(start, LOG_START) || size_of(folder, RK_GP_FRAMES_FILE) >= 0;
}

static void clear_experiment(RkGpExperiment *experiment)
{
    for (RkGpKind kind = 0; kind < RK_GP_KINDS; kind++)
        g_clear_pointer(&experiment->sinks[kind], rk_packet_sink_free);
    g_clear_pointer(&experiment->snapshots, rk_packet_sink_free);
    g_clear_pointer(&experiment->fates, rk_fates_free);
    g_hash_table_unref(experiment->files);
    g_free(experiment->archive);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RkGpExperiment, clear_experiment)

// No build id is recorded. So a file outside the archive counts only on the same machine, and if it is older than the
// run, whose start is known to the second.
static int64_t trusted_date(const char *folder, const RkGpLog *log)
{
    g_autofree char *path = g_build_filename(folder, RK_GP_LOG_FILE, NULL);
    struct stat status;
    if (!g_str_equal(log->host, g_get_host_name()) || stat(path, &status) != 0)
        return 0;
    return MIN((log->date + 1) * SECOND, rk_modified_time(&status));
}

// The name of a descendant is its parent's and one more step: _f1.er, _f1_x1.er. Parents thus sort first.
static bool import_descendants(RkGpExperiment *experiment, const RkGpLog *top, GError **error)
{
    g_autoptr(GPtrArray) names = rk_list_folder(experiment->path, error);
    if (!names)
        return false;
    g_autoptr(GHashTable) commands = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *folder = g_build_filename(experiment->path, name, NULL);
        if (name[0] != '_' || !rk_is_real_folder(folder))
            continue;
        bool is_idle = size_of(folder, RK_GP_FRAMES_FILE) == 0;
        g_autoptr(GError) failure = NULL;
        g_autoptr(RkGpLog) log = rk_gp_log_read(folder, &failure);
        if (!log) {
            if (!is_idle)
                rk_dataset_warn(experiment->dataset, "%s; that process is left out", failure->message);
            experiment->is_partial |= !is_idle;
            continue;
        }
        g_autofree char *parent = g_strdup_printf("%.*s.er", (int)(strrchr(name, '_') - name), name);
        const char *command = *log->command ? log->command : g_hash_table_lookup(commands, parent) ?: top->command;
        g_hash_table_insert(commands, g_strdup(name), g_strdup(command));
        if (!is_idle && !rk_gp_import_process(experiment, folder, log, command, error))
            return false;
        if (is_idle)
            rk_gp_weigh_ticks(experiment, folder, log, 0);
    }
    return true;
}

static bool finish_packets(RkGpExperiment *experiment, GError **error)
{
    for (RkGpKind kind = 0; kind < RK_GP_KINDS; kind++)
        if (experiment->sinks[kind] && !rk_packet_sink_flush(experiment->sinks[kind], error))
            return false;
    if (experiment->snapshots && !rk_packet_sink_flush(experiment->snapshots, error))
        return false;
    if (experiment->fates)
        experiment->recording->fates = rk_fate_file_adopt(g_steal_pointer(&experiment->fates));
    return true;
}

static void warn_of_faults(RkGpExperiment *experiment, const RkGpLog *log)
{
    RkDataset *dataset = experiment->dataset;
    const char *path = experiment->path;
    double unsampled = experiment->used_seconds - experiment->sampled_seconds;
    if (unsampled > LOST_SHARE * experiment->used_seconds &&
        unsampled > (LOST_TICKS + (double)experiment->processes) * (double)log->tick / 1e6) {
        rk_dataset_warn(dataset,
                        "%s: gprofng lost clock ticks: its samples stand for %.3f s of the %.3f s of CPU time that "
                        "the run used, so totalcpu is too low, and its shares may be skewed",
                        path, experiment->sampled_seconds, experiment->used_seconds);
        experiment->is_partial = true;
    }
    if (experiment->blind_reallocs > 0)
        rk_dataset_warn(dataset,
                        "%s: gprofng does not record which block a realloc replaces, so up to %" PRIu64
                        " such blocks count as leaks; leaks, peaks and lifetimes may be too high",
                        path, experiment->blind_reallocs);
    if (experiment->lost_frees > 0)
        rk_dataset_warn(dataset,
                        "%s: %" PRIu64 " blocks got an address whose release gprofng did not record; they count as "
                        "leaks",
                        path, experiment->lost_frees);
    if (experiment->unknown_waits > 0)
        rk_dataset_warn(dataset,
                        "%s: for %" PRIu64 " waits neither the stack nor the program's code tells the kind of call, so "
                        "they do not count as contention",
                        path, experiment->unknown_waits);
    if (experiment->stackless_events > 0)
        rk_dataset_warn(dataset, "%s: the call stacks of %" PRIu64 " events are missing; they count only in <Total>",
                        path, experiment->stackless_events);
    if (experiment->unusable_events > 0)
        rk_dataset_warn(dataset, "%s: %" PRIu64 " events are of an unknown kind or marked as faulty, and are left out",
                        path, experiment->unusable_events);
    if (experiment->unfinished_processes > 0)
        rk_dataset_warn(dataset,
                        "%s: %" PRIu64 " of its %" PRIu64 " processes logged no end: killed, or still running; this is "
                        "the run so far",
                        path, experiment->unfinished_processes, experiment->processes);
    experiment->is_partial |= experiment->unusable_events > 0 || experiment->unfinished_processes > 0;
}

static void describe(const RkGpExperiment *experiment, const RkGpLog *log)
{
    RkDataset *dataset = experiment->dataset;
    double duration = (double)(experiment->end - log->start) / SECOND;
    rk_dataset_add_summary(
        dataset, (RkRunSummary){duration, NAN, (double)experiment->unusable_events, .partial = experiment->is_partial});
    rk_dataset_set_date(dataset, log->date);
    rk_dataset_set_fact(dataset, "folder", "Folder", "%s", log->folder);
    rk_dataset_set_fact(dataset, "host", "Host", "%s", log->host);
    rk_dataset_set_fact(dataset, "system", "System", "%s %s", log->system, log->machine);
    rk_dataset_set_fact(dataset, "version", "Recorded by", "gprofng %s", log->collector);
    rk_dataset_set_fact(dataset, "command", "Command", "%s", log->command);
    if (experiment->sinks[RK_GP_CLOCK])
        rk_dataset_set_fact(dataset, "clock", "Clock samples", "every %.3f ms of CPU time", (double)log->tick / 1e3);
    g_autofree char *notes = g_strdelimit(g_strstrip(read_start(experiment->path, "notes", NOTES_LIMIT)), "\n", ' ');
    if (*notes)
        rk_dataset_set_fact(dataset, "note", "Note", "%s", notes);
    rk_dataset_set_fact(dataset, "format", "Format", "gprofng experiment %s", log->version);
    rk_dataset_set_fact(dataset, "duration", "Duration", "%.3f s", duration);
    rk_dataset_set_fact(dataset, "processes", "Processes", "%" PRIu64, experiment->processes);
    rk_dataset_set_fact(dataset, "threads", "Threads", "%u", experiment->recording->threads->len);
    uint64_t packets = 0;
    for (RkGpKind kind = 0; kind < RK_GP_KINDS; kind++)
        packets += experiment->packets[kind];
    rk_dataset_set_fact(dataset, "packets", "Packets", "%" PRIu64, packets);
}

bool rk_gprofng_import(RkDataset *dataset, const char *folder, GError **error)
{
    g_autoptr(RkGpLog) log = rk_gp_log_read(folder, error);
    if (!log)
        return false;
    g_autofree char *name = g_path_get_basename(folder);
    bool is_descendant = name[0] == '_' && size_of(folder, "archives") < 0;
    g_auto(RkGpExperiment) experiment = {
        .dataset = dataset,
        .recording = rk_dataset_add_recording(dataset),
        .path = folder,
        .archive = g_build_filename(folder, is_descendant ? "../archives" : "archives", NULL),
        .date = trusted_date(folder, log),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rk_foreign_file_free),
    };
    experiment.recording->raw_start = log->start;
    experiment.recording->host = rk_catalog_add_text(rk_dataset_edit_catalog(dataset), log->host);
    if (!rk_gp_import_process(&experiment, folder, log, log->command, error) ||
        !import_descendants(&experiment, log, error) || !finish_packets(&experiment, error))
        return false;
    warn_of_faults(&experiment, log);
    describe(&experiment, log);
    return true;
}
