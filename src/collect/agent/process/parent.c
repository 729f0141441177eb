// Tells `collect` that a signal to it comes from a descendant, which like /bin/kill may be gone when it looks.
#include "collect/agent/base/agent.h"

RK_DECLARE_NEXT(kill);

RK_EXPORT int kill(pid_t pid, int number)
{
    if (rk_current_thread() && pid == rk_shared->parent_pid && number > 0 && number < NSIG)
        rk_shared->signalled_parent[number] = (int32_t)RK_SYSCALL(getpid);
    return RK_NEXT(kill)(pid, number);
}
