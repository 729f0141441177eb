#include "collect/base/yama.h"

#include "collect/base/procfs.h"
#include "collect/shared/syscall.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

// An ending thread is refused too, and its id may be used again.
#define REFUSAL_LIFE (10 * RK_SECOND)

enum { PATH_SIZE = 64, PATIENCE_MS = 5, MOST_KNOWN = 1 << 16 };

typedef struct {
    pid_t pid, tid;
    bool wants_memory; // rather than the text of `syscall`
} Request;

typedef struct {
    int error;
    int result; // a descriptor, or the text's length
    char text[256];
} Reply;

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
} Rights;

typedef enum { BY_RECORDER, BY_PARENT, READERS } Reader;

typedef struct {
    bool has_invited;
    int64_t refused_until[READERS];
} Known;

static int sockets[READERS] = {-1, -1};
static pid_t parent;
static bool is_reply_due; // to a request that was given up
static GHashTable *known; // by thread id

static int read_level(void)
{
    g_autofree char *scope = NULL, *status = NULL;
    g_file_get_contents("/proc/sys/kernel/yama/ptrace_scope", &scope, NULL, NULL);
    int level = scope ? (int)strtol(scope, NULL, 10) : 0;
    if (level == 0 || level == RK_YAMA_NOBODY || !g_file_get_contents("/proc/self/status", &status, NULL, NULL))
        return level;
    const char *line = strstr(status, "\nCapEff:");
    return line && strtoull(strchr(line, ':') + 1, NULL, 16) >> CAP_SYS_PTRACE & 1 ? 0 : level;
}

int rk_yama_level(void)
{
    static int level = -1;
    return level = level < 0 ? read_level() : level;
}

static Reply read_here(Request request, int open_fd)
{
    char path[PATH_SIZE];
    if (request.wants_memory)
        snprintf(path, sizeof path, "/proc/%d/mem", request.tid);
    else
        snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", request.pid, request.tid);
    int fd = open_fd >= 0 ? open_fd : open(path, O_RDONLY | O_CLOEXEC);
    Reply reply = {.result = fd};
    if (fd >= 0 && !request.wants_memory)
        reply.result = (int)pread(fd, reply.text, sizeof reply.text, 0);
    reply.error = reply.result < 0 ? errno : 0;
    if (fd != open_fd && !request.wants_memory)
        close(fd);
    return reply;
}

static void *serve(void *unused)
{
    for (Request request; recv(sockets[BY_PARENT], &request, sizeof request, 0) == sizeof request;) {
        Reply reply = read_here(request, -1);
        bool has_fd = request.wants_memory && !reply.error;
        Rights rights = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
        memcpy(CMSG_DATA(&rights.header), &reply.result, sizeof(int));
        struct msghdr message = {.msg_iov = &(struct iovec){&reply, sizeof reply},
                                 .msg_iovlen = 1,
                                 .msg_control = &rights,
                                 .msg_controllen = has_fd ? sizeof rights : 0};
        ssize_t sent = sendmsg(sockets[BY_PARENT], &message, MSG_NOSIGNAL);
        if (has_fd)
            close(reply.result);
        if (sent < 0)
            break;
    }
    close(sockets[BY_PARENT]);
    return unused;
}

void rk_yama_connect(void)
{
    parent = getpid();
    if (rk_yama_level() == RK_YAMA_ANCESTORS)
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets);
}

void rk_yama_adopt_orphans(void)
{
    if (rk_yama_level() == RK_YAMA_ANCESTORS)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
}

// The thread inherits a mask that blocks every signal.
void rk_yama_serve(void)
{
    pthread_t thread;
    if (sockets[BY_PARENT] >= 0 && pthread_create(&thread, NULL, serve, NULL) != 0)
        close(sockets[BY_PARENT]);
}

bool rk_yama_uses(int fd)
{
    return fd == sockets[BY_RECORDER];
}

// The parent stops when the program does, and the recorder must go on.
static bool await_reply(int patience_ms)
{
    g_auto(RkProcThread) thread;
    rk_proc_thread_init(&thread, parent, parent);
    for (RkStat stat; poll(&(struct pollfd){sockets[BY_RECORDER], POLLIN, 0}, 1, patience_ms) <= 0;)
        if (!patience_ms || rk_proc_stat(&thread, &stat) != 0 || rk_stat_is_stopped(&stat))
            return false;
    return true;
}

// The kernel closes a descriptor that finds no room.
static Reply receive_reply(bool wants_memory)
{
    Reply reply;
    Rights rights = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&reply, sizeof reply},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = wants_memory ? sizeof rights : 0};
    if (recvmsg(sockets[BY_RECORDER], &message, MSG_CMSG_CLOEXEC) != sizeof reply)
        return (Reply){.error = EAGAIN};
    if (rights.header.cmsg_type == SCM_RIGHTS)
        memcpy(&reply.result, CMSG_DATA(&rights.header), sizeof(int));
    else if (wants_memory && !reply.error)
        reply.error = EMFILE;
    return reply;
}

// EAGAIN if there is no parent to answer.
static Reply ask_parent(Request request)
{
    if (is_reply_due && await_reply(0)) {
        receive_reply(false);
        is_reply_due = false;
    }
    if (is_reply_due || send(sockets[BY_RECORDER], &request, sizeof request, MSG_NOSIGNAL) < 0)
        return (Reply){.error = EAGAIN};
    is_reply_due = !await_reply(PATIENCE_MS);
    return is_reply_due ? (Reply){.error = EAGAIN} : receive_reply(request.wants_memory);
}

static Known *know(pid_t id)
{
    known = known ?: g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (g_hash_table_size(known) > MOST_KNOWN)
        g_hash_table_remove_all(known);
    Known *entry = g_hash_table_lookup(known, GINT_TO_POINTER(id));
    if (!entry)
        g_hash_table_insert(known, GINT_TO_POINTER(id), entry = g_new0(Known, 1));
    return entry;
}

void rk_yama_note_invitation(pid_t pid)
{
    if (rk_yama_level() == RK_YAMA_ANCESTORS)
        *know(pid) = (Known){.has_invited = true};
}

static Reply read_by_either(Request request, int fd)
{
    if (rk_yama_level() == 0)
        return read_here(request, fd);
    if (rk_yama_level() > RK_YAMA_ANCESTORS)
        return (Reply){.error = EPERM};
    Reader reader = know(request.pid)->has_invited ? BY_RECORDER : BY_PARENT;
    int64_t now = rk_now(), *refused_until = know(request.tid)->refused_until;
    for (int tries = 0; tries < READERS; tries++, reader = !reader) {
        if (now < refused_until[reader])
            continue;
        Reply reply = reader == BY_PARENT ? ask_parent(request) : read_here(request, fd);
        if (reply.error == EPERM || reply.error == EACCES)
            refused_until[reader] = now + REFUSAL_LIFE;
        else if (reply.error != EAGAIN)
            return reply;
    }
    return (Reply){.error = EPERM};
}

int rk_yama_open_memory(pid_t tid)
{
    Reply reply = read_by_either((Request){tid, tid, true}, -1);
    errno = reply.error;
    return reply.error ? -1 : reply.result;
}

ssize_t rk_yama_read_syscall(pid_t pid, pid_t tid, int fd, char *text, size_t size)
{
    Reply reply = read_by_either((Request){pid, tid, false}, fd);
    errno = reply.error;
    if (reply.error)
        return -1;
    size = MIN(size, (size_t)reply.result);
    memcpy(text, reply.text, size);
    return (ssize_t)size;
}
