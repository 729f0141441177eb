#include "collect/diagnose.h"

#include "collect/base/hires_timer.h"
#include "collect/base/procfs.h"
#include "collect/base/yama.h"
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
    return rk_proc_has(RK_PROC_SCHEDSTAT)
               ? NULL
               : g_strdup("/proc/PID/schedstat is missing, as under gVisor; use a kernel that has CONFIG_SCHED_INFO");
}

static char *probe_timers(void)
{
    struct rlimit pending = {0};
    int timer = -1;
    long result =
        RK_SYSCALL(timer_create, CLOCK_THREAD_CPUTIME_ID, &(struct sigevent){.sigev_notify = SIGEV_NONE}, &timer);
    // gVisor has a limit of 0, and does not keep to it.
    if (getrlimit(RLIMIT_SIGPENDING, &pending) == 0 && pending.rlim_cur < RK_LEAST_PENDING_SIGNALS &&
        (pending.rlim_cur > 0 || result != 0))
        return g_strdup_printf("each thread's timer counts against ulimit -i; raise that to %d",
                               RK_LEAST_PENDING_SIGNALS);
    return result == 0 ? NULL
                       : g_strdup_printf("timer_create fails: %s; allow it in the sandbox", g_strerror((int)-result));
}

static char *probe_interruptions(void)
{
    return rk_kernel_timers_interrupt() ? g_strdup("use Linux 5.10 or later (6.1 on aarch64), outside gVisor") : NULL;
}

// Trying what Yama forbids would put a refusal in the kernel's log. A child that asks about its parent is no ancestor.
static char *probe_ptrace(int highest_yama_level)
{
    int level = rk_yama_level(), status = 1;
    if (!rk_proc_has(RK_PROC_SYSCALL))
        return g_strdup("/proc/PID/syscall is missing, as under gVisor; use another container runtime");
    if (level > highest_yama_level)
        return g_strdup_printf("kernel.yama.ptrace_scope is %d; %s", level,
                               level == RK_YAMA_NOBODY ? "only a restart can lower it"
                               : highest_yama_level    ? "run as root, or set it to 1 with sysctl"
                                                       : "run as root, or set it to 0 with sysctl");
    if (level > 0)
        return NULL;
    pid_t child = fork();
    if (child == 0)
        _exit(rk_proc_open_memory(getppid()) < 0);
    waitpid(child, &status, 0);
    return status == 0 ? NULL : g_strdup("a sandbox or a security module denies ptrace access; allow it there");
}

static char *probe_descendants(void)
{
    return probe_ptrace(RK_YAMA_ANCESTORS);
}

static char *probe_other_processes(void)
{
    return probe_ptrace(0);
}

static char *probe_perf_events(void)
{
    int fd = rk_hires_timer_open(getpid(), RK_MILLISECOND);
    if (fd < 0)
        return rk_perf_explain(errno);
    close(fd);
    return NULL;
}

static char *probe_exec_flags(void)
{
    return rk_hires_timer_outlives_exec() ? g_strdup("use Linux 5.13 or later") : NULL;
}

static int try_event(struct perf_event_attr attr)
{
    attr.disabled = attr.exclude_hv = 1;
    int fd = rk_perf_open(attr, 0, -1);
    return fd < 0 ? errno : close(fd);
}

static char *probe_kernel_samples(void)
{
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
    bool needs_perf_events;
} abilities[] = {
    {"thread states", "waits for a CPU count as other states, and CPU time comes in steps of 10 ms",
     probe_counters_of_threads, false},
    {"timers on CPU time", "CPU time may be <Unsampled>", probe_timers, false},
    {"samples between calls", "a system call that does not go through libc's wrappers may fail with EINTR",
     probe_interruptions, false},
    {"reading the program",
     "blocked time has stacks only in the calls that the agent times, and samples fall on the kernel's tick",
     probe_descendants, false},
    {"reading other processes",
     "blocked time has no stacks in attached programs, nor in static and Go daemons unless --wait is given",
     probe_other_processes, false},
    {"perf events", "samples fall on the kernel's tick, static, Go and attached programs get none, and -h is refused",
     probe_perf_events, false},
    {"events of one program",
     "events of -S on and libreckon are missing once children have run, and an exec past libc stops the process for a "
     "moment",
     probe_exec_flags, true},
    {"samples of the kernel", "system time of static, Go and attached programs is under <Kernel>", probe_kernel_samples,
     true},
    {"hardware counters", "-h takes only software events, such as page-faults", probe_hardware_counters, true},
};

void rk_diagnose(FILE *out)
{
    g_autofree char *perf_refusal = probe_perf_events();
    for (size_t i = 0; i < G_N_ELEMENTS(abilities); i++) {
        bool is_moot = abilities[i].needs_perf_events && perf_refusal;
        g_autofree char *remedy = is_moot ? NULL : abilities[i].probe();
        fprintf(out, "%-24s %s\n", abilities[i].ability, is_moot ? "no, without perf events" : remedy ? "no" : "yes");
        if (remedy)
            fprintf(out, "    cost:   %s\n    remedy: %s\n", abilities[i].cost, remedy);
    }
}
