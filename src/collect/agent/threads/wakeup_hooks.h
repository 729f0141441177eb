// Where the rest of the agent tells agent/wakeups of its calls. Only the tracing agent has these functions.
#pragma once

#include "collect/agent/threads/call_timer.h"

#define RK_TELL_WAKEUPS(event, ...) (rk_traces(RK_TRACE_WAKEUP) ? rk_wakeups_##event(__VA_ARGS__) : (void)0)

#define RK_WAKEUP_HOOK __attribute__((weak, visibility("hidden"))) void

RK_WAKEUP_HOOK rk_wakeups_before_call(RkTimedCall *call);
RK_WAKEUP_HOOK rk_wakeups_after_call(const RkTimedCall *call, long result);
RK_WAKEUP_HOOK rk_wakeups_after_cancellation(const RkTimedCall *call);

RK_WAKEUP_HOOK rk_wakeups_before_thread(const RkAgentThread *thread);
RK_WAKEUP_HOOK rk_wakeups_before_thread_end(void);

RK_WAKEUP_HOOK rk_wakeups_before_signal(int32_t pid, int number);

// For fork, vfork, posix_spawn, system and popen.
RK_WAKEUP_HOOK rk_wakeups_before_child(void);

// `system` or `pclose` has waited since `start` for the thread's latest child.
RK_WAKEUP_HOOK rk_wakeups_after_shell(int64_t start);

RK_WAKEUP_HOOK rk_wakeups_before_close(int fd);
RK_WAKEUP_HOOK rk_wakeups_before_close_range(unsigned first, unsigned last);
RK_WAKEUP_HOOK rk_wakeups_after_dup(int fd);
RK_WAKEUP_HOOK rk_wakeups_after_pair(const int fds[2]);
RK_WAKEUP_HOOK rk_wakeups_after_eventfd(int fd);
