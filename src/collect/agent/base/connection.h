// The agent's end of the shared memory: a ring of records for each thread.
#pragma once

#include "collect/agent/base/agent.h"

bool rk_connect(uint64_t recorder_pid, uint64_t recorder_fd, uint64_t token);
bool rk_recorder_lives(void);
bool rk_ring_open(RkAgentThread *thread);

// One thread writes at a time, and no signal handler meanwhile. The record is `fixed_size` bytes at `record`, whose
// size is filled in here, followed by `rest`. Waits for room while `collect` lives; a record that is lost is counted.
bool rk_ring_push(RkAgentThread *thread, RkRecord *record, size_t fixed_size, const void *rest, size_t rest_size);

// Has `collect` read the rings now.
void rk_ring_doorbell(void);

// Waits, for a second at most, until `collect` has read all that is in the ring.
bool rk_ring_flush(RkAgentThread *thread);

// Whether a sample of any depth would fit without waiting, or is to wait as traced calls do.
bool rk_ring_has_room_for_sample(const RkAgentThread *thread);

// Has the next stack sent whole, and every stack id given out again.
void rk_forget_stacks(RkAgentThread *thread);
