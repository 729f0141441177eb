// `collect` is three processes. The first is the program's parent, and ends as the program does. The recorder does the
// work, and may outlive the first for the sake of descendants; these two talk over a socket. The third is in
// sentinel.h.
#pragma once

#include "collect/base/channel.h"
#include "collect/base/options.h"
#include "collect/base/say.h"

#include <sys/resource.h>

typedef enum {
    RK_CONTROL_READY,    // from the recorder
    RK_CONTROL_FORKED,   // to it, with `pid` and `outcome`: the program waits for another READY before its exec
    RK_CONTROL_STARTED,  // to it, with `pid`, `time` and `outcome`
    RK_CONTROL_ENDED,    // to it, with `time` and `status`; the program is still a zombie
    RK_CONTROL_REAP,     // from it: it has no more need of the zombie
    RK_CONTROL_DETACHED, // from it: it goes on alone
} RkControlKind;

typedef struct {
    RkControlKind kind;
    pid_t pid;
    int64_t time;
    int status;
    RkAgentOutcome outcome;
    struct rusage usage; // of a program that has ended, and of the children that it waited for
} RkControlMessage;

void rk_control_send(int socket, const RkControlMessage *message);

// Waits. False once the other process has gone.
bool rk_control_receive(int socket, RkControlMessage *message);

// The recording has begun, so the experiment that -O replaces can go.
void rk_confirm_experiment(const RkOptions *options, const char *experiment);

// The recorder's `main`. To attach, it is the only process and has no socket; it then removes an experiment that it
// could not begin.
int rk_recorder_run(const RkOptions *options, const char *experiment, RkChannel *channel, int socket);
