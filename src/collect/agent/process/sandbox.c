// Runs a program's seccomp filter, before the kernel has it, on the system calls that the agent makes.
#include "collect/agent/process/sandbox.h"

#include "collect/agent/base/agent.h"

#include <linux/audit.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

// Without these the numbers would be wrong.
static const struct seccomp_data essential[] = {{.nr = SYS_rt_sigreturn},
                                                {.nr = SYS_getpid},
                                                {.nr = SYS_gettid},
                                                {SYS_clock_gettime, .args = {CLOCK_MONOTONIC}},
                                                {SYS_clock_gettime, .args = {CLOCK_THREAD_CPUTIME_ID}},
                                                {SYS_getrusage, .args = {RUSAGE_THREAD}}};

// These may fail, but must not kill. Their arguments count as 0.
static const uint16_t others[] = {
    SYS_close,        SYS_faccessat,        SYS_fcntl,         SYS_flock,          SYS_fstat,       SYS_futex,
    SYS_getcpu,       SYS_getcwd,           SYS_getegid,       SYS_geteuid,        SYS_getgid,      SYS_getppid,
    SYS_getuid,       SYS_madvise,          SYS_mmap,          SYS_mremap,         SYS_munmap,      SYS_nanosleep,
    SYS_newfstatat,   SYS_openat,           SYS_prctl,         SYS_pread64,        SYS_prlimit64,   SYS_read,
    SYS_readlinkat,   SYS_remap_file_pages, SYS_rt_sigaction,  SYS_rt_sigprocmask, SYS_sigaltstack, SYS_statx,
    SYS_timer_create, SYS_timer_delete,     SYS_timer_settime, SYS_rt_sigpending};

// The same, with the arguments that filters are known to look at.
static const struct seccomp_data with_arguments[] = {
    {SYS_futex, .args = {0, FUTEX_WAKE}},
    {SYS_getrusage, .args = {RUSAGE_SELF}},
    {SYS_mmap, .args = {0, RK_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1}},
    {SYS_prctl, .args = {PR_GET_NAME}},
    {SYS_prctl, .args = {PR_SET_PTRACER}},
    {SYS_rt_sigprocmask, .args = {SIG_SETMASK}},
    {SYS_timer_create, .args = {CLOCK_THREAD_CPUTIME_ID}}};

// A filter with an instruction that is not known here is taken to kill.
static uint32_t verdict(const struct sock_fprog *filter, struct seccomp_data call)
{
    call.arch = RK_ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE;
    uint32_t value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        struct sock_filter step = filter->filter[at];
        switch (step.code) {
        case BPF_LD | BPF_W | BPF_ABS:
            __builtin_memcpy(&value, (const char *)&call + step.k % sizeof call / sizeof value * sizeof value,
                             sizeof value);
            break;
        case BPF_ALU | BPF_AND:
            value &= step.k;
            break;
        case BPF_JMP | BPF_JA:
            at += step.k;
            break;
        case BPF_JMP | BPF_JEQ:
            at += value == step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGT:
            at += value > step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JGE:
            at += value >= step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JSET:
            at += value & step.k ? step.jt : step.jf;
            break;
        case BPF_RET:
            return step.k & SECCOMP_RET_ACTION_FULL;
        default:
            return SECCOMP_RET_KILL_PROCESS;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}

static bool allows(uint32_t action)
{
    return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
}

static bool spares(uint32_t action)
{
    return allows(action) || action == SECCOMP_RET_ERRNO;
}

bool rk_filter_spares_agent(const struct sock_fprog *filter)
{
    for (size_t i = 0; i < sizeof essential / sizeof *essential; i++)
        if (!allows(verdict(filter, essential[i])))
            return false;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (!spares(verdict(filter, (struct seccomp_data){.nr = others[i]})))
            return false;
    for (size_t i = 0; i < sizeof with_arguments / sizeof *with_arguments; i++)
        if (!spares(verdict(filter, with_arguments[i])))
            return false;
    return true;
}
