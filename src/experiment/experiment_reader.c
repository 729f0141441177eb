#include "experiment/experiment_reader.h"

#include "experiment/base/files.h"
#include "experiment/base/signal_names.h"
#include "experiment/cluster/leader.h"
#include "experiment/format/directory.h"
#include "experiment/job_warnings.h"
#include "experiment/read/recording_reader.h"

#include <inttypes.h>
#include <math.h>

// A recording's place on the calendar, in nanoseconds.
typedef struct {
    RkRecording *recording;
    int64_t date;
    int64_t length;
} Period;

typedef struct {
    RkDataset *dataset;
    const char *path;
    bool has_several_recordings;
    GArray *periods;
    uint64_t processes, threads, packets, lost;
    uint64_t gc_nanoseconds;
    int64_t ranks;
    RkJobWarnings *job_warnings;
    bool has_exit;
    RkExitRow exit; // the first that tells of a failure
    bool is_running;
    bool partial;
} Experiment;

static double seconds(int64_t nanoseconds)
{
    return nanoseconds / 1e9;
}

static void read_facts(const Experiment *experiment, const RkLog *log)
{
    RK_EACH_ROW (RkFactRow, row, log, RK_TABLE_FACTS)
        rk_dataset_set_fact(experiment->dataset, rk_log_text(log, row->key), rk_log_text(log, row->title), "%s",
                            rk_log_text(log, row->value));
}

static void read_warnings(const Experiment *experiment, const RkLog *log)
{
    const RkOriginRow *origin = rk_log_last_row(log, RK_TABLE_ORIGINS);
    g_autoptr(GHashTable) last_rows = g_hash_table_new(g_int64_hash, g_int64_equal);
    RK_EACH_ROW (RkWarningRow, row, log, RK_TABLE_WARNINGS)
        g_hash_table_insert(last_rows, rk_unconst(&row->key), rk_unconst(row));
    RK_EACH_ROW (RkWarningRow, row, log, RK_TABLE_WARNINGS) {
        if (g_hash_table_lookup(last_rows, &row->key) != row || row->sentence == 0)
            continue;
        const char *sentence = rk_log_text(log, row->sentence);
        if (origin->ranks > 1)
            rk_job_warnings_add(experiment->job_warnings, origin->rank, rk_log_text(log, row->key), sentence);
        else
            rk_dataset_warn(experiment->dataset, "%s: %s", experiment->path, sentence);
    }
}

static void read_exit(Experiment *experiment, const RkLog *log)
{
    if (rk_log_size(log, RK_TABLE_EXITS) == 1)
        return;
    const RkExitRow *exit = rk_log_last_row(log, RK_TABLE_EXITS);
    if (experiment->exit.code == 0 && experiment->exit.signal == 0)
        experiment->exit = *exit;
    experiment->has_exit = true;
    experiment->partial |= exit->signal != 0;
}

// The `finished` file tells a log that has lost its end from one whose writer never got there.
static void check_ending(Experiment *experiment, const RkLog *log, const char *label, bool was_finished)
{
    RkDataset *dataset = experiment->dataset;
    const RkCommitRow *commit = rk_log_last_row(log, RK_TABLE_COMMITS);
    bool has_ended = commit->stage >= RK_STAGE_ENDED;
    bool is_damaged = log->obstacle && !g_error_matches(log->obstacle, RK_EXPERIMENT_ERROR, RK_EXPERIMENT_ERROR_CUT);
    experiment->partial |= !has_ended || commit->cut_short != 0;

    if (commit->cut_short != 0)
        rk_dataset_warn(dataset, "%s: the recording stops at %.1f s, before the program did: %s", label,
                        seconds(commit->time), rk_log_text(log, commit->cut_short));
    if (is_damaged || (was_finished && commit->stage < RK_STAGE_NAMED)) {
        g_autofree char *cause =
            log->obstacle ? g_strdup(log->obstacle->message) : g_strconcat(log->path, " is cut short", NULL);
        if (has_ended)
            rk_dataset_warn(dataset, "%s; no packet is missing, but the names stored for addresses may be", cause);
        else
            rk_dataset_warn(dataset, "%s; all that was recorded after the first %.1f s is missing", cause,
                            seconds(commit->time));
    } else if (!has_ended && log->is_locked) {
        experiment->is_running = true;
        rk_dataset_warn(dataset, "%s is still being recorded; this is the run so far", experiment->path);
    } else if (!has_ended) {
        rk_dataset_warn(dataset,
                        "%s is incomplete: collect was killed, or could not write, %.1f s into the run; the last "
                        "second before that may be missing, and all that came later is",
                        label, seconds(commit->time));
    }
}

static void read_recording(Experiment *experiment, const RkNumbering *common, const RkMember *member)
{
    const RkLog *log = member->log;
    if (experiment->periods->len == 0)
        read_facts(experiment, log);
    check_ending(experiment, log, experiment->has_several_recordings ? member->folder : experiment->path,
                 member->was_finished);
    read_warnings(experiment, log);
    read_exit(experiment, log);

    uint64_t missing = 0;
    RkRecording *recording = rk_recording_load(experiment->dataset, common, member);
    rk_recording_load_packets(experiment->dataset, recording, member, &experiment->packets, &missing);
    experiment->partial |= missing > 0;

    const RkOriginRow *origin = rk_log_last_row(log, RK_TABLE_ORIGINS);
    const RkCommitRow *commit = rk_log_last_row(log, RK_TABLE_COMMITS);
    g_array_append_vals(experiment->periods, &(Period){recording, origin->date, commit->time}, 1);
    experiment->ranks = MAX(experiment->ranks, origin->ranks);
    experiment->lost += commit->lost;
    RK_EACH_ROW (RkCollectionRow, row, log, RK_TABLE_COLLECTIONS)
        experiment->gc_nanoseconds += row->duration;
    experiment->processes += rk_log_size(log, RK_TABLE_PROCESSES) - 1;
    experiment->threads += rk_log_size(log, RK_TABLE_THREADS) - 1;
}

// One rank's damage does not keep the others from being reported.
static bool read_recordings(Experiment *experiment, GError **error)
{
    g_autofree char *parent = g_build_filename(experiment->path, RK_RECORDINGS_FOLDER, NULL);
    g_autoptr(GPtrArray) names = rk_is_real_folder(parent) ? rk_list_folder(parent, error) : g_ptr_array_new();
    if (!names)
        return false;
    for (size_t i = names->len; i-- > 0;)
        if (g_str_has_prefix(names->pdata[i], "."))
            g_ptr_array_remove_index(names, i);
    if (names->len == 0)
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED, "%s holds no recording: %s is missing or empty",
                       experiment->path, parent);

    experiment->has_several_recordings = names->len > 1;
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < names->len; i++)
        g_ptr_array_add(folders, g_build_filename(parent, names->pdata[i], NULL));
    g_autoptr(RkJointLog) joint = rk_leader_read_logs(experiment->dataset, folders);
    g_auto(RkNumbering) common = rk_recordings_load_common(experiment->dataset, experiment->path, joint->common);
    for (size_t i = 0; i < joint->members->len; i++) {
        RkMember *member = joint->members->pdata[i];
        if (member->log) {
            read_recording(experiment, &common, member);
            continue;
        }
        rk_dataset_warn(experiment->dataset, "%s; that recording is left out", member->failure->message);
        experiment->partial = true;
        if (experiment->periods->len == 0 && i + 1 == joint->members->len)
            g_propagate_error(error, g_steal_pointer(&member->failure));
    }
    rk_leader_hand_out(experiment->dataset, &common);
    return experiment->periods->len > 0;
}

// Puts all recordings on the clock of the earliest, and returns the time until the last one ends.
static double align_recordings(const Experiment *experiment)
{
    int64_t start = INT64_MAX;
    RK_EACH (const Period, period, experiment->periods)
        start = MIN(start, period->date);
    double duration = 0;
    RK_EACH (const Period, period, experiment->periods) {
        period->recording->delay = (uint64_t)period->date - start;
        duration = MAX(duration, seconds(period->recording->delay) + seconds(period->length));
    }
    return duration;
}

static char *describe_ending(const Experiment *experiment)
{
    int64_t signal = experiment->exit.signal;
    if (!experiment->has_exit)
        return g_strdup(experiment->is_running ? "still running" : "unknown");
    if (signal == 0)
        return g_strdup_printf("exit status %" PRId64, experiment->exit.code);
    const char *name = rk_signal_name(signal);
    return name ? g_strconcat("killed by SIG", name, NULL) : g_strdup_printf("killed by signal %" PRId64, signal);
}

static int compare_ranks(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

// Such as "3, 8-11". Empty if there are none.
static GString *list_missing_ranks(const Experiment *experiment)
{
    enum { LONG_ENOUGH = 400 };
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(int64_t));
    for (size_t i = 0; i < experiment->periods->len; i++)
        g_array_append_val(found, g_array_index(experiment->periods, Period, i).recording->rank);
    g_array_sort(g_array_append_val(found, experiment->ranks), compare_ranks);
    GString *list = g_string_new(NULL);
    for (int64_t i = 0, next = 0; i < found->len && next < experiment->ranks; i++) {
        int64_t rank = g_array_index(found, int64_t, i);
        if (rank > next && list->len > LONG_ENOUGH)
            return g_string_append(list, ", ...");
        if (rank > next)
            g_string_append_printf(list, "%s%" PRId64, list->len ? ", " : "", next);
        if (rank > next + 1)
            g_string_append_printf(list, "-%" PRId64, rank - 1);
        next = MAX(next, MIN(rank, experiment->ranks - 1) + 1);
    }
    return list;
}

static void warn_of_losses(Experiment *experiment)
{
    if (experiment->lost > 0) {
        rk_dataset_warn(experiment->dataset, "%s: %" PRIu64 " %s lost while recording", experiment->path,
                        experiment->lost, experiment->lost == 1 ? "packet was" : "packets were");
        experiment->partial = true;
    }
    g_autoptr(GString) missing = list_missing_ranks(experiment);
    if (missing->len > 0) {
        bool is_one = !strpbrk(missing->str, ",-");
        rk_dataset_warn(experiment->dataset,
                        "%s: only %u of the job's %" PRId64 " ranks have a recording; %s %s %s left out",
                        experiment->path, experiment->periods->len, experiment->ranks, is_one ? "rank" : "ranks",
                        missing->str, is_one ? "is" : "are");
        // Ranks that are each given a name of their own, and do not trace MPI, are whole runs.
        experiment->partial |= experiment->has_several_recordings || rk_dataset_has_feature(experiment->dataset, "mpi");
    }
}

static void summarise(const Experiment *experiment, const RkMarker *marker)
{
    RkDataset *dataset = experiment->dataset;
    RkExitRow exit = experiment->exit;
    RkRunSummary summary = {
        .duration = align_recordings(experiment),
        .exit_status = NAN,
        .lost = experiment->lost,
        .partial = experiment->partial,
        .gc_duration = seconds((int64_t)experiment->gc_nanoseconds),
    };
    if (experiment->has_exit)
        summary.exit_status = exit.signal ? 128.0 + exit.signal : exit.code;
    rk_dataset_add_summary(dataset, summary);

    g_autofree char *ending = describe_ending(experiment);
    rk_dataset_set_fact(dataset, "format", "Format", "Reckon experiment %u.%u", marker->major, marker->minor);
    rk_dataset_set_fact(dataset, "duration", "Duration", "%.3f s", summary.duration);
    rk_dataset_set_fact(dataset, "ending", "Ending", "%s", ending);
    if (experiment->has_several_recordings)
        rk_dataset_set_fact(dataset, "recordings", "Recordings", "%u", experiment->periods->len);
    rk_dataset_set_fact(dataset, "processes", "Processes", "%" PRIu64, experiment->processes);
    rk_dataset_set_fact(dataset, "threads", "Threads", "%" PRIu64, experiment->threads);
    rk_dataset_set_fact(dataset, "packets", "Packets", "%" PRIu64, experiment->packets);
}

bool rk_experiment_read(RkDataset *dataset, const char *path, GError **error)
{
    g_autoptr(GArray) periods = g_array_new(false, false, sizeof(Period));
    g_autoptr(RkJobWarnings) job_warnings = rk_job_warnings_new();
    Experiment experiment = {.dataset = dataset, .path = path, .periods = periods, .job_warnings = job_warnings};
    RkMarker marker;
    if (!rk_marker_read(path, &marker, error) || !read_recordings(&experiment, error))
        return false;
    rk_job_warnings_tell(job_warnings, dataset, path, experiment.ranks);
    warn_of_losses(&experiment);
    summarise(&experiment, &marker);
    return true;
}
