// The agent's side of runtimes/vm.h. A thread reads its own frames, and sends each site's names once.
#pragma once

#include "collect/agent/stacks/fingerprint.h"

// Sets the `vms` of an object that the thread has just met.
void rk_meet_vm(RkAgentThread *thread, RkKnownObject *object);

// An address in a machine that generates code, once any thread has met one. A stack may start in that code, and so
// never lead to the machine's object.
extern _Atomic uint64_t rk_generating_vm __attribute__((visibility("hidden")));

// Whether the thread has met a machine that has a `hash_chain`.
bool rk_has_chaining_vm(const RkAgentThread *thread);

// These need `thread->vms`.

// As `rk_walk`, into `thread->frames`.
size_t rk_walk_with_vms(RkAgentThread *thread, const RkRegisters *registers, bool is_at_call, int64_t time);

// Adds the frames of the machines with these bits to a fingerprint; false if they are torn. It trusts the pages that
// earlier calls found readable, so it is only for a call that a machine has made itself, never under a signal's frame.
bool rk_fingerprint_vms(RkAgentThread *thread, uint8_t bits, RkFrameChain chain, RkFingerprint *fingerprint);
