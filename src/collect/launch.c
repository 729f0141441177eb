#include "collect/launch.h"

#include "collect/preload.h"
#include "collect/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void rk_take_over_signals(RkSignalState *original)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &original->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original->child_action);
}

int rk_launch(const char *path, char **arguments, const RkShared *shared, const RkSignalState *original,
              RkMessage *started)
{
    *started = (RkMessage){.kind = RK_MESSAGE_STARTED, .outcome = rk_preload_outcome(shared, path, environ)};
    int report[2], error = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return errno;
    g_autofree char **room = g_new(char *, rk_preload_room(shared, environ));
    started->time = rk_now();
    rk_preload_environment(shared, environ, started->time, room);
    started->pid = fork();
    if (started->pid == 0) {
        prctl(PR_SET_PTRACER, shared->recorder_pid);
        sigaction(SIGCHLD, &original->child_action, NULL);
        sigprocmask(SIG_SETMASK, &original->mask, NULL);
        // The path holds a slash, so nothing is searched; but a script without #! goes to the shell.
        execvpe(path, arguments, started->outcome == RK_AGENT_LOADS ? room : environ);
        error = errno;
        _exit(write(report[1], &error, sizeof error) < 0 ? RK_EXIT_FAILED : RK_EXIT_CANNOT_RUN);
    }
    if (started->pid < 0)
        error = errno;
    close(report[1]);
    if (started->pid > 0 && read(report[0], &error, sizeof error) == sizeof error)
        waitpid(started->pid, NULL, 0);
    close(report[0]);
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

// The shell must see a stop from the terminal. A program that is stopped in any other way is continued alone.
static void mirror_stop(pid_t pid)
{
    siginfo_t info = {0};
    if (waitid(P_PID, pid, &info, WSTOPPED | WNOHANG) == 0 && info.si_pid == pid &&
        (info.si_status == SIGTSTP || info.si_status == SIGTTIN || info.si_status == SIGTTOU))
        take_default_action(info.si_status);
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

int rk_await_program(pid_t pid)
{
    sigset_t all;
    sigfillset(&all);
    int status = 0;
    while (!has_ended(pid, &status)) {
        siginfo_t info;
        int number = sigwaitinfo(&all, &info);
        if (number == SIGCHLD)
            mirror_stop(pid);
        // The terminal's signals reach the program by themselves. A hang-up goes to a session's leader alone.
        else if (number > 0 && (info.si_code <= 0 ? info.si_pid != pid && info.si_pid != getpid()
                                                  : number == SIGALRM || (number == SIGHUP && getsid(0) == getpid())))
            kill(pid, number);
    }
    return status;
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
