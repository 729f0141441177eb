#include "collect/watch/blocked.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

// Numbers that older headers lack. They are the same on every machine.
enum { SYSCALL_FUTEX_WAITV = 449, SYSCALL_FUTEX_WAIT = 455 };

static uint32_t read_word(pid_t pid, uint64_t address)
{
    uint32_t word = 0;
    int memory = pid ? rk_proc_open_memory(pid) : -1;
    if (memory < 0)
        return 0;
    ssize_t size = pread(memory, &word, sizeof word, (off_t)address);
    close(memory);
    return size == sizeof word ? word : 0;
}

static bool is_contended_futex(const RkSyscallState *state, RkFrameSymbol *symbol, void *stack)
{
    RkFutexCaller caller = rk_futex_caller(symbol, stack);
    RkFutexWait wait = {state->arguments[0], state->arguments[1], state->arguments[2],
                        .has_timeout = state->arguments[3] != 0};
    if (caller.hint == RK_HINT_NONE && rk_futex_may_be_rusts(&wait))
        wait.word_before = read_word(state->pid, wait.address - sizeof wait.word_before);
    return rk_futex_is_contended(&wait, caller);
}

void rk_classify_block(const RkSyscallState *state, RkFrameSymbol *symbol, void *stack, RkObservation *observed)
{
    observed->syscall = state->number;
    observed->state = RK_STATE_USER_LOCK;
    observed->contended = false;
    switch (state->number) {
    case -1:
        observed->state = RK_STATE_DFAULT;
        return;
    case SYS_futex:
        observed->contended = is_contended_futex(state, symbol, stack);
        return;
    case SYSCALL_FUTEX_WAITV:
    case SYSCALL_FUTEX_WAIT:
        return;
    case SYS_flock:
        observed->contended = true;
        return;
    case SYS_fcntl:
        observed->contended = (int)state->arguments[1] == F_SETLKW || (int)state->arguments[1] == F_OFD_SETLKW;
        if (observed->contended)
            return;
        break;
    default:
        break;
    }
    observed->state = RK_STATE_SLEEP;
}
