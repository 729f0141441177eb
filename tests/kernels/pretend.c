// Runs a command to which the kernel answers as another would: `pretend old` as Linux 5.12, and `pretend gvisor` as
// gVisor. A filter cannot read what an argument points to, so it leaves those calls to this process.
#include "experiment/format/perf_flags.h"
#include "support/measure.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

static bool is_gvisor;
static int listener_pipe[2];

static void copy_from(pid_t tid, uint64_t address, void *bytes, size_t size)
{
    process_vm_readv(tid, &(struct iovec){bytes, size}, 1, &(struct iovec){(void *)address, size}, 1, 0);
}

static int refusal(const struct seccomp_notif *call)
{
    if (call->data.nr == SYS_perf_event_open) {
        struct perf_event_attr attr = {0};
        copy_from((pid_t)call->pid, call->data.args[0], &attr, sizeof attr);
        bool is_new =
            rk_perf_has_flag(&attr, RK_PERF_INHERIT_THREAD) || rk_perf_has_flag(&attr, RK_PERF_REMOVE_ON_EXEC);
        return is_gvisor ? ENODEV : is_new || attr.read_format > PERF_FORMAT_GROUP * 2 - 1 ? EINVAL : 0;
    }
    if (!is_gvisor)
        return 0;
    if (call->data.nr == SYS_madvise)
        return call->data.args[2] == MADV_WIPEONFORK ? EINVAL : 0;
    if (call->data.nr == SYS_remap_file_pages)
        return ENOSYS;
    char path[64] = "";
    copy_from((pid_t)call->pid, call->data.args[1], path, sizeof path - 1);
    bool is_missing = strstr(path, "/schedstat") || strstr(path, "/syscall") || strstr(path, "/children");
    return strncmp(path, "/proc/", strlen("/proc/")) == 0 && is_missing ? ENOENT : 0;
}

static void *answer(void *unused)
{
    int listener;
    require(read(listener_pipe[0], &listener, sizeof listener) == sizeof listener);
    for (;;) {
        struct seccomp_notif call = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
            continue;
        int error = refusal(&call);
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND,
              &(struct seccomp_notif_resp){call.id, 0, -error, error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE});
    }
    return unused;
}

#define ASK_ABOUT(call) {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_##call}, BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF)

int main(int count, char **arguments)
{
    struct sock_filter code[] = {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(struct seccomp_data, nr)},
                                 ASK_ABOUT(perf_event_open),
                                 ASK_ABOUT(madvise),
                                 ASK_ABOUT(remap_file_pages),
                                 ASK_ABOUT(openat),
                                 ASK_ABOUT(faccessat),
                                 {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}};
    pthread_t answerer; // it is older than the filter, and so free of it
    require(count > 2 && pipe2(listener_pipe, O_CLOEXEC) == 0);
    is_gvisor = strcmp(arguments[1], "gvisor") == 0;
    require(pthread_create(&answerer, NULL, answer, NULL) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                                &(struct sock_fprog){sizeof code / sizeof code[0], code});
    require(listener >= 0 && write(listener_pipe[1], &listener, sizeof listener) > 0);
    if (fork() == 0) {
        execvp(arguments[2], arguments + 2);
        _exit(EXIT_FAILURE);
    }
    int status = 0;
    wait(&status);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
