#include "collect/diagnose.h"

#include "collect/base/hires_timer.h"
#include "collect/base/procfs.h"
#include "collect/perf/probe.h"
#include "collect/shared/protocol.h"
#include "collect/shared/syscall.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// Each probe tries the thing itself. It returns NULL if that works, and otherwise the cause and the remedy.
typedef char *Probe(void);

static char *probe_counters_of_threads(void)
{
    g_auto(RkProcThread) thread;
    rk_proc_thread_init(&thread, getpid(), getpid());
    return rk_proc_schedstat(&thread, &(RkSchedstat){0}) == 0
               ? NULL
               : g_strdup("/proc/PID/schedstat is missing, as under gVisor; use a kernel that has CONFIG_SCHED_INFO");
}

static char *probe_timers(void)
{
    struct rlimit pending = {0};
    int timer = -1;
    if (getrlimit(RLIMIT_SIGPENDING, &pending) == 0 && pending.rlim_cur < RK_LEAST_PENDING_SIGNALS)
        return g_strdup_printf("each thread's timer counts against ulimit -i; raise that to %d",
                               RK_LEAST_PENDING_SIGNALS);
    long result =
        RK_SYSCALL(timer_create, CLOCK_THREAD_CPUTIME_ID, &(struct sigevent){.sigev_notify = SIGEV_NONE}, &timer);
    return result == 0 ? NULL
                       : g_strdup_printf("timer_create fails: %s; allow it in the sandbox", g_strerror((int)-result));
}

// The recorder is no ancestor of the program, so a child asks about its parent.
static char *probe_ptrace(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(rk_proc_open_memory(getppid()) < 0);
    int status = 1;
    waitpid(child, &status, 0);
    return status == 0
               ? NULL
               : g_strdup(
                     "Yama or a sandbox denies ptrace access; run as root, or set sysctl kernel.yama.ptrace_scope=0");
}

static char *probe_perf_events(void)
{
    int fd = rk_hires_timer_open(getpid(), RK_MILLISECOND);
    if (fd < 0)
        return errno == EINVAL ? g_strdup("this takes Linux 5.13 or later") : rk_perf_explain(errno);
    close(fd);
    return NULL;
}

static int try_event(struct perf_event_attr attr)
{
    attr.size = sizeof attr;
    attr.disabled = attr.exclude_hv = 1;
    long fd = RK_SYSCALL(perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? (int)-fd : close((int)fd);
}

static char *probe_kernel_samples(void)
{
    int in_user_code = try_event((struct perf_event_attr){PERF_TYPE_SOFTWARE, .exclude_kernel = 1});
    if (in_user_code)
        return rk_perf_explain(in_user_code);
    return try_event((struct perf_event_attr){.type = PERF_TYPE_SOFTWARE})
               ? g_strdup("run as root, or set sysctl kernel.perf_event_paranoid=1")
               : NULL;
}

static char *probe_hardware_counters(void)
{
    int error = try_event((struct perf_event_attr){PERF_TYPE_HARDWARE, .exclude_kernel = 1});
    if (error == ENOENT || error == EOPNOTSUPP || error == ENODEV)
        return g_strdup("the processor shows none, as in most virtual machines; give the guest a virtual PMU");
    return error ? rk_perf_explain(error) : NULL;
}

static const struct {
    const char *ability, *cost;
    Probe *probe;
} abilities[] = {
    {"thread states", "no thread's time can be recorded", probe_counters_of_threads},
    {"timers on CPU time", "CPU time may be <Unsampled>", probe_timers},
    {"reading other processes", "blocked time of static, Go and attached programs has no stacks", probe_ptrace},
    {"perf events", "samples fall on the kernel's tick, and static, Go and attached programs get none",
     probe_perf_events},
    {"samples of the kernel", "system time of static, Go and attached programs is under <Kernel>",
     probe_kernel_samples},
    {"hardware counters", "-h takes only software events, such as page-faults", probe_hardware_counters},
};

void rk_diagnose(FILE *out)
{
    for (size_t i = 0; i < G_N_ELEMENTS(abilities); i++) {
        g_autofree char *remedy = abilities[i].probe();
        fprintf(out, "%-24s %s\n", abilities[i].ability, remedy ? "no" : "yes");
        if (remedy)
            fprintf(out, "    cost:   %s\n    remedy: %s\n", abilities[i].cost, remedy);
    }
}
