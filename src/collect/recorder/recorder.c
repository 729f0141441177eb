// The recorder's loop: drain the rings, poll the threads, commit.
#include "collect/recorder/recorder.h"

#include "collect/base/hires_timer.h"
#include "collect/base/yama.h"
#include "collect/perf/probe.h"
#include "collect/recorder/attach.h"
#include "collect/recorder/records.h"
#include "collect/recorder/tracer_list.h"
#include "collect/shared/pause.h"
#include "collect/shared/snapshot_records.h"
#include "collect/shared/syscall.h"
#include "experiment/base/files.h"
#include "experiment/base/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define COMMIT_PERIOD (800 * RK_MILLISECOND)
#define LONGEST_DRAIN_PERIOD (10 * RK_MILLISECOND)

// Descendants often end just after the program. This counts polls, a millisecond apart, rather than time, of which a
// busy recorder may have spent plenty without seeing that they have gone.
enum { LINGERING_POLLS = 50 };

// Polling very many busy threads takes at most a quarter of a core.
enum { POLL_COST_RATIO = 4 };

typedef struct {
    const RkOptions *options;
    const char *experiment;
    RkChannel *channel;
    RkWriter *writer;
    RkWatch *watch;
    RkRecordReader *reader;
    int socket; // -1 once detached
    int signals;
    int64_t next_poll;
    int64_t next_commit;
    int64_t next_for_tracers;
    int64_t end_time;     // of the program; 0 while it runs
    int64_t parent_awake; // `parents_time_awake` as the program started
    int64_t polls_since_end;
    bool is_dismissed; // it is attached, and has been told to let go
    const char *cut_short;
    GError *error;
} Recorder;

void rk_control_send(int socket, const RkControlMessage *message)
{
    TEMP_FAILURE_RETRY(send(socket, message, sizeof *message, MSG_NOSIGNAL));
}

bool rk_control_receive(int socket, RkControlMessage *message)
{
    return TEMP_FAILURE_RETRY(recv(socket, message, sizeof *message, 0)) == sizeof *message;
}

static void redirect_to_null(int fd)
{
    int null = open("/dev/null", O_RDWR);
    dup2(null, fd);
    close(null);
}

// No exec passed such a pipe on, so a preloaded library made it. libunwind, which tcmalloc brings, would close whatever
// took its numbers.
static bool is_pipe_of_a_library(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode) && (fcntl(fd, F_GETFD) & FD_CLOEXEC);
}

// The recorder must not keep the program's pipes open, or hear the terminal's signals.
static void leave_the_program(const Recorder *recorder)
{
    if (!recorder->options->attach_pid)
        setsid();
    redirect_to_null(STDIN_FILENO);
    redirect_to_null(STDOUT_FILENO);
    g_autoptr(GArray) inherited = rk_proc_own_descriptors();
    for (size_t i = 0; i < inherited->len; i++) {
        int fd = g_array_index(inherited, int, i);
        if (fd > STDERR_FILENO && fd != recorder->socket && !rk_channel_uses(recorder->channel, fd) &&
            !rk_yama_uses(fd) && !is_pipe_of_a_library(fd))
            close(fd);
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

// A request to end becomes a readable descriptor. Unless the recorder is attached, every signal is blocked already.
static int listen_for_signals(const RkOptions *options)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    if (options->attach_pid) {
        sigaddset(&endings, SIGHUP);
        sigaddset(&endings, options->pause_signal ?: SIGHUP);
        sigaddset(&endings, options->snapshot_signal ?: SIGHUP);
        sigprocmask(SIG_BLOCK, &endings, NULL);
        signal(SIGPIPE, SIG_IGN);
        signal(SIGXFSZ, SIG_IGN);
    }
    return signalfd(-1, &endings, SFD_CLOEXEC);
}

static double milliseconds(int64_t nanoseconds)
{
    return (double)nanoseconds / RK_MILLISECOND;
}

// Opening the machine's first perf event takes many milliseconds. Where the period cannot be kept without one, it is
// opened before the program starts; otherwise when a thread has run for long enough to need it.
static char *prepare_hires_timers(const RkOptions *options, RkShared *shared, int *probe)
{
    int64_t period = options->period, tick = shared->kernel_tick;
    struct rlimit pending;
    bool can_queue = getrlimit(RLIMIT_SIGPENDING, &pending) == 0 && pending.rlim_cur >= RK_LEAST_PENDING_SIGNALS;
    bool is_wanted = period && !options->attach_pid, is_needed = is_wanted && period < tick;
    if (is_needed)
        *probe = rk_hires_timer_open(getpid(), period);
    if (is_needed && (*probe < 0 || !can_queue)) {
        g_autofree char *cause = *probe < 0 ? rk_perf_explain(errno) : g_strdup("ulimit -i is too low");
        char *description =
            g_strdup_printf("every %g ms, but running threads every %g ms (perf events are refused: %s)",
                            milliseconds(period), milliseconds(tick), cause);
        rk_say("sampling %s", description);
        return description;
    }
    shared->hires_timers = is_wanted && can_queue ? RK_HIRES_TIMERS_ON : RK_HIRES_TIMERS_OFF;
    return period ? g_strdup_printf("every %g ms", milliseconds(period)) : g_strdup("off");
}

static void describe_run(const Recorder *recorder, const char *sampling)
{
    static const char *const clock_features[] = {
        "clock",        "MSTATE.USER",     "MSTATE.SYSTEM",  "MSTATE.DFAULT",   "MSTATE.USER_LOCK",
        "MSTATE.SLEEP", "MSTATE.WAIT_CPU", "MSTATE.STOPPED", "MSTATE.UNPLACED", "TICK_USEC"};
    const RkOptions *options = recorder->options;
    rk_writer_declare_gaps(recorder->writer);
    if (options->openmp && options->period)
        rk_writer_declare_runtime(recorder->writer, RK_RUNTIME_OPENMP);
    if (options->trace.kinds & RK_TRACE_MPI && options->period)
        rk_writer_declare_runtime(recorder->writer, RK_RUNTIME_MPI);
    if (options->trace.kinds & RK_TRACE_WAKEUP) {
        g_autofree char *cpus = g_strdup_printf("%zu", rk_usable_cpus());
        rk_writer_set_fact(recorder->writer, "cpus", "Usable CPUs", cpus);
        rk_writer_declare_sample_times(recorder->writer);
        if (options->wait)
            rk_writer_set_fact(recorder->writer, "wait", "Waited for", "all descendants");
    }
    for (size_t i = 0; options->period && i < G_N_ELEMENTS(clock_features); i++)
        rk_writer_add_feature(recorder->writer, clock_features[i]);
    g_autofree char *command =
        options->attach_pid ? rk_proc_command_line(options->attach_pid) : g_strjoinv(" ", options->command);
    rk_writer_set_fact(recorder->writer, "command", "Command", command ?: "");
    rk_writer_set_fact(recorder->writer, "clock", "Clock samples", sampling);
    for (unsigned i = 0; i < options->notes->len; i++) {
        g_autofree char *key = i ? g_strdup_printf("note_%u", i + 1) : g_strdup("note");
        rk_writer_set_fact(recorder->writer, key, "Note", options->notes->pdata[i]);
    }
}

static void report(Recorder *recorder, GPtrArray *sentences, bool is_last)
{
    RkWatch *watch = recorder->watch;
    watch->losses.lost_samples = rk_channel_shared(recorder->channel)->lost_samples; // tracers add their own
    watch->losses.traces = recorder->options->trace.kinds;
    RK_TELL_TRACERS(&watch->tracing, report, sentences);
    if (is_last)
        rk_tracing_finish(&watch->tracing);
    rk_losses_report(&watch->losses, recorder->writer, sentences);
}

static void drain(Recorder *recorder, int64_t time)
{
    rk_record_reader_drain(recorder->reader);
    rk_watch_follow_schedule(recorder->watch, time);
}

static void commit(Recorder *recorder)
{
    int64_t horizon = rk_now();
    drain(recorder, horizon);
    rk_watch_settle(recorder->watch, horizon);
    RK_TELL_TRACERS(&recorder->watch->tracing, before_commit);
    report(recorder, NULL, false);
    rk_tagger_forget(recorder->watch->tagger, rk_now());
    if (!rk_writer_commit(recorder->writer, rk_now(), &recorder->error))
        recorder->cut_short = "it could not be written";
}

static void check_size(Recorder *recorder)
{
    int64_t limit = recorder->options->size_limit;
    if (limit && !recorder->cut_short && rk_writer_size(recorder->writer) >= limit)
        recorder->cut_short = "it reached the size limit of -L";
}

static void do_what_is_due(Recorder *recorder)
{
    drain(recorder, rk_now());
    rk_watch_end_hires_timers(recorder->watch);
    rk_watch_reap(recorder->watch);
    int64_t now = rk_now();
    bool commits = now >= recorder->next_commit;
    if (commits || now >= recorder->next_poll) {
        int64_t cpu = rk_clock(CLOCK_THREAD_CPUTIME_ID);
        rk_watch_poll(recorder->watch, commits);
        recorder->polls_since_end += recorder->end_time != 0;
        int64_t cost = rk_clock(CLOCK_THREAD_CPUTIME_ID) - cpu;
        // The jitter keeps the polls from falling in step with a periodic program.
        double period = (double)(recorder->end_time && recorder->socket >= 0 && !recorder->options->wait
                                     ? RK_MILLISECOND
                                     : recorder->watch->poll_period);
        recorder->next_poll = now + MAX((int64_t)(period * g_random_double_range(0.5, 1.5)), cost * POLL_COST_RATIO);
    }
    recorder->next_for_tracers = rk_tracing_do_due(&recorder->watch->tracing);
    if (commits) {
        recorder->next_commit = now + COMMIT_PERIOD;
        commit(recorder);
    }
    check_size(recorder);
}

static RkSchedstat counters_of(pid_t pid)
{
    g_auto(RkProcThread) thread;
    RkSchedstat counters;
    rk_proc_thread_init(&thread, pid, pid);
    return rk_proc_schedstat(&thread, &counters) == 0 ? counters : (RkSchedstat){0};
}

// The program's parent only sleeps otherwise, so it can see the program's end no later than by the rise of this.
static int64_t parents_time_awake(void)
{
    RkSchedstat counters = counters_of(getppid());
    return counters.cpu + counters.wait;
}

static void hear_from_parent(Recorder *recorder)
{
    RkControlMessage message;
    if (!rk_control_receive(recorder->socket, &message)) {
        recorder->cut_short = "collect was killed";
        return;
    }
    int64_t lateness = MAX(parents_time_awake() - recorder->parent_awake, 0);
    recorder->next_poll = 0;
    drain(recorder, message.time);
    recorder->watch->root_usage = message.usage;
    recorder->end_time = rk_watch_end_root(recorder->watch, message.time, lateness);
    rk_writer_set_exit(recorder->writer, message.status);
    rk_control_send(recorder->socket, &(RkControlMessage){.kind = RK_CONTROL_REAP});
}

static void hear_signal(Recorder *recorder)
{
    struct signalfd_siginfo info = {0};
    int number = read(recorder->signals, &info, sizeof info) > 0 ? (int)info.ssi_signo : SIGTERM;
    if (!recorder->options->attach_pid)
        recorder->cut_short = "collect was told to end";
    else if (number == recorder->options->snapshot_signal)
        rk_ask_for_snapshots(rk_channel_shared(recorder->channel), (int32_t)info.ssi_pid);
    else if (number == recorder->options->pause_signal)
        rk_toggle_pause(rk_channel_shared(recorder->channel), (int32_t)info.ssi_pid);
    else
        recorder->is_dismissed = true;
}

static void wait_until_due(Recorder *recorder)
{
    int64_t next_switch = rk_schedule_next(&recorder->watch->schedule);
    next_switch = MIN(next_switch, recorder->next_for_tracers);
    int64_t delay = MIN(next_switch, MIN(recorder->next_poll, recorder->next_commit)) - rk_now();
    struct timespec timeout = rk_timespec(CLAMP(delay, 0, 3 * LONGEST_DRAIN_PERIOD / 2));
    struct pollfd sources[] = {{recorder->socket, POLLIN, 0},
                               {recorder->signals, POLLIN, 0},
                               {rk_channel_doorbell(recorder->channel), POLLIN, 0}};
    ppoll(sources, G_N_ELEMENTS(sources), &timeout, NULL);
    if (sources[0].revents)
        hear_from_parent(recorder);
    else if (sources[1].revents)
        hear_signal(recorder);
}

static bool stays_attached(const Recorder *recorder)
{
    const RkOptions *options = recorder->options;
    const RkWatch *watch = recorder->watch;
    return !recorder->is_dismissed && !(options->window_end && watch->schedule.closes == INT64_MAX) &&
           (options->wait ? g_hash_table_size(watch->processes) > 0
                          : g_hash_table_contains(watch->processes, GINT_TO_POINTER(options->attach_pid)));
}

static bool has_more_to_record(Recorder *recorder)
{
    if (recorder->options->attach_pid)
        return stays_attached(recorder);
    if (!recorder->end_time)
        return true;
    if (!recorder->options->follow)
        return false;
    // In this order, a process that is just starting shows in one or the other.
    if (g_hash_table_size(recorder->watch->processes) > 0 || rk_channel_has_agents(recorder->channel))
        return true;
    rk_record_reader_drain(recorder->reader);
    return g_hash_table_size(recorder->watch->processes) > 0;
}

static void say_warnings(Recorder *recorder, bool is_last)
{
    g_autoptr(GPtrArray) sentences = g_ptr_array_new_with_free_func(g_free);
    report(recorder, sentences, is_last);
    for (size_t i = 0; i < sentences->len; i++)
        rk_say("warning: %s", (const char *)sentences->pdata[i]);
}

static void say_what_next(const Recorder *recorder, const char *state)
{
    if (recorder->options->job.rank > 0)
        return;
    const char *path = recorder->experiment;
    g_autofree char *quoted = rk_shell_word(path);
    rk_say("%s %s. Next: analyze %s%s", state, path, path[0] == '-' ? "./" : "", quoted);
}

static void detach(Recorder *recorder)
{
    commit(recorder);
    say_warnings(recorder, false);
    rk_say("descendants of the program still run, and their recording continues (--wait waits for them)");
    say_what_next(recorder, "still writing");
    redirect_to_null(STDERR_FILENO);
    rk_control_send(recorder->socket, &(RkControlMessage){.kind = RK_CONTROL_DETACHED});
    close(recorder->socket);
    recorder->socket = -1;
}

static void record(Recorder *recorder)
{
    while (!recorder->cut_short && has_more_to_record(recorder)) {
        if (recorder->end_time && recorder->socket >= 0 && !recorder->options->wait &&
            recorder->polls_since_end > LINGERING_POLLS) {
            // When a container's first process ends, the kernel kills all the others, and the recorder too.
            if (getppid() == 1)
                break;
            detach(recorder);
        }
        wait_until_due(recorder);
        do_what_is_due(recorder);
    }
    rk_channel_hang_up(recorder->channel);
    recorder->watch->is_closing = true;
    drain(recorder, rk_now());
    if (recorder->cut_short || recorder->options->attach_pid)
        rk_watch_poll(recorder->watch, true);
    rk_watch_end_all(recorder->watch);
    RK_TELL_TRACERS(&recorder->watch->tracing, conclude);
}

static int finish(Recorder *recorder)
{
    say_warnings(recorder, true);
    int64_t end = recorder->cut_short ? rk_now() : MAX(recorder->end_time, recorder->watch->last_end);
    const char *warning = rk_schedule_report(&recorder->watch->schedule, recorder->options, recorder->writer, end);
    if (warning) {
        rk_writer_set_warning(recorder->writer, "never-resumed", warning);
        rk_say("warning: %s", warning);
    }
    if (recorder->error || !rk_writer_finish(recorder->writer, end, recorder->cut_short, &recorder->error)) {
        rk_say("the recording stops here: %s", recorder->error->message);
        return RK_EXIT_FAILED;
    }
    if (recorder->cut_short)
        rk_say("warning: the recording stops here: %s", recorder->cut_short);
    say_what_next(recorder, "wrote");
    return EXIT_SUCCESS;
}

// Returns false if the program was not started.
static bool await_program(Recorder *recorder)
{
    RkControlMessage message;
    rk_control_send(recorder->socket, &(RkControlMessage){.kind = RK_CONTROL_READY});
    if (!rk_control_receive(recorder->socket, &message) || message.kind != RK_CONTROL_FORKED ||
        !rk_tracing_open(&recorder->watch->tracing, message.pid,
                         message.outcome != RK_AGENT_LOADS && message.outcome != RK_AGENT_OTHER_MACHINE,
                         &recorder->error))
        return false;
    int64_t earlier_wait = counters_of(message.pid).wait;
    recorder->parent_awake = parents_time_awake();
    rk_control_send(recorder->socket, &(RkControlMessage){.kind = RK_CONTROL_READY});
    if (!rk_control_receive(recorder->socket, &message) || message.kind != RK_CONTROL_STARTED)
        return false;
    rk_watch_start(recorder->watch, message.time);
    RkProcess *root =
        rk_process_new(recorder->watch, message.pid, getppid(), &(RkUsage){.time = message.time, .wait = earlier_wait});
    root->is_first = true;
    rk_yama_note_invitation(message.pid);
    recorder->watch->root_pid = message.pid;
    rk_process_expect(root, recorder->options->command[0], message.outcome);
    recorder->next_commit = message.time + COMMIT_PERIOD;
    return true;
}

void rk_confirm_experiment(const RkOptions *options, const char *experiment)
{
    g_autoptr(GError) error = NULL;
    if (options->replace && !rk_experiment_confirm(experiment, &options->job, &error))
        rk_say("warning: some of the old %s is left: %s", experiment, error->message);
}

static bool attach(Recorder *recorder)
{
    const RkOptions *options = recorder->options;
    if (!rk_tracing_open(&recorder->watch->tracing, options->attach_pid, true, &recorder->error))
        return false;
    rk_confirm_experiment(options, recorder->experiment);
    rk_watch_start(recorder->watch, rk_now());
    rk_attach(recorder->watch, options->attach_pid);
    drain(recorder, rk_now());
    recorder->next_commit = rk_now() + COMMIT_PERIOD;
    rk_say("attached to process %d; %s", options->attach_pid,
           options->window_end ? "the recording ends with -t" : "Ctrl-C ends the recording, and not the process");
    return true;
}

int rk_recorder_run(const RkOptions *options, const char *experiment, RkChannel *channel, int socket)
{
    Recorder recorder = {.options = options,
                         .experiment = experiment,
                         .channel = channel,
                         .socket = socket,
                         .next_for_tracers = INT64_MAX};
    leave_the_program(&recorder);
    recorder.signals = listen_for_signals(options);
    rk_channel_serve(channel);
    int probe = -1;
    g_autofree char *sampling = prepare_hires_timers(options, rk_channel_shared(channel), &probe);
    g_autoptr(RkWriter) writer =
        rk_writer_new_for_rank(experiment, &options->job, rk_now(), options->archive, &recorder.error);
    recorder.writer = writer;
    if (writer) {
        describe_run(&recorder, sampling);
        recorder.watch = rk_watch_new(options, writer, channel);
        recorder.watch->hires_timer_probe = probe;
        recorder.reader = rk_tracing_add(&recorder.watch->tracing, &rk_record_reader);
        rk_add_tracers(&recorder.watch->tracing);
    }
    if (!writer || !rk_writer_commit(writer, rk_now(), &recorder.error)) {
        rk_say("%s", recorder.error->message);
        return RK_EXIT_FAILED;
    }
    int status = RK_EXIT_FAILED;
    if (options->attach_pid ? attach(&recorder) : await_program(&recorder)) {
        record(&recorder);
        status = finish(&recorder);
    } else if (recorder.error) {
        rk_say("%s", recorder.error->message);
        rk_tracing_finish(&recorder.watch->tracing);
        g_clear_pointer(&writer, rk_writer_free);
        if (options->attach_pid)
            rk_experiment_withdraw(experiment, &options->job);
    }
    rk_watch_free(recorder.watch);
    g_clear_error(&recorder.error);
    return status;
}
