// A signal handler that jumps, as for a timeout, ends the call that it interrupted. _pthread_cleanup_push would tell of
// that too, but would leave glibc a dangling buffer where a library switches coroutines inside `read`.
#include "collect/agent/signals/signals.h"
#include "collect/agent/threads/pending.h"

#include <setjmp.h>
#include <ucontext.h>

#define JUMPS(function)                                    \
    RK_EXPORT void function(sigjmp_buf target, int value); \
    RK_DECLARE_NEXT(function);                             \
    RK_EXPORT void function(sigjmp_buf target, int value)  \
    {                                                      \
        rk_abandon_pending_call();                         \
        RK_NEXT(function)(target, value);                  \
        __builtin_unreachable();                           \
    }

JUMPS(longjmp)
JUMPS(_longjmp)
JUMPS(siglongjmp)

RK_EXPORT void __longjmp_chk(sigjmp_buf target, int value);
RK_EXPORT void __longjmp_chk(sigjmp_buf target, int value)
{
    rk_abandon_pending_call();
    rk_jump_with_check(target, value);
}

RK_DECLARE_NEXT(setcontext);

RK_EXPORT int setcontext(const ucontext_t *context)
{
    rk_abandon_pending_call();
    return RK_NEXT(setcontext)(context);
}
