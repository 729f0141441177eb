#include "collect/agent/signals/signals.h"

// The kernel's own form of struct sigaction.
typedef struct {
    RkSignalHandler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} Action;

RkSignalHandler *rk_signal_handler(int number)
{
    Action action = {0};
    RK_SYSCALL(rt_sigaction, number, NULL, &action, sizeof action.mask);
    return action.handler;
}

void rk_set_signal_handler(int number, RkSignalHandler *handler)
{
    enum { HAS_RESTORER = 0x04000000 };
    Action action = {handler, SA_SIGINFO | SA_RESTART | SA_ONSTACK | (rk_signal_restorer ? HAS_RESTORER : 0),
                     rk_signal_restorer, UINT64_MAX};
    RK_SYSCALL(rt_sigaction, number, &action, NULL, sizeof action.mask);
}
