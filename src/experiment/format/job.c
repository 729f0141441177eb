// Only mkdir, rename and O_EXCL are relied on: many parallel file systems have no locks.
#include "experiment/format/job.h"

#include "experiment/base/files.h"
#include "experiment/format/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

// In microseconds. Replacing the experiment of a large job takes a while.
enum { FIRST_PAUSE = 1000, LONGEST_PAUSE = 500 * 1000, PATIENCE = 600 * G_USEC_PER_SEC };

// How long the other ranks get to finish the job's last run, before -O gives up replacing it.
enum { FINISHING_TRIES = 100, FINISHING_PAUSE = 100 * 1000 };

// How long a rank whose program could not be started waits for the others to find the same.
enum { WITHDRAWING_TRIES = 50, WITHDRAWING_PAUSE = 20 * 1000 };

static char *claims_folder(const char *experiment, uint64_t id)
{
    return g_strdup_printf("%s/" RK_JOB_PREFIX "%016" PRIx64, experiment, id);
}

static char *claim_file(const char *experiment, uint64_t id, uint32_t rank)
{
    g_autofree char *folder = claims_folder(experiment, id);
    return g_strdup_printf("%s/%u", folder, rank);
}

// Fails if the experiment is not there, is another job's, or has this rank already.
static bool claim(const char *experiment, const RkJob *job)
{
    g_autofree char *path = claim_file(experiment, job->id, job->rank);
    g_auto(RkFd) fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd >= 0;
}

static int compare_numbered_names(const void *a, const void *b)
{
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    return (int)strlen(first) - (int)strlen(second) ?: strcmp(first, second);
}

// The oldest comes first, so that ranks which run several programs in turn agree on each one's experiment.
static char *claim_default(const RkJob *job)
{
    g_autoptr(GPtrArray) names = rk_list_folder(".", NULL);
    if (!names)
        return NULL;
    g_ptr_array_sort(names, compare_numbered_names);
    for (size_t i = 0; i < names->len; i++)
        if (rk_default_number(names->pdata[i]) && claim(names->pdata[i], job))
            return g_strdup(names->pdata[i]);
    return NULL;
}

static char *find(const char *path, const RkJob *job)
{
    if (!path)
        return claim_default(job);
    return claim(path, job) ? g_strdup(path) : NULL;
}

// How the paths begin of all experiments that were put aside from this one's place.
static char *old_prefix(const char *path)
{
    g_autofree char *bare = rk_without_last_slashes(path);
    g_autofree char *parent = g_path_get_dirname(bare), *name = g_path_get_basename(bare);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strdup_printf("%s/.reckon-replaced-%.16s-", parent, digest);
}

// Where the experiment that is being replaced waits until a program has started.
static char *old_experiment(const char *path, const RkJob *job)
{
    static uint64_t own_id; // a process id would come again in the next container
    own_id = own_id ?: (uint64_t)g_random_int() << 32 | g_random_int();
    g_autofree char *prefix = old_prefix(path);
    return g_strdup_printf("%s%016" PRIx64, prefix, job->ranks > 1 ? job->id : own_id);
}

static void bring_back_old(const char *path, const RkJob *job)
{
    g_autofree char *old = old_experiment(path, job);
    (void)rename(old, path);
}

static char *create(const char *path, bool replace, const RkJob *job, GError **error)
{
    g_autofree char *bare = replace ? rk_without_last_slashes(path) : NULL;
    if (!replace || lstat(bare, &(struct stat){0}) < 0)
        return rk_experiment_create(path, false, error);
    g_autofree char *claims = claims_folder(path, job->id), *old = old_experiment(path, job);
    for (int i = 0; i < FINISHING_TRIES && rk_is_real_folder(claims) && !rk_experiment_is_removable(path, NULL); i++)
        g_usleep(FINISHING_PAUSE);
    if (!rk_experiment_is_removable(path, error))
        return NULL;
    if (rename(bare, old) < 0)
        return rk_fail_errno_null(error, "replace", path);
    char *experiment = rk_experiment_create(path, false, error);
    if (!experiment)
        bring_back_old(path, job);
    return experiment;
}

static void undo(const char *experiment, const RkJob *job)
{
    if (rk_experiment_remove(experiment, NULL))
        bring_back_old(experiment, job);
}

// The folder of claims comes last, since it tells the other ranks that all is ready.
static char *create_and_claim(const char *path, bool replace, const RkJob *job, GError **error)
{
    g_autofree char *experiment = create(path, replace, job, error);
    if (!experiment)
        return NULL;
    g_autofree char *claims = claims_folder(experiment, job->id);
    if (mkdir(claims, 0777) == 0 && claim(experiment, job))
        return g_steal_pointer(&experiment);
    rk_fail_errno(error, "claim a rank in", claims);
    undo(experiment, job);
    return NULL;
}

// Beside the experiment, and named after the job, so that one left by a killed rank holds up no other job.
static char *turn_folder(const char *path, const RkJob *job)
{
    g_autofree char *whole = g_canonicalize_filename(path ?: "test.er", NULL);
    g_autofree char *parent = g_path_get_dirname(whole);
    return g_strdup_printf("%s/.reckon-" RK_JOB_PREFIX "%016" PRIx64, parent, job->id);
}

char *rk_experiment_join(const char *path, bool replace, const RkJob *job, GError **error)
{
    if (job->ranks <= 1)
        return create(path, replace, job, error);
    g_autofree char *turn = turn_folder(path, job);
    for (int waited = 0, pause = FIRST_PAUSE; waited < PATIENCE; pause = MIN(2 * pause, LONGEST_PAUSE)) {
        char *experiment = find(path, job);
        if (experiment)
            return experiment;
        if (mkdir(turn, 0777) == 0) {
            experiment = find(path, job) ?: create_and_claim(path, replace, job, error);
            rmdir(turn);
            return experiment;
        }
        if (errno != EEXIST)
            return rk_fail_errno_null(error, "create", path ?: "an experiment here");
        g_usleep(pause);
        waited += pause;
    }
    rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
            "another rank began to make the experiment, and has not finished; if it was killed, remove %s", turn);
    return NULL;
}

bool rk_experiment_is_provisional(const char *experiment, const RkJob *job)
{
    g_autofree char *old = old_experiment(experiment, job);
    return rk_is_real_folder(old);
}

// Removes what runs that were killed had put aside. An empty folder is the last step of such a removal.
static void remove_leftovers(const char *experiment, const char *own)
{
    g_autofree char *prefix = old_prefix(experiment), *parent = g_path_get_dirname(prefix);
    g_autofree char *start = g_path_get_basename(prefix), *own_start = g_path_get_basename(own);
    g_autoptr(GPtrArray) names = rk_list_folder(parent, NULL);
    for (size_t i = 0; names && i < names->len; i++) {
        if (!g_str_has_prefix(names->pdata[i], start) || g_str_has_prefix(names->pdata[i], own_start))
            continue;
        g_autofree char *path = g_build_filename(parent, names->pdata[i], NULL);
        if (rmdir(path) < 0)
            rk_experiment_remove(path, NULL);
    }
}

bool rk_experiment_confirm(const char *experiment, const RkJob *job, GError **error)
{
    // Of the ranks that call rename on the old experiment, one succeeds, and removes it.
    g_autofree char *old = old_experiment(experiment, job);
    g_autofree char *going = g_strdup_printf("%s-%08x", old, g_random_int());
    if (job->rank == 0)
        remove_leftovers(experiment, old);
    return rename(old, going) < 0 || rk_experiment_remove(going, error);
}

typedef enum { AWAIT_ABSENT_RANKS, IGNORE_ABSENT_RANKS } Absence;

static bool has_withdrawn(const char *experiment, const RkJob *job, uint32_t rank, Absence absence)
{
    g_autofree char *path = claim_file(experiment, job->id, rank);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size > 0 : absence == IGNORE_ABSENT_RANKS && rank != job->rank;
}

// Each rank starts with its neighbour, so that they do not all ask about the same files.
static bool have_all_withdrawn(const char *experiment, const RkJob *job, Absence absence)
{
    for (uint32_t i = 1; i <= job->ranks; i++)
        if (!has_withdrawn(experiment, job, (job->rank + i) % job->ranks, absence))
            return false;
    return true;
}

// The name may have passed to the job's next run before the turn comes.
static void undo_if_all_have_withdrawn(const char *experiment, const RkJob *job, Absence absence)
{
    g_autofree char *turn = turn_folder(experiment, job);
    if (mkdir(turn, 0777) < 0)
        return;
    if (have_all_withdrawn(experiment, job, absence))
        undo(experiment, job);
    rmdir(turn);
}

void rk_experiment_withdraw(const char *experiment, const RkJob *job)
{
    if (job->ranks <= 1) {
        undo(experiment, job);
        return;
    }
    g_autofree char *own = claim_file(experiment, job->id, job->rank);
    if (truncate(own, 1) < 0)
        return;
    if (have_all_withdrawn(experiment, job, AWAIT_ABSENT_RANKS))
        undo_if_all_have_withdrawn(experiment, job, AWAIT_ABSENT_RANKS);
    // Once one rank has failed, the launcher kills the rest, so a late one may never come.
    for (int i = 0; i < WITHDRAWING_TRIES && (has_withdrawn(experiment, job, job->rank, AWAIT_ABSENT_RANKS) ||
                                              rk_experiment_is_provisional(experiment, job));
         i++)
        g_usleep(WITHDRAWING_PAUSE);
    if (rk_experiment_is_provisional(experiment, job))
        undo_if_all_have_withdrawn(experiment, job, IGNORE_ABSENT_RANKS);
}
