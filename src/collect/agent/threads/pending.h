// A traced call that may never return keeps its record in the thread's RkPendingCall meanwhile. That costs a few
// stores, where a record of its start would double the traffic in the ring.
#pragma once

#include "collect/agent/threads/traced_call.h"

// Takes the thread's RkPendingCall, and puts the stack id of the caller's stack there, or 0. NULL if the thread
// has none, or an outer call has it.
static inline RkRecord *rk_claim_pending_call(void)
{
    RkAgentThread *thread = rk_current_thread();
    if (!thread || rk_own.pending_call || rk_in_vfork_child())
        return NULL;
    RkRecord *pending = (RkRecord *)&rk_shared->pending_calls[thread->slot - rk_shared->slots];
    pending->size = 0;
    atomic_signal_fence(memory_order_seq_cst);
    rk_own.pending_call = pending;
    pending->stack_id = (uint16_t)rk_stack_key();
    return pending;
}

// For when the rest of the record is there.
static inline void rk_publish_pending_call(RkRecord *pending, uint32_t size)
{
    __atomic_store_n(&pending->size, size, __ATOMIC_RELEASE);
}

// Gives it back. Returns the stack id, or 0 if that no longer holds.
static inline uint16_t rk_release_pending_call(void)
{
    RkRecord *pending = rk_own.pending_call;
    uint16_t stack_id = pending->stack_id;
    pending->size = 0;
    atomic_signal_fence(memory_order_seq_cst);
    rk_own.pending_call = NULL;
    return stack_id;
}

// The thread has left its pending call, if it has one, other than by a return. Sends the record as ending now.
void rk_abandon_pending_call(void);
