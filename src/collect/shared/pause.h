// Pausing the recording with a signal (-y), which `collect` and any agent may receive. Async-signal-safe.
#pragma once

#include "collect/shared/protocol.h"
#include "collect/shared/syscall.h"

// One signal to a process group reaches several of us at about the same time, and must count once.
static inline bool rk_is_echo(_Atomic uint64_t *last_signal, int32_t sender, int64_t now)
{
    enum { PID_BITS = 22, PID_MASK = (1 << PID_BITS) - 1, STEP_BITS = 24, ECHO_STEPS = 8 }; // steps of 17 ms
    uint64_t mine = (uint64_t)now >> STEP_BITS << 2 * PID_BITS | (uint64_t)(sender & PID_MASK) << PID_BITS |
                    (uint64_t)RK_SYSCALL(getpid);
    uint64_t last = *last_signal;
    do {
        int64_t age =
            (int64_t)((mine >> 2 * PID_BITS << 2 * PID_BITS) - (last >> 2 * PID_BITS << 2 * PID_BITS)) >> 2 * PID_BITS;
        bool same_sender = ((mine ^ last) >> PID_BITS & PID_MASK) == 0, same_receiver = ((mine ^ last) & PID_MASK) == 0;
        if (last && same_sender && !same_receiver && age > -ECHO_STEPS && age < ECHO_STEPS)
            return true;
    } while (!atomic_compare_exchange_weak(last_signal, &last, mine));
    return false;
}

static inline void rk_toggle_pause(RkShared *shared, int32_t sender)
{
    int64_t now = rk_now();
    if (rk_is_echo(&shared->last_toggle, sender, now))
        return;
    shared->paused ^= RK_PAUSED_BY_SIGNAL;
    shared->toggle_times[shared->toggles++ % RK_TOGGLE_TIMES] = now;
}
