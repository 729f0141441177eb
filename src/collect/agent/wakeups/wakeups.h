// Reports who may wake whom (-w on). The timed wrappers of blocking_calls.c lead here by their roles.
#pragma once

#include "collect/agent/threads/wakeup_hooks.h"
#include "collect/shared/wakeup_records.h"

// A call that has returned.
typedef struct {
    const RkTimedCall *call;
    long result;
    int error; // by whatever convention the function has; 0 for success
    bool has_blocked;
} RkCallOutcome;

void rk_send_signal(RkWakeType type, RkKeyScope scope, uint64_t key, uint64_t other, int64_t amount);

// Fills in the action's times and its error, and sends it with `rest`.
void rk_send_outcome(RkWakeupRecord *record, const RkCallOutcome *outcome, const void *rest, size_t rest_size);

// channels.c: pipes, sockets, eventfds and signalfds

RkChannelKeys rk_channel_keys(int fd);

// The key under which a connection or a datagram to that address is signalled; 0 if it is on another machine.
uint64_t rk_address_key(RkWakeType type, const void *address, size_t size);

// The key of a listening socket whose connection this is.
uint64_t rk_listener_key(int fd);

void rk_before_shutdown(int fd, int how);

// With `by_exec`, those that have FD_CLOEXEC.
void rk_wakeups_before_closing_all(bool by_exec);

// switches.c

void rk_before_channel_write(int64_t size);

// Must be asked once of each call that has ended. A brief block is seen only in a write.
bool rk_has_blocked(const RkTimedCall *call, int error);

// transfers.c

bool rk_role_writes(RkCallRole role);
void rk_before_transfer(const RkTimedCall *call, RkCallRole role);
void rk_after_transfer(const RkCallOutcome *outcome, RkCallRole role);
