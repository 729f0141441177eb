// Computes with every signal blocked, first through libc's `syscall` and then by its own instruction.
#include "support/measure.h"

// After that one, which asks for GNU extensions.
#include "collect/shared/syscall.h"

#include <signal.h>

static const uint64_t all = UINT64_MAX;

FRAME static void through_libc(void)
{
    uint64_t old, seen;
    require(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all) == 0);
    expect("through_libc", "i.totalcpu", spin(0.3));
    require(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &old, &seen, sizeof old) == 0);
    require((seen | 1 << (SIGKILL - 1) | 1 << (SIGSTOP - 1)) == all);
    require(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &seen, sizeof old) == 0 && seen == old);
}

FRAME static void unmask(const uint64_t *old)
{
    RK_SYSCALL(rt_sigprocmask, SIG_SETMASK, old, NULL, sizeof *old);
}

FRAME static void by_itself(void)
{
    uint64_t old = 0;
    RK_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
    for (double end = thread_cpu() + 0.2; thread_cpu() < end;)
        for (volatile int count = 0; count < 1000000; count = count + 1) {
        }
    unmask(&old);
}

FRAME static void afterwards(void)
{
    expect("afterwards", "i.totalcpu", spin(0.2));
}

int main(void)
{
    through_libc();
    by_itself();
    afterwards();
    expect("unmask", "i.totalcpu", 0);
    expect("<Unsampled>", "i.totalcpu", 0.2);
    return 0;
}
