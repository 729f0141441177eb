// A perf event that signals a thread after each period of its time in user code, wherever the kernel's
// tick falls. `collect` holds it, so the program has no descriptor for it.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// The shortest period that a timer on CPU time can keep.
int64_t rk_kernel_tick(void);

// Whether such a timer may fire within a system call: without CONFIG_POSIX_CPU_TIMERS_TASK_WORK, and under gVisor.
bool rk_kernel_timers_interrupt(void);

// Returns a descriptor for an event that has not started, or -1 with errno set.
int rk_hires_timer_open(pid_t tid, int64_t period);
bool rk_hires_timer_start(int fd);

// From Linux 5.13 an exec removes the event. Known once one has been opened.
bool rk_hires_timer_outlives_exec(void);

// For an exec that the agent does not see: an event that stops the process at the new program's first page fault, which
// is its first instruction. Releasing it, once the timer is closed, lets the process go on. Only a main thread needs
// one, since the timer signals an id that any other gives up in the exec. The descriptor is -1 on failure.
int rk_exec_brake_open(pid_t pid);
void rk_exec_brake_release(int fd, pid_t pid);

// The next signal comes a whole `period` from now.
void rk_hires_timer_restart(int fd, int64_t period);
