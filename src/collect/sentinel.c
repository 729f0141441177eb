#include "collect/sentinel.h"

#include "collect/base/procfs.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WATCH_PERIOD_MS = 50, NOT_SEEN = -1 };

typedef struct {
    int signal; // 0 for no question
    pid_t watched;
} Request;

static bool is_stopped(pid_t pid)
{
    g_auto(RkProcThread) thread;
    RkStat stat;
    rk_proc_thread_init(&thread, pid, pid);
    // A main thread that has left the others behind says nothing of them.
    return rk_proc_stat(&thread, &stat) == 0 &&
           (rk_stat_is_stopped(&stat) || (rk_stat_is_dead(&stat) && stat.threads > 1));
}

static pid_t take_sender(int number)
{
    sigset_t only;
    siginfo_t info;
    sigemptyset(&only);
    sigaddset(&only, number);
    return sigtimedwait(&only, &info, &(struct timespec){0}) == number ? info.si_pid : NOT_SEEN;
}

static G_GNUC_NORETURN void serve(int socket, pid_t parent)
{
    // A signal to everything named "collect" is not one to the group.
    prctl(PR_SET_NAME, "reckon-witness");
    memset(program_invocation_name, '-', strlen(program_invocation_name));
    dup2(socket, STDIN_FILENO);
    g_autoptr(GArray) inherited = rk_proc_own_descriptors();
    for (size_t i = 0; i < inherited->len; i++)
        if (g_array_index(inherited, int, i) != STDIN_FILENO)
            close(g_array_index(inherited, int, i));
    Request request = {0};
    while (true) {
        int ready = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, request.watched ? WATCH_PERIOD_MS : -1);
        if (ready == 0 && !is_stopped(request.watched))
            kill(parent, SIGCONT);
        if (ready <= 0)
            continue;
        if (recv(STDIN_FILENO, &request, sizeof request, 0) != sizeof request)
            _exit(0);
        if (request.signal)
            send(STDIN_FILENO, &(pid_t){take_sender(request.signal)}, sizeof(pid_t), MSG_NOSIGNAL);
    }
}

RkSentinel rk_sentinel_start(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return (RkSentinel){-1, -1};
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        serve(ends[1], parent);
    close(ends[1]);
    return (RkSentinel){pid, ends[0]};
}

void rk_sentinel_stop(RkSentinel *sentinel)
{
    // It may have been killed and reaped, and then its id is no longer ours.
    if (sentinel->pid > 0 && waitpid(sentinel->pid, NULL, WNOHANG) == 0 && kill(sentinel->pid, SIGKILL) == 0)
        waitpid(sentinel->pid, NULL, 0);
    if (sentinel->socket >= 0)
        close(sentinel->socket);
    *sentinel = (RkSentinel){-1, -1};
}

static bool ask(const RkSentinel *sentinel, Request request)
{
    return send(sentinel->socket, &request, sizeof request, MSG_NOSIGNAL) == sizeof request;
}

// The kernel signals a group's youngest process first, so the sentinel has the signal by now if it ever will.
bool rk_sentinel_saw(const RkSentinel *sentinel, const siginfo_t *info)
{
    if (!ask(sentinel, (Request){.signal = info->si_signo}))
        return false;
    while (poll(&(struct pollfd){sentinel->socket, POLLIN, 0}, 1, WATCH_PERIOD_MS) <= 0)
        if (is_stopped(sentinel->pid))
            kill(sentinel->pid, SIGCONT);
    pid_t sender;
    return recv(sentinel->socket, &sender, sizeof sender, 0) == sizeof sender && sender == info->si_pid;
}

void rk_sentinel_watch(const RkSentinel *sentinel, pid_t program)
{
    ask(sentinel, (Request){.watched = program});
}
