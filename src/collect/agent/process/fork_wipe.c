// A forked child must find RkAgentProcess all zeros, since it has none of its parent's rings. Where MADV_WIPEONFORK is
// refused, as under gVisor, each way to fork sees to that, with signals blocked meanwhile.
#include "collect/agent/base/agent.h"
#include "collect/agent/process/process_calls.h"

#include <sched.h>
#include <sys/mman.h>

typedef struct {
    int (*function)(void *);
    void *argument;
} Start;

typedef int Clone(int (*function)(void *), void *stack, int flags, void *argument, long a, long b, long c);

static RkNext real_clone = {"clone", NULL};
static bool is_by_hand;
static RK_THREAD_LOCAL uint64_t mask_before_fork;

bool rk_begin_fork_wipe(void)
{
    if (is_by_hand && !rk_has_withdrawn)
        mask_before_fork = rk_block_signals();
    return is_by_hand;
}

void rk_end_fork_wipe(bool is_child)
{
    if (!is_by_hand || rk_has_withdrawn)
        return;
    if (is_child)
        __builtin_memset(rk_process, 0, sizeof *rk_process);
    rk_restore_signals(mask_before_fork);
}

static void prepare(void)
{
    rk_begin_fork_wipe();
}

static void in_parent(void)
{
    rk_end_fork_wipe(false);
}

static void in_child(void)
{
    rk_end_fork_wipe(true);
}

void rk_wipe_on_fork(void)
{
    is_by_hand = RK_SYSCALL(madvise, rk_process, RK_PAGE_SIZE, MADV_WIPEONFORK) < 0;
    if (is_by_hand)
        pthread_atfork(prepare, in_parent, in_child);
}

static int start_child(void *data)
{
    const Start *start = data;
    rk_end_fork_wipe(true);
    return start->function(start->argument);
}

RK_EXPORT Clone rk_clone __asm__("clone");
RK_EXPORT int rk_clone(int (*function)(void *), void *stack, int flags, void *argument, long a, long b, long c)
{
    Clone *real = (Clone *)(real_clone.address ?: rk_resolve_next(&real_clone));
    if (!function || flags & (CLONE_VM | CLONE_SETTLS) || !rk_begin_fork_wipe())
        return real(function, stack, flags, argument, a, b, c);
    int child = real(start_child, stack, flags, &(Start){function, argument}, a, b, c);
    rk_end_fork_wipe(false);
    return child;
}
