#include "collect/watch/blocked.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

// Numbers that older headers lack. They are the same on every machine.
enum { SYSCALL_FUTEX_WAITV = 449, SYSCALL_FUTEX_WAIT = 455, FUTEX_OPERATION_LOCK_PI2 = 13 };

// What nearly every futex mutex, glibc's and Rust's among them, holds while it has waiters.
enum { LOCKED_WITH_WAITERS = 2 };

enum { FRAMES_EXAMINED = 4 };

typedef enum { HINT_NONE, HINT_IDLE, HINT_CONTENDED } Hint;

static Hint hint_from_name(const char *symbol)
{
    // The first that matches decides: `std::sync::Condvar` lives in a module of locks.
    static const struct {
        const char *part;
        Hint hint;
    } hints[] = {
        {"pthread_cond_", HINT_IDLE},
        {"condvar", HINT_IDLE},
        {"condition_variable", HINT_IDLE},
        {"latch", HINT_IDLE},
        {"atomic_wait", HINT_IDLE},
        {"platform_wait", HINT_IDLE},
        {"barrier", HINT_IDLE},
        {"pthread_mutex_", HINT_CONTENDED},
        {"rwlock", HINT_CONTENDED},
        {"lock_contended", HINT_CONTENDED},
        {"lock_slow", HINT_CONTENDED},
        {"lockslow", HINT_CONTENDED},
        {"lll_lock", HINT_CONTENDED},
        {"gomp_mutex", HINT_CONTENDED},
        {"gomp_critical", HINT_CONTENDED},
        {"sem_wait", HINT_IDLE},
        {"sem_timedwait", HINT_IDLE},
        {"sem_clockwait", HINT_IDLE},
        {"join", HINT_IDLE},
    };
    g_autofree char *name = g_ascii_strdown(symbol, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++)
        if (strstr(name, hints[i].part))
            return hints[i].hint;
    return HINT_NONE;
}

static bool is_contended_futex(const RkSyscallState *state, RkFrameSymbol *symbol, void *stack)
{
    int operation = (int)state->arguments[1] & FUTEX_CMD_MASK;
    uint32_t value = state->arguments[2];
    if (operation == FUTEX_LOCK_PI || operation == FUTEX_OPERATION_LOCK_PI2)
        return true;
    // glibc's mutexes wait like this, also when a condition variable takes its mutex back.
    const char *name = symbol(stack, 0) ?: "";
    if (operation == FUTEX_WAIT && value == LOCKED_WITH_WAITERS && !g_str_equal(name, "syscall"))
        return hint_from_name(name) != HINT_IDLE;
    // Conditions, semaphores, joins and read-write locks all make the same call, so only the caller tells.
    for (size_t depth = 0; depth < FRAMES_EXAMINED && (name = symbol(stack, depth)); depth++) {
        Hint hint = hint_from_name(name);
        if (hint != HINT_NONE)
            return hint == HINT_CONTENDED;
    }
    return value == LOCKED_WITH_WAITERS;
}

void rk_classify_block(const RkSyscallState *state, RkFrameSymbol *symbol, void *stack, RkPlace *place)
{
    place->syscall = state->number;
    place->state = RK_STATE_USER_LOCK;
    place->contended = false;
    switch (state->number) {
    case -1:
        place->state = RK_STATE_DFAULT;
        return;
    case SYS_futex:
        place->contended = is_contended_futex(state, symbol, stack);
        return;
    case SYSCALL_FUTEX_WAITV:
    case SYSCALL_FUTEX_WAIT:
        return;
    case SYS_flock:
        place->contended = true;
        return;
    case SYS_fcntl:
        place->contended = (int)state->arguments[1] == F_SETLKW || (int)state->arguments[1] == F_OFD_SETLKW;
        if (place->contended)
            return;
        break;
    default:
        break;
    }
    place->state = RK_STATE_SLEEP;
}
