// Times the calls in which a thread may give up the CPU (see blocking_calls.c).
//
// Every call reads the wall clock (quick_clock.h) twice. One that was off the CPU for long sends its start, its end and
// its stack. All other time in these calls is summed in the thread's slot, and sampled here by its length, so that it
// owes nothing to the kernel's tick or to when `collect` happens to run.
//
// Telling time on the CPU from time off it takes the thread's CPU clock, a system call of up to a microsecond. That is
// read around a call if it has not been read for a while, and otherwise around one call in many, which then stands for
// the others.
#pragma once

#include "collect/agent/threads/traced_call.h"

// What a call does to other threads, or needs of them; and so what its arguments are. See agent/wakeups.
// clang-format off
typedef enum {
    RK_ROLE_NONE,
    RK_ROLE_LOCK, RK_ROLE_UNLOCK, RK_ROLE_RWLOCK, RK_ROLE_RWUNLOCK,
    RK_ROLE_CONDITION, RK_ROLE_NOTIFY, RK_ROLE_BROADCAST,
    RK_ROLE_TAKE, RK_ROLE_POST, RK_ROLE_COUNT, // of a semaphore
    RK_ROLE_BARRIER, RK_ROLE_JOIN, RK_ROLE_FUTEX_WAIT, RK_ROLE_FUTEX_WAKE,
    RK_ROLE_CHILD, RK_ROLE_CHILD_INFO, RK_ROLE_KILL, RK_ROLE_KILL_GROUP, RK_ROLE_CANCEL, RK_ROLE_AWAIT_SIGNAL,
    RK_ROLE_READ, RK_ROLE_READ_VECTOR, RK_ROLE_RECEIVE, RK_ROLE_RECEIVE_MESSAGE,
    RK_ROLE_WRITE, RK_ROLE_WRITE_VECTOR, RK_ROLE_SEND_TO, RK_ROLE_SPLICE,
    RK_ROLE_ACCEPT, RK_ROLE_CONNECT, RK_ROLE_SHUTDOWN,
    RK_ROLE_POLL, RK_ROLE_SELECT, RK_ROLE_EPOLL, RK_ROLE_WATCH,
} RkCallRole;
// clang-format on

typedef struct {
    int16_t syscall;
    uint8_t kind; // RkWaitKind
    uint8_t role; // RkCallRole
    bool is_c11;  // it returns thrd_success and the like
} RkCallType;

// Lives in the wrapper's frame, so a longjmp leaves nothing to undo. A signal handler cuts the call into parts, each of
// which is timed as if it were a call.
typedef struct RkTimedCall {
    RkAgentThread *thread;
    const void *function;
    const void *frame;
    uint64_t arguments[6];
    RkCallType type;
    uint8_t wake_type, scope, other_scope; // for agent/wakeups
    int64_t entered, end;
    int64_t off_cpu;                  // in the parts that were measured
    int32_t signal;                   // the last whose handler has interrupted it, or 0
    volatile int32_t errno_at_sample; // plus 1, if a sample's signal alone has made it fail with EINTR; else 0
    int32_t child;                    // of a SIGCHLD

    // Of the present part.
    uint32_t odds; // how many calls it stands for, or 0
    int64_t start;
    int64_t cpu; // at the start: read if `odds` is set, else estimated
} RkTimedCall;

// A vfork child has its parent's slot, but clocks of its own.
static inline bool rk_times_calls(void)
{
    return rk_current_thread() && rk_shared->period && !rk_in_vfork_child();
}

// Only if `rk_times_calls`. The wrapper sets `function`, `arguments` and `type`, and zeroes the rest. rk_end_call
// returns `result`.
void rk_open_call(RkTimedCall *call, const void *frame);
long rk_end_call(RkTimedCall *call, long result);

// A cancellation unwinds the wrapper. A cleanup attribute would need libgcc_s, so the wrapper gets a personality
// routine of the agent's own, which ends the call. 0x1b is DW_EH_PE_pcrel | DW_EH_PE_sdata4.
#define RK_BEGIN_CALL(call)                                \
    __asm__(".cfi_personality 0x1b, rk_end_unwound_call"); \
    rk_open_call(call, __builtin_frame_address(0))
int rk_end_unwound_call(int version, int actions);

// Around a signal handler of the program's, which may not return. The first ends the part of the call that the signal
// has interrupted at `sp`, and returns the call; or NULL.
RkTimedCall *rk_suspend_call(uintptr_t sp);
void rk_resume_call(RkTimedCall *call);

void rk_call_timer_start(RkAgentThread *thread);

// What libc's `syscall` comes down to.
long rk_timed_syscall(long number, long a, long b, long c, long d, long e, long f);
