// A thread sends each stack of its traced calls once, with a stack id, and from then on only the stack id.
#pragma once

#include "collect/agent/stacks/own_stack.h"

// The stack id under which `collect` has the stack, which is sent first if need be; 0 if it cannot have one. Also sets
// `*time` to now, if it is 0; `time` may be NULL. `wrapper` is as for `rk_push_traced_stack`.
uint16_t rk_identify_stack(RkAgentThread *thread, const RkRegisters *registers, uint64_t wrapper, int64_t *time);
