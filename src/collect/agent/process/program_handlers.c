// The kernel is given rk_enter_handler in place of each of the program's signal handlers, and the program is shown its
// own. That is for two reasons:
// - A handler's time is no part of the timed call that it interrupts, to which it may never return.
// - The kernel would run an SA_ONSTACK handler on the lent stack (see signal_stack.c). For these, every signal is
//   blocked until the frame has moved.
#include "collect/agent/base/linking.h"
#include "collect/agent/signals/signals.h"
#include "collect/agent/threads/call_timer.h"
#include "collect/shared/preload.h"

typedef struct {
    RkSignalHandler *volatile handler;
    uint64_t mask;
    int flags;
} Wish;

static Wish wishes[NSIG];

RK_DECLARE_NEXT(sigaction);

static uint64_t bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

__attribute__((noinline)) static void run_between_parts(int number, siginfo_t *info, ucontext_t *context,
                                                        RkTimedCall *call)
{
    const Wish *wish = &wishes[number];
    bool is_lent = wish->flags & SA_ONSTACK && rk_show_programs_signal_stack(context);
    if (call) {
        call->signal = number;
        call->child = number == SIGCHLD ? info->si_pid : 0;
    }
    if (wish->flags & SA_ONSTACK)
        rk_restore_signals(context->uc_sigmask.__val[0] | wish->mask | (wish->flags & SA_NODEFER ? 0 : bit(number)));
    wish->handler(number, info, context);
    if (is_lent)
        rk_restore_lent_signal_stack(context);
    if (call)
        rk_resume_call(call);
}

// Where there is nothing to do afterwards, a tail call leaves no frame of the agent's on the stack.
void rk_run_handler(int number, siginfo_t *info, ucontext_t *context, const char *frame)
{
    bool is_from_kernel = rk_is_signal_frame(context, frame);
    RkTimedCall *call = is_from_kernel ? rk_suspend_call(rk_interrupted_sp(context)) : NULL;
    if (call || (is_from_kernel && wishes[number].flags & SA_ONSTACK))
        run_between_parts(number, info, context, call);
    else
        wishes[number].handler(number, info, context);
}

// Go asks the kernel itself for the alternate stack, so it takes the lent one, and dies if it is run on another.
static bool is_go_code(const void *code)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)code, &found) != 0)
        return false;
    size_t count;
    const Elf64_Phdr *segments = rk_program_headers(&found, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_NOTE &&
            rk_has_go_note((const char *)(found.dlfo_link_map->l_addr + segments[i].p_vaddr), segments[i].p_filesz))
            return true;
    return rk_find_symbol(found.dlfo_link_map, "crosscall2", NULL);
}

static bool is_gos(const struct sigaction *action)
{
    bool is_go = action->sa_flags & SA_ONSTACK && is_go_code((void *)action->sa_handler);
    rk_has_go |= is_go;
    return is_go;
}

static bool needs_entry(const struct sigaction *action)
{
    bool is_wanted = action->sa_flags & SA_ONSTACK || (rk_shared && rk_shared->period);
    return is_wanted && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           action->sa_sigaction != rk_enter_handler && !rk_has_withdrawn && !is_gos(action);
}

static void show_wish(struct sigaction *action, const Wish *wish)
{
    // SA_RESETHAND resets the handler alone.
    bool was_reset = action->sa_handler == SIG_DFL && action->sa_flags & wish->flags & SA_RESETHAND;
    if (action->sa_sigaction == rk_enter_handler)
        action->sa_sigaction = wish->handler;
    else if (!was_reset)
        return;
    action->sa_mask.__val[0] = wish->mask;
    action->sa_flags &= wish->flags | ~SA_SIGINFO;
}

RK_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number <= 0 || number >= NSIG)
        return RK_NEXT(sigaction)(number, action, old);
    Wish before = wishes[number];
    struct sigaction entry;
    bool owns_wishes = action && !rk_in_vfork_child();
    if (owns_wishes && needs_entry(action)) {
        wishes[number] =
            (Wish){action->sa_sigaction, action->sa_mask.__val[0] & ~(bit(SIGKILL) | bit(SIGSTOP)), action->sa_flags};
        entry = *action;
        entry.sa_sigaction = rk_enter_handler;
        entry.sa_mask.__val[0] |= action->sa_flags & SA_ONSTACK ? UINT64_MAX : 0;
        entry.sa_flags |= SA_SIGINFO;
        action = &entry;
    } else if (owns_wishes) {
        wishes[number].flags &= ~SA_RESETHAND;
    }
    int result = RK_NEXT(sigaction)(number, action, old);
    if (result == 0 && old)
        show_wish(old, &before);
    return result;
}

void rk_give_back_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (wishes[number].handler && RK_NEXT(sigaction)(number, NULL, &action) == 0) {
            show_wish(&action, &wishes[number]);
            RK_NEXT(sigaction)(number, &action, NULL);
        }
    }
}

// libc knows which flags each of these stands for, so it installs the handler first.
static sighandler_t adopt(int number, sighandler_t handler, sighandler_t old)
{
    struct sigaction action;
    if (old == SIG_ERR)
        return old;
    old = (void *)old == (void *)rk_enter_handler ? (void *)wishes[number].handler : (void *)old;
    if (handler != SIG_DFL && handler != SIG_IGN && rk_times_calls() &&
        RK_NEXT(sigaction)(number, NULL, &action) == 0 && action.sa_handler == handler)
        sigaction(number, &action, NULL);
    return old;
}

#define WRAP_SIGNAL(function)                                              \
    RK_EXPORT sighandler_t function(int number, sighandler_t handler);     \
    RK_DECLARE_NEXT(function);                                             \
    RK_EXPORT sighandler_t function(int number, sighandler_t handler)      \
    {                                                                      \
        return adopt(number, handler, RK_NEXT(function)(number, handler)); \
    }
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
WRAP_SIGNAL(signal)
WRAP_SIGNAL(bsd_signal)
WRAP_SIGNAL(ssignal)
WRAP_SIGNAL(sysv_signal)
WRAP_SIGNAL(__sysv_signal)
WRAP_SIGNAL(sigset)
