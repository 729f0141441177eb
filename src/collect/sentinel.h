// A signal does not say whether it was sent to a process or to its whole group, and one to the group has reached the
// program already. So an idle process stands in the group, and is asked whether it got the signal too.
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef struct {
    pid_t pid; // -1 if it could not be started; it then has seen nothing
    int socket;
} RkSentinel;

// Every signal must be blocked. The sentinel ends with this process at the latest.
RkSentinel rk_sentinel_start(void);
void rk_sentinel_stop(RkSentinel *sentinel);

// Ask once for each signal received.
bool rk_sentinel_saw(const RkSentinel *sentinel, const siginfo_t *info);

// Until it is asked something else, the sentinel continues this process whenever `program` is not stopped. 0 ends that.
void rk_sentinel_watch(const RkSentinel *sentinel, pid_t program);
