// Runs a program's seccomp filter, before the kernel has it, on the system calls that the agent makes.
#include "collect/agent/process/sandbox.h"

#include "unwind/space.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

// Without these the numbers would be wrong.
static const uint16_t essential[] = {SYS_rt_sigreturn, SYS_clock_gettime, SYS_getrusage, SYS_getpid, SYS_gettid};

// These may fail, but must not kill.
static const uint16_t others[] = {
    SYS_close,        SYS_faccessat,        SYS_fcntl,        SYS_flock,          SYS_fstat,       SYS_futex,
    SYS_getcpu,       SYS_getcwd,           SYS_getegid,      SYS_geteuid,        SYS_getgid,      SYS_getppid,
    SYS_getuid,       SYS_madvise,          SYS_mmap,         SYS_mremap,         SYS_munmap,      SYS_nanosleep,
    SYS_newfstatat,   SYS_openat,           SYS_prctl,        SYS_pread64,        SYS_prlimit64,   SYS_read,
    SYS_readlinkat,   SYS_remap_file_pages, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_sigaltstack, SYS_statx,
    SYS_timer_create, SYS_timer_delete,     SYS_timer_settime};

// Arguments count as 0. A filter with an instruction that is not known here is taken to kill.
static uint32_t verdict(const struct sock_fprog *filter, uint32_t number)
{
    uint32_t value = 0;
    for (size_t at = 0; at < filter->len; at++) {
        struct sock_filter step = filter->filter[at];
        switch (step.code) {
        case BPF_LD | BPF_W | BPF_ABS:
            value = step.k == offsetof(struct seccomp_data, nr) ? number
                    : step.k == offsetof(struct seccomp_data, arch)
                        ? RK_ELF_MACHINE | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE
                        : 0;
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

bool rk_filter_spares_agent(const struct sock_fprog *filter)
{
    for (size_t i = 0; i < sizeof essential / sizeof *essential; i++)
        if (!allows(verdict(filter, essential[i])))
            return false;
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        uint32_t action = verdict(filter, others[i]);
        if (!allows(action) && action != SECCOMP_RET_ERRNO)
            return false;
    }
    return true;
}
