// Starts the program, stands in for it towards the shell, and ends as it ends.
#pragma once

#include "collect/recorder/recorder.h"
#include "collect/sentinel.h"

#include <signal.h>

// How `collect` found its signals, which is how the program is to find them.
typedef struct {
    sigset_t mask;
    struct sigaction child_action;
} RkSignalState;

// Blocks every signal: from here on, `collect` takes them only when it asks.
void rk_take_over_signals(RkSignalState *original);

// Fills in `started`. Returns 0, the errno of a failed fork or exec, or ECANCELED if the recorder, at the other end of
// `socket`, has given up and said why.
int rk_launch(const char *path, char **arguments, const RkShared *shared, const RkSignalState *original, int socket,
              RkControlMessage *started);

// Waits until the program is past the loader. If it ends there, it is left a zombie, and `status` is as `wait` gives
// it.
bool rk_fails_to_load(const RkControlMessage *started, const RkShared *shared, int *status);

// Passes signals on until the program ends, and leaves it a zombie. Returns its status as `wait` gives it.
int rk_await_program(pid_t pid, const RkSentinel *sentinel, RkShared *shared);

// Signals work as usual again, so that a user need not wait for a daemon or for a huge program's symbols.
void rk_give_back_signals(const RkSignalState *original, RkShared *shared);

G_GNUC_NORETURN void rk_end_like(int status);
