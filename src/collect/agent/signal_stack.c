// A sample needs several KiB for its signal frame, which a small stack may not have left. So such a thread is lent an
// alternate signal stack. It is no smaller than the thread's own, since the program's handlers may land there too.
#include "collect/agent/agent.h"

#include <sys/mman.h>

enum { SMALL_STACK = 128 << 10 };

RK_DECLARE_NEXT(sigaltstack);

// A forked child's thread still has it.
static RK_THREAD_LOCAL void *lent;

void rk_lend_signal_stack(RkAgentThread *thread)
{
    if (!rk_shared->period || thread->stack_size == 0 || thread->stack_size > SMALL_STACK)
        return;
    if (!thread->signal_stack)
        thread->signal_stack = rk_map_private(SMALL_STACK);
    if (!thread->signal_stack)
        return;
    stack_t stack = {.ss_sp = thread->signal_stack, .ss_size = SMALL_STACK}, old = {0};
    // A sanitizer may have been here first.
    if (RK_SYSCALL(sigaltstack, NULL, &old) == 0 && !old.ss_sp && RK_SYSCALL(sigaltstack, &stack, NULL) == 0)
        lent = stack.ss_sp;
}

void rk_take_back_signal_stack(void)
{
    stack_t old = {0}, none = {.ss_flags = SS_DISABLE};
    if (lent && RK_SYSCALL(sigaltstack, NULL, &old) == 0 && old.ss_sp == lent)
        RK_SYSCALL(sigaltstack, &none, NULL);
}

RK_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    int result = RK_NEXT(sigaltstack)(stack, old);
    if (result == 0 && stack) {
        rk_own.signal_stack = (uint64_t)stack->ss_sp;
        rk_own.signal_stack_size = stack->ss_flags & SS_DISABLE ? 0 : stack->ss_size;
    }
    if (result == 0 && old && lent && old->ss_sp == lent)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    return result;
}
