#include "collect/agent/base/agent.h"

RkShared *rk_shared;
RkAgentProcess *rk_process;
RK_THREAD_LOCAL RkOwn rk_own;
bool rk_has_withdrawn;
char rk_program_path[RK_MAX_PATH];

uint64_t rk_block_signals(void)
{
    uint64_t all = UINT64_MAX, old = 0;
    RK_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
    return old;
}

void rk_restore_signals(uint64_t mask)
{
    RK_SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

static int (*vdso_clock)(clockid_t, struct timespec *);
static int (*vdso_getcpu)(unsigned *, unsigned *, void *);

// Straight from the vDSO, since the program may have been given a clock_gettime that lies.
static void find_clock(bool is_forked)
{
    struct dl_find_object vdso;
    if (is_forked || _dl_find_object((void *)getauxval(AT_SYSINFO_EHDR), &vdso) != 0)
        return;
    vdso_clock = rk_find_symbol(vdso.dlfo_link_map, "__vdso_clock_gettime", NULL)
                     ?: rk_find_symbol(vdso.dlfo_link_map, "__kernel_clock_gettime", NULL);
    vdso_getcpu = rk_find_symbol(vdso.dlfo_link_map, "__vdso_getcpu", NULL);
}
RK_AT_START(find_clock);

int64_t rk_trace_now(void)
{
    struct timespec time;
    return vdso_clock && vdso_clock(CLOCK_MONOTONIC, &time) == 0 ? time.tv_sec * RK_SECOND + time.tv_nsec : rk_now();
}

// Not sched_getcpu, which in an old glibc crashes until libc has been initialised.
int32_t rk_current_cpu(void)
{
    unsigned cpu = 0;
    return (vdso_getcpu ? vdso_getcpu(&cpu, NULL, NULL) : RK_SYSCALL(getcpu, &cpu)) == 0 ? (int32_t)cpu : -1;
}
