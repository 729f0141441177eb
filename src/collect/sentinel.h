// A signal does not say whether it was sent to a process or to its whole group, and one to the group has reached the
// program already. So an idle process stands in the group, and is asked whether it got the signal too.
#pragma once

#include <signal.h>
#include <stdbool.h>

typedef struct {
    pid_t pid; // -1 if it could not be started; it then has seen nothing
    int socket;
} RkWitness;

// Every signal must be blocked. The witness ends with this process at the latest.
RkWitness rk_witness_start(void);
void rk_witness_stop(RkWitness *witness);

// Ask once for each signal received.
bool rk_witness_saw(const RkWitness *witness, const siginfo_t *info);

// Until it is asked something else, the witness continues this process whenever `program` is not stopped. 0 ends that.
void rk_witness_watch(const RkWitness *witness, pid_t program);
