#include "collect/launch.h"

#include "collect/base/procfs.h"
#include "collect/shared/pause.h"
#include "collect/shared/preload.h"
#include "collect/shared/snapshot_records.h"
#include "collect/shared/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_TIDYING (5 * RK_SECOND)
#define LONGEST_LOADING (5 * RK_SECOND)
#define LOADING_STEP (200 * RK_MICROSECOND)

void rk_take_over_signals(RkSignalState *original)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &original->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original->child_action);
}

// Lets the recorder open its perf events on the child, and then tells the child when it starts.
static bool release_child(int socket, int child_socket, RkControlMessage *started)
{
    // The kernel counts a wait for a CPU only when it is over, and this one is no part of the run.
    RkControlMessage message;
    rk_control_receive(child_socket, &message);
    message = *started;
    message.kind = RK_CONTROL_FORKED;
    rk_control_send(socket, &message);
    if (!rk_control_receive(socket, &message))
        return false;
    started->time = rk_now();
    rk_control_send(child_socket, started);
    return true;
}

int rk_launch(const char *path, char **arguments, const RkShared *shared, const RkSignalState *original, int socket,
              RkControlMessage *started)
{
    *started =
        (RkControlMessage){.kind = RK_CONTROL_STARTED, .outcome = rk_preload_outcome(shared, path, arguments, environ)};
    int report[2], error = 0;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, report) != 0)
        return errno;
    g_autofree char **room = g_new(char *, rk_preload_room(shared, environ));
    started->pid = fork();
    if (started->pid == 0) {
        close(report[0]);
        rk_control_send(report[1], &(RkControlMessage){.kind = RK_CONTROL_READY});
        if (!rk_control_receive(report[1], started))
            _exit(RK_EXIT_FAILED);
        rk_preload_environment(shared, environ, started->time, room);
        prctl(PR_SET_PTRACER, shared->recorder_pid);
        sigaction(SIGCHLD, &original->child_action, NULL);
        if (shared->pause_signal) // until the agent listens for it
            signal(shared->pause_signal, SIG_IGN);
        if (shared->snapshot_signal)
            signal(shared->snapshot_signal, SIG_IGN);
        sigprocmask(SIG_SETMASK, &original->mask, NULL);
        // The path holds a slash, so nothing is searched; but a script without #! goes to the shell.
        execvpe(path, arguments, started->outcome == RK_AGENT_LOADS ? room : environ);
        error = errno;
        _exit(write(report[1], &error, sizeof error) < 0 ? RK_EXIT_FAILED : RK_EXIT_CANNOT_RUN);
    }
    if (started->pid < 0)
        error = errno;
    close(report[1]);
    if (started->pid > 0 && !release_child(socket, report[0], started))
        error = ECANCELED;
    else if (started->pid > 0 && read(report[0], &error, sizeof error) != sizeof error)
        error = 0;
    close(report[0]);
    if (started->pid > 0 && error)
        waitpid(started->pid, NULL, 0);
    return error;
}

static void take_default_action(int number)
{
    sigset_t only;
    struct sigaction old;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &old);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
    sigaction(number, &old, NULL);
}

typedef struct {
    pid_t program;
    pid_t starter; // of `collect`, which would have been the program's parent; 0 in another PID namespace
    bool has_lent_terminal;
    const RkSentinel *sentinel;
    RkShared *shared;
    int64_t asked_to_stop; // when a stop signal of the terminal's kind last came, or 0
} Relay;

static bool is_terminal_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

static bool move_terminal(pid_t from_group, pid_t to_group)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (terminal < 0)
        return false;
    bool is_moved = tcgetpgrp(terminal) == from_group && tcsetpgrp(terminal, to_group) == 0;
    close(terminal);
    return is_moved;
}

// A program that made a group of its own would have been this group's leader, and so still in it.
static bool has_left_our_group(const Relay *relay)
{
    return getpgrp() == getpid() && getpgid(relay->program) == relay->program;
}

// The shell must see a stop from the terminal, also if the program tidies up first and then stops itself. A program
// that is stopped in any other way is continued alone.
static void mirror_stop(Relay *relay)
{
    siginfo_t info = {0};
    sigset_t pending;
    if (waitid(P_PID, relay->program, &info, WSTOPPED | WNOHANG) != 0 || info.si_pid != relay->program)
        return;
    if ((info.si_status == SIGTTIN || info.si_status == SIGTTOU) && has_left_our_group(relay) &&
        move_terminal(getpid(), relay->program)) {
        relay->has_lent_terminal = true;
        kill(-relay->program, SIGCONT);
        return;
    }
    sigpending(&pending);
    bool was_asked =
        sigismember(&pending, SIGTSTP) || (relay->asked_to_stop && rk_now() - relay->asked_to_stop < LONGEST_TIDYING);
    if (!is_terminal_stop(info.si_status) && !was_asked)
        return;
    relay->asked_to_stop = 0;
    rk_sentinel_watch(relay->sentinel, relay->program);
    take_default_action(is_terminal_stop(info.si_status) ? info.si_status : SIGTSTP);
    rk_sentinel_watch(relay->sentinel, 0);
}

static bool was_sent_to_group(const Relay *relay, const siginfo_t *info)
{
    if (!rk_sentinel_saw(relay->sentinel, info))
        return false;
    // A repeat that came meanwhile may have merged with the first in the sentinel.
    sigset_t only;
    siginfo_t repeat;
    sigemptyset(&only);
    sigaddset(&only, info->si_signo);
    while (info->si_signo < SIGRTMIN && sigtimedwait(&only, &repeat, &(struct timespec){0}) > 0)
        rk_sentinel_saw(relay->sentinel, &repeat);
    return true;
}

static void repeat_to(pid_t pid, const siginfo_t *info)
{
    if (info->si_code == SI_QUEUE)
        sigqueue(pid, info->si_signo, info->si_value);
    else
        kill(pid, info->si_signo);
}

// A descendant knows `collect` as the program's parent too, as a subshell does by $PPID.
static bool is_meant_for_starter(const Relay *relay, const siginfo_t *info)
{
    pid_t sender = info->si_code <= 0 ? info->si_pid : 0;
    if (sender > 0 && sender == relay->shared->signalled_parent[info->si_signo])
        return true;
    while (sender > 0 && sender != relay->program)
        sender = (pid_t)rk_proc_status_number(sender, "PPid", 0);
    return sender > 0;
}

static void pass_on(Relay *relay, const siginfo_t *info)
{
    int number = info->si_signo;
    bool is_from_process = info->si_code <= 0;
    if (is_from_process && (info->si_pid == getpid() || info->si_pid == relay->sentinel->pid))
        return;
    if (is_terminal_stop(number))
        relay->asked_to_stop = rk_now();
    bool goes_up = is_meant_for_starter(relay, info); // at once, since the sender may be about to end
    if (was_sent_to_group(relay, info)) {
        if (has_left_our_group(relay))
            kill(-relay->program, number);
    } else if (goes_up) {
        if (relay->starter > 0 && getppid() == relay->starter)
            repeat_to(relay->starter, info);
    } else if (is_from_process || number == SIGALRM ||
               ((number == SIGHUP || number == SIGCONT) && getsid(0) == getpid())) {
        // An alarm is inherited through exec, and a hang-up goes to a session's leader alone.
        repeat_to(relay->program, info);
    }
}

static void take_signal(Relay *relay, const siginfo_t *info)
{
    RkShared *shared = relay->shared;
    if (info->si_signo == shared->pause_signal)
        rk_toggle_pause(shared, info->si_pid);
    else if (info->si_signo == shared->snapshot_signal)
        rk_ask_for_snapshots(shared, info->si_pid);
    else if (info->si_signo != SIGCHLD || info->si_code <= 0)
        pass_on(relay, info);
    if (info->si_signo == SIGCHLD)
        mirror_stop(relay);
}

static bool has_ended(pid_t pid, int *status)
{
    siginfo_t info;
    // As a container's first process, `collect` inherits the orphans.
    while (info.si_pid = 0, waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) {
        if (info.si_pid == pid) {
            *status = info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : W_EXITCODE(0, info.si_status);
            return true;
        }
        waitpid(info.si_pid, NULL, 0);
    }
    return false;
}

// The agent is the first code to run after the loader, which gives up with status 127, or 1 for a missing version.
bool rk_fails_to_load(const RkControlMessage *started, const RkShared *shared, int *status)
{
    struct timespec step = rk_timespec(LOADING_STEP);
    while (started->outcome == RK_AGENT_LOADS && !shared->last_image && rk_now() - started->time < LONGEST_LOADING) {
        if (has_ended(started->pid, status))
            return !shared->last_image &&
                   (WIFSIGNALED(*status) || WEXITSTATUS(*status) == RK_EXIT_NOT_FOUND || WEXITSTATUS(*status) == 1);
        nanosleep(&step, NULL);
    }
    return false;
}

int rk_await_program(pid_t pid, const RkSentinel *sentinel, RkShared *shared)
{
    Relay relay = {.program = pid, .starter = getppid(), .sentinel = sentinel, .shared = shared};
    sigset_t all;
    sigfillset(&all);
    int status = 0;
    siginfo_t info;
    while (!has_ended(pid, &status))
        if (sigwaitinfo(&all, &info) > 0)
            take_signal(&relay, &info);
    // Its last act may have been to signal its parent.
    while (sigtimedwait(&all, &info, &(struct timespec){0}) > 0)
        if (is_meant_for_starter(&relay, &info))
            take_signal(&relay, &info);
    if (relay.has_lent_terminal)
        move_terminal(pid, getpid());
    return status;
}

static RkShared *paused_by_handler;

static void on_signal(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    if (number == paused_by_handler->pause_signal)
        rk_toggle_pause(paused_by_handler, info->si_pid);
    else
        rk_ask_for_snapshots(paused_by_handler, info->si_pid);
}

void rk_give_back_signals(const RkSignalState *original, RkShared *shared)
{
    sigset_t all;
    sigfillset(&all);
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0) { // those were the program's
    }
    paused_by_handler = shared;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    if (shared->pause_signal)
        sigaction(shared->pause_signal, &action, NULL);
    if (shared->snapshot_signal)
        sigaction(shared->snapshot_signal, &action, NULL);
    sigprocmask(SIG_SETMASK, &original->mask, NULL);
}

void rk_end_like(int status)
{
    if (WIFEXITED(status))
        exit(WEXITSTATUS(status));
    // The core file is the program's.
    prctl(PR_SET_DUMPABLE, 0);
    take_default_action(WTERMSIG(status));
    exit(128 + WTERMSIG(status)); // a container's first process cannot signal itself
}
