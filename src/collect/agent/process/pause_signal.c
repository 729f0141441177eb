// The signal of -y, when it is sent to the program.
#include "collect/agent/signals/signals.h"
#include "collect/shared/pause.h"

static void on_pause_signal(int number __attribute__((unused)), siginfo_t *info, void *context __attribute__((unused)))
{
    if (rk_shared && !rk_has_withdrawn)
        rk_toggle_pause(rk_shared, info->si_pid);
}

static void listen_for_pause_signal(bool is_forked)
{
    if (!is_forked && rk_shared->pause_signal)
        rk_set_signal_handler(rk_shared->pause_signal, on_pause_signal);
}
RK_AT_START(listen_for_pause_signal);
