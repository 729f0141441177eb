// A signal's frame takes several KiB, which no stack of the program's need have to spare. So the alternate signal stack
// that the kernel knows is always one that the agent has lent. The program's own is only remembered: `sigaltstack`
// answers from that, and a frame for one of the program's handlers is moved to where the kernel would have put it.
//
//      lent                                       the program's
//      | frame | <- the kernel delivers here ...  | frame   | <- ... rk_move_signal_frame copies it here,
//      |       |                                  | handler |    and the lent stack is free for samples again
#include "collect/agent/signals/signals.h"

#include <errno.h>
#include <setjmp.h>
#include <string.h>

enum {
    LENT_SIZE = 128 << 10, // a handler that was installed past libc runs on it
    FRAME_ALIGNMENT = 64,  // of XSAVE's area
    RED_ZONE = 128,
};
#define AUTODISARM INT32_MIN // SS_AUTODISARM, which libc's headers lack

// The tracing agent has one of its own.
RK_EXPORT __typeof__(rk_jump_with_check) __longjmp_chk __attribute__((weak, noreturn, alias("rk_jump_with_check")));

RK_DECLARE_NEXT(sigaltstack);
RK_DECLARE_NEXT(siglongjmp);
RK_DECLARE_NEXT(__longjmp_chk);

// A forked child's thread still has both.
static RK_THREAD_LOCAL char *lent;
static RK_THREAD_LOCAL stack_t programs;

bool rk_has_go;

static const stack_t no_stack = {.ss_flags = SS_DISABLE};

// Also while SS_AUTODISARM has it disabled.
static bool is_within_last_set(uintptr_t sp)
{
    return sp - rk_own.signal_stack < rk_own.signal_stack_size;
}

static void remember(const stack_t *stack)
{
    programs = stack->ss_flags & SS_DISABLE ? no_stack : *stack;
    programs.ss_flags &= ~SS_ONSTACK;
    if (!programs.ss_size && is_within_last_set((uintptr_t)__builtin_frame_address(0)))
        return;
    rk_own.signal_stack = (uint64_t)programs.ss_sp;
    rk_own.signal_stack_size = programs.ss_size;
}

static bool is_on_programs(uintptr_t sp)
{
    return !(programs.ss_flags & AUTODISARM) && sp - 1 - (uintptr_t)programs.ss_sp < programs.ss_size;
}

// Not if the program has put another there, with a `syscall` instruction of its own.
static bool is_lent_in_force(void)
{
    stack_t current = {0};
    return lent && !rk_has_withdrawn && RK_SYSCALL(sigaltstack, NULL, &current) == 0 && current.ss_sp == lent;
}

void rk_lend_signal_stack(RkAgentThread *thread)
{
    if (lent || !(rk_shared->period || rk_shared->pause_signal || rk_shared->snapshot_signal))
        return;
    if (!thread->signal_stack)
        thread->signal_stack = rk_map_private(LENT_SIZE);
    // A sanitizer may have been here first.
    stack_t stack = {.ss_sp = thread->signal_stack, .ss_size = LENT_SIZE}, old = no_stack;
    if (stack.ss_sp && RK_SYSCALL(sigaltstack, &stack, &old) == 0) {
        lent = stack.ss_sp;
        remember(&old);
    }
}

void rk_take_back_signal_stack(void)
{
    if (is_lent_in_force() && RK_SYSCALL(sigaltstack, &programs, NULL) != 0)
        RK_SYSCALL(sigaltstack, &no_stack, NULL);
    lent = NULL;
}

// What the kernel would say against it.
static int check_change(const stack_t *stack, bool is_on_it)
{
    int mode = stack->ss_flags & ~AUTODISARM;
    if (is_on_it)
        return EPERM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
        return EINVAL;
    return mode != SS_DISABLE && stack->ss_size < rk_least_signal_stack ? ENOMEM : 0;
}

int rk_set_signal_stack(const stack_t *stack, stack_t *old)
{
    // A vfork child has a setting of its own, but its parent's variables.
    if (rk_in_vfork_child())
        return RK_NEXT(sigaltstack)(stack, old);
    if (!is_lent_in_force()) {
        int result = RK_NEXT(sigaltstack)(stack, old);
        if (result == 0 && stack)
            remember(stack);
        return result;
    }
    stack_t before = programs;
    bool is_on_it = is_on_programs((uintptr_t)__builtin_frame_address(0));
    before.ss_flags |= is_on_it ? SS_ONSTACK : 0;
    int error = stack ? check_change(stack, is_on_it) : 0;
    if (error) {
        errno = error;
        return -1;
    }
    if (stack) {
        uint64_t mask = rk_block_signals();
        remember(stack);
        rk_restore_signals(mask);
    }
    if (old)
        *old = before;
    return 0;
}

RK_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    return rk_set_signal_stack(stack, old);
}

// Where the kernel would have begun a frame of that size, or 0 if the frame is better left where it is.
static uintptr_t top_for_frame(uintptr_t interrupted_sp, size_t size)
{
    uintptr_t bottom = (uintptr_t)programs.ss_sp, top = interrupted_sp - RED_ZONE;
    bool is_known = rk_own.stack_top - interrupted_sp < rk_own.stack_size || is_within_last_set(interrupted_sp);
    if (!programs.ss_size)
        return is_known || !rk_has_go ? top & -FRAME_ALIGNMENT : 0;
    top = (is_on_programs(interrupted_sp) ? top : bottom + programs.ss_size) & -FRAME_ALIGNMENT;
    return top >= bottom + size ? top : 0;
}

ptrdiff_t rk_move_signal_frame(ucontext_t *context, char *frame)
{
    if (!rk_is_signal_frame(context, frame) || (uintptr_t)frame - (uintptr_t)lent >= LENT_SIZE)
        return 0;
    uintptr_t interrupted_sp = rk_interrupted_sp(context);
    size_t size = lent + LENT_SIZE - frame;
    uintptr_t top = interrupted_sp - (uintptr_t)lent < LENT_SIZE ? 0 : top_for_frame(interrupted_sp, size);
    if (!top)
        return 0;
    ptrdiff_t distance = (ptrdiff_t)(top - size - (uintptr_t)frame);
    rk_shift_context(context, distance);
    memcpy((void *)(top - size), frame, size);
    return distance;
}

bool rk_show_programs_signal_stack(ucontext_t *context)
{
    if (!lent || context->uc_stack.ss_sp != lent)
        return false;
    context->uc_stack = programs;
    if (programs.ss_flags & AUTODISARM)
        programs = no_stack;
    return true;
}

// rt_sigreturn installs what the context holds.
void rk_restore_lent_signal_stack(ucontext_t *context)
{
    if (!lent)
        return;
    remember(&context->uc_stack);
    context->uc_stack = (stack_t){.ss_sp = lent, .ss_size = LENT_SIZE};
}

// glibc allows a jump to a lower address only from the alternate stack, and asks the kernel whether it is on that.
void rk_jump_with_check(sigjmp_buf target, int value)
{
    if (lent && is_on_programs((uintptr_t)__builtin_frame_address(0)))
        RK_NEXT(siglongjmp)(target, value);
    RK_NEXT(__longjmp_chk)(target, value);
    __builtin_unreachable();
}
