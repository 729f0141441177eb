#include "collect/base/hires_timer.h"

#include "collect/shared/protocol.h"
#include "collect/shared/syscall.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

int64_t rk_kernel_tick(void)
{
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    return tick.tv_nsec;
}

int rk_hires_timer_open(pid_t tid, int64_t period)
{
    // A signal raised in the kernel could interrupt a system call, so the kernel is left out even for root.
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = period,
                                    .disabled = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .remove_on_exec = 1};
    int fd = syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0 && (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) != 0 ||
                    fcntl(fd, F_SETSIG, RK_SAMPLE_SIGNAL) != 0 || fcntl(fd, F_SETFL, O_ASYNC) != 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

bool rk_hires_timer_start(int fd)
{
    return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

void rk_hires_timer_restart(int fd, int64_t period)
{
    ioctl(fd, PERF_EVENT_IOC_PERIOD, &period);
}
