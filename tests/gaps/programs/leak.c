// Leaks a block where no trace can see it, if it is linked statically or given an argument.
#include "support/measure.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void *volatile block;

static void forbid_the_agent(void)
{
    struct sock_filter filter[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                   BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getrusage, 0, 1),
                                   BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof filter / sizeof *filter, filter}) ==
            0);
}

FRAME static void work(void)
{
    spin(0.05);
    block = malloc(1000);
}

int main(int count, char **arguments)
{
    free(block = malloc(1));
    if (count > 1 && *arguments[1])
        forbid_the_agent();
    work();
}
