// A perf event that signals a thread after each period of its time in user code, wherever the kernel's
// tick falls. `collect` holds it, so the program has no descriptor for it.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

// The shortest period that a timer on CPU time can keep.
int64_t rk_kernel_tick(void);

// Returns a descriptor for an event that has not started, or -1 with errno set. An exec removes the event.
int rk_hires_timer_open(pid_t tid, int64_t period);
bool rk_hires_timer_start(int fd);

// The next signal comes a whole `period` from now.
void rk_hires_timer_restart(int fd, int64_t period);
