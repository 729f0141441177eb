#include "collect/base/hires_timer.h"

#include "collect/shared/protocol.h"
#include "collect/shared/syscall.h"
#include "experiment/format/perf_flags.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool outlives_exec;

int64_t rk_kernel_tick(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    // gVisor says 1 ns, and counts CPU time in the ticks of /proc.
    return tick.tv_nsec >= RK_MICROSECOND ? tick.tv_nsec : RK_SECOND / sysconf(_SC_CLK_TCK);
}

// No call tells this. gVisor gives the release of an old kernel.
bool rk_kernel_timers_interrupt(void)
{
    struct utsname system = {0};
    uname(&system);
    return strverscmp(system.release, strcmp(system.machine, "x86_64") == 0 ? "5.10" : "6.1") < 0;
}

static int open_event(struct perf_event_attr event, pid_t tid, int signal)
{
    event.size = sizeof event;
    event.type = PERF_TYPE_SOFTWARE;
    // A signal raised in the kernel could interrupt a system call, so the kernel is left out even for root.
    event.disabled = event.exclude_kernel = event.exclude_hv = 1;
    int fd = (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0 && (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) != 0 ||
                    fcntl(fd, F_SETSIG, signal) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

int rk_hires_timer_open(pid_t tid, int64_t period)
{
    struct perf_event_attr event = {.config = PERF_COUNT_SW_CPU_CLOCK, .sample_period = period};
    int fd = open_event(rk_perf_with_flag(event, RK_PERF_REMOVE_ON_EXEC), tid, RK_SAMPLE_SIGNAL);
    if (fd < 0 && errno == EINVAL) {
        fd = open_event(event, tid, RK_SAMPLE_SIGNAL);
        outlives_exec |= fd >= 0;
    }
    return fd;
}

bool rk_hires_timer_start(int fd)
{
    return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

bool rk_hires_timer_outlives_exec(void)
{
    return outlives_exec;
}

int rk_exec_brake_open(pid_t pid)
{
    return open_event(
        (struct perf_event_attr){.config = PERF_COUNT_SW_PAGE_FAULTS, .sample_period = 1, .enable_on_exec = 1}, pid,
        SIGSTOP);
}

void rk_exec_brake_release(int fd, pid_t pid)
{
    uint64_t faults = 0;
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    if (read(fd, &faults, sizeof faults) > 0 && faults)
        kill(pid, SIGCONT);
    close(fd);
}

void rk_hires_timer_restart(int fd, int64_t period)
{
    ioctl(fd, PERF_EVENT_IOC_PERIOD, &period);
}
