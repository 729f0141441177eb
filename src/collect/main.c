#include "config.h"

#include "collect/base/yama.h"
#include "collect/diagnose.h"
#include "collect/launch.h"
#include "collect/perf/probe.h"
#include "collect/recorder/attach.h"
#include "collect/shared/preload.h"
#include "collect/shared/syscall.h"
#include "collect/tracers/mpi/launcher.h"
#include "collect/tracers/openmp/libomp.h"
#include "collect/tracers/race/tsan_program.h"
#include "experiment/base/out_of_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// Once the program runs it is the recorder that allocates, and its end does the program no harm.
void rk_end_out_of_memory(void)
{
    fputs("collect: out of memory, so the recording stops here; allow it more (see ulimit -a)\n", stderr);
    _exit(RK_EXIT_FAILED);
}

// A standard stream that is closed stays so for the program, but none of our files may take its number.
static void fill_standard_streams(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO) {
    }
    if (fd >= 0)
        close(fd);
}

// Otherwise the ids of our processes would name others there.
static bool check_proc(GError **error)
{
    g_autofree char *seen = g_file_read_link("/proc/self", NULL);
    if (seen && strtol(seen, NULL, 10) == getpid())
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                "/proc is missing or belongs to another PID namespace; mount it, as unshare --mount-proc does");
    return false;
}

static char *find_library(const char *name, GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *relative = g_build_filename(RK_AGENT_FROM_BINDIR, name, NULL);
    g_autofree char *path = g_canonicalize_filename(relative, folder);
    if (access(path, R_OK) == 0)
        return g_steal_pointer(&path);
    g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(errno),
                "cannot read %s: %s; run an installed collect, and keep its bin and lib folders together", path,
                g_strerror(errno));
    return NULL;
}

static char *find_agent(const RkOptions *options, GError **error)
{
    if (options->trace.kinds & RK_TRACE_MPI)
        return find_library("libreckon-mpi.so", error);
    return find_library(options->trace.kinds & ~RK_TRACE_RACE ? "libreckon-trace.so" : "libreckon-agent.so", error);
}

static bool add_companion(RkChannel *channel, char *owned_path)
{
    g_autofree char *path = owned_path;
    if (path)
        rk_channel_add_companion(channel, path);
    return path != NULL;
}

static bool add_companions(const RkOptions *options, const char *program, RkChannel *channel, GError **error)
{
    return (!options->openmp || add_companion(channel, find_library("libreckon-openmp.so", error))) &&
           (options->openmp != RK_OPENMP_ON_LIBOMP || add_companion(channel, rk_find_libomp(program, error)));
}

static int refuse_program(const char *name, int error, bool exists)
{
    if (error == ENOENT && exists)
        rk_say("cannot run %s: its interpreter or loader is missing; check its first line, line ending included", name);
    else if (error == ENOENT && !strchr(name, '/') && access(name, X_OK) == 0)
        rk_say("%s is not in PATH; for the one in this folder, write ./%s", name, name);
    else if (error == ENOENT)
        rk_say("%s: no such program%s", name, strchr(name, '/') ? "" : " in PATH");
    else if (error == EACCES)
        rk_say("cannot run %s: it is not a file that you may execute", name);
    else
        rk_say("cannot run %s: %s", name, g_strerror(error));
    return error == ENOENT ? RK_EXIT_NOT_FOUND : error == EAGAIN ? RK_EXIT_FAILED : RK_EXIT_CANNOT_RUN;
}

// Returns the socket to the recorder, or -1 once the reason has been told.
static int start_recorder(const RkOptions *options, const char *experiment, RkChannel *channel, pid_t *pid)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 || (*pid = fork()) < 0) {
        rk_say("cannot start the recorder: %s", g_strerror(errno));
        return -1;
    }
    if (*pid == 0)
        exit(rk_recorder_run(options, experiment, channel, ends[1]));
    close(ends[1]);
    RkControlMessage ready;
    return rk_control_receive(ends[0], &ready) ? ends[0] : -1;
}

// Only the system call tells a zombie's usage without reaping it.
static struct rusage usage_of(pid_t zombie)
{
    struct rusage usage = {0};
    RK_SYSCALL(waitid, P_PID, zombie, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT, &usage);
    return usage;
}

static void await_recorder(const RkOptions *options, int socket, pid_t recorder, pid_t program)
{
    RkControlMessage message;
    while (rk_control_receive(socket, &message)) {
        if (message.kind == RK_CONTROL_DETACHED)
            return;
        waitpid(program, NULL, 0);
        if (options->wait) // nothing more comes, and orphans may have to be reaped meanwhile
            break;
    }
    waitpid(program, NULL, WNOHANG);
    int status = 0;
    pid_t ended = waitpid(recorder, &status, WNOHANG);
    while (ended >= 0 && ended != recorder)
        ended = wait(&status);
    if (ended == recorder && WIFSIGNALED(status))
        rk_say("the recorder died (%s): the experiment ends early", g_strsignal(WTERMSIG(status)));
}

static int record_attached(const RkOptions *options, const char *experiment, RkChannel *channel)
{
    int status = rk_recorder_run(options, experiment, channel, -1);
    if (rk_experiment_is_provisional(experiment, &options->job))
        rk_experiment_withdraw(experiment, &options->job);
    return status;
}

static void give_up(const RkOptions *options, const char *experiment, RkSentinel *sentinel, int socket, pid_t recorder)
{
    rk_sentinel_stop(sentinel);
    if (socket >= 0)
        close(socket);
    if (recorder > 0)
        waitpid(recorder, NULL, 0);
    rk_experiment_withdraw(experiment, &options->job);
}

static int run(const RkOptions *options, const char *path, GError **error)
{
    g_autofree char *agent = check_proc(error) ? find_agent(options, error) : NULL;
    g_autoptr(RkChannel) channel = agent ? rk_channel_new(agent, options, error) : NULL;
    g_autofree char *experiment = channel && add_companions(options, path, channel, error)
                                      ? rk_experiment_join(options->output, options->replace, &options->job, error)
                                      : NULL;
    if (!experiment)
        return RK_EXIT_FAILED;

    if (options->attach_pid)
        return record_attached(options, experiment, channel);

    RkSignalState signals;
    RkControlMessage started;
    pid_t recorder = -1;
    int status = 0;
    rk_take_over_signals(&signals);
    rk_yama_connect();
    if (options->wait && options->follow) // an orphan can tell, and without --wait it would soon lose this parent too
        rk_yama_adopt_orphans();
    int socket = start_recorder(options, experiment, channel, &recorder);
    RkSentinel sentinel = rk_sentinel_start();
    int failure =
        socket < 0 ? 0 : rk_launch(path, options->command, rk_channel_shared(channel), &signals, socket, &started);
    rk_yama_serve();
    if (socket < 0 || failure) {
        give_up(options, experiment, &sentinel, socket, recorder);
        return failure && failure != ECANCELED ? refuse_program(options->command[0], failure, true) : RK_EXIT_FAILED;
    }
    if (rk_experiment_is_provisional(experiment, &options->job) &&
        rk_fails_to_load(&started, rk_channel_shared(channel), &status)) {
        waitpid(started.pid, NULL, 0);
        give_up(options, experiment, &sentinel, socket, recorder);
        rk_say("%s did not start, so nothing was recorded", options->command[0]);
        rk_end_like(status);
    }
    rk_control_send(socket, &started);
    rk_confirm_experiment(options, experiment);
    status = rk_await_program(started.pid, &sentinel, rk_channel_shared(channel));
    rk_control_send(socket,
                    &(RkControlMessage){
                        .kind = RK_CONTROL_ENDED, .time = rk_now(), .status = status, .usage = usage_of(started.pid)});
    rk_sentinel_stop(&sentinel);
    rk_give_back_signals(&signals, rk_channel_shared(channel));
    await_recorder(options, socket, recorder, started.pid);
    rk_end_like(status);
}

static int inform(RkAction action)
{
    if (action == RK_ACTION_VERSION)
        puts("collect (Reckon) " PACKAGE_VERSION);
    else if (action == RK_ACTION_DIAGNOSE)
        rk_diagnose(stdout);
    else
        rk_print_usage();
    if (action == RK_ACTION_EVENTS)
        rk_events_list(stdout);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : RK_EXIT_FAILED;
}

// An MPI program that no launcher started is a job of one rank. A lone task is none, unless it is traced as one.
static bool find_job(RkOptions *options, GError **error)
{
    if (options->ignores_job || options->attach_pid)
        return true;
    bool traces = options->trace.kinds & RK_TRACE_MPI;
    if (traces && rk_is_launcher(options->command[0]))
        return rk_fail(error, RK_EXPERIMENT_ERROR_REFUSED,
                       "each rank needs a collect of its own, so the launcher comes first: %s -n 4 collect -m on ./app",
                       options->command[0]);
    if (!rk_launcher_find_job(&options->job, error))
        return false;
    if (options->job.ranks <= 1)
        options->job.ranks = traces;
    return true;
}

static int record(RkOptions *options, GError **error)
{
    char path[RK_MAX_PATH] = "";
    int missing = options->attach_pid ? 0 : rk_find_program(options->command[0], getenv("PATH"), path);
    if (missing)
        return refuse_program(options->command[0], missing, false);
    if ((options->attach_pid && !rk_attach_check(options->attach_pid, error)) || !find_job(options, error) ||
        ((options->trace.kinds & RK_TRACE_RACE) && !rk_race_prepare(path, error)) ||
        !rk_events_check(options->events, error) ||
        (options->chooses_events && !rk_events_choose(options->events, error)))
        return RK_EXIT_FAILED;
    return run(options, path, error);
}

int main(int count, char **arguments)
{
    g_auto(RkOptions) options = {0};
    g_autoptr(GError) error = NULL;
    int status = RK_EXIT_FAILED;
    fill_standard_streams();
    if (rk_options_parse(&options, count, arguments, &error))
        status = options.action == RK_ACTION_RUN ? record(&options, &error) : inform(options.action);
    if (error)
        rk_say("%s", error->message);
    return status;
}
