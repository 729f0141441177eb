// The program's SA_ONSTACK handlers. The kernel would run them on the lent stack (see signal_stack.c), so it is given
// rk_enter_handler in their place, with every signal blocked until the frame has moved. The program is shown its own.
#include "collect/agent/base/linking.h"
#include "collect/agent/signals/signals.h"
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

void rk_run_handler(int number, siginfo_t *info, ucontext_t *context, const char *frame)
{
    const Wish *wish = &wishes[number];
    if (!rk_is_signal_frame(context, frame)) {
        wish->handler(number, info, context);
        return;
    }
    bool is_lent = rk_show_programs_signal_stack(context);
    rk_restore_signals(context->uc_sigmask.__val[0] | wish->mask | (wish->flags & SA_NODEFER ? 0 : bit(number)));
    wish->handler(number, info, context);
    if (is_lent)
        rk_restore_lent_signal_stack(context);
}

// Go asks the kernel itself for the alternate stack, so it takes the lent one, and dies if it is run on another.
static bool is_gos(const void *code)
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

static bool needs_entry(const struct sigaction *action)
{
    return action->sa_flags & SA_ONSTACK && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           action->sa_sigaction != rk_enter_handler && !rk_has_withdrawn && !is_gos((void *)action->sa_handler);
}

static void show_wish(struct sigaction *action, const Wish *wish)
{
    // SA_RESETHAND resets the handler alone.
    bool was_reset = action->sa_handler == SIG_DFL && action->sa_flags & wish->flags & SA_RESETHAND &&
                     action->sa_mask.__val[0] & bit(RK_SAMPLE_SIGNAL);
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
    if (action && needs_entry(action)) {
        wishes[number] =
            (Wish){action->sa_sigaction, action->sa_mask.__val[0] & ~(bit(SIGKILL) | bit(SIGSTOP)), action->sa_flags};
        entry = *action;
        entry.sa_sigaction = rk_enter_handler;
        entry.sa_mask.__val[0] = UINT64_MAX;
        entry.sa_flags |= SA_SIGINFO;
        action = &entry;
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

// These cannot ask for SA_ONSTACK, but they return the handler that was there.
#define WRAP_SIGNAL(function)                                                                          \
    RK_DECLARE_NEXT(function);                                                                         \
    RK_EXPORT sighandler_t function(int number, sighandler_t handler)                                  \
    {                                                                                                  \
        sighandler_t old = RK_NEXT(function)(number, handler);                                         \
        return (void *)old == (void *)rk_enter_handler ? (void *)wishes[number].handler : (void *)old; \
    }
WRAP_SIGNAL(signal)
WRAP_SIGNAL(sysv_signal)
WRAP_SIGNAL(__sysv_signal)
