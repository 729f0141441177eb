// Traced calls come by the million from a few thousand stacks, so a stack is known again by a hash of the words that a
// walk reads: its return addresses, and the frame pointers that it follows.
//
// An unwind plan lists where those words lie, as distances from the stack pointer. Say that main calls parse, which
// calls malloc:
//
//   sp + 104 | return address into libc's start code |      the caller: pc, in parse, and sp
//            | main's frame                          |      its plan:   steps 40 and 104
//   sp +  40 | return address into main              |      the hash:   NH(pc, sp, the steps, [sp + 40], [sp + 104])
//   sp +   0 | parse's frame                         |
//
// The first call walks the stack by the unwind rules, and keeps the plan under (pc, sp). The next call from there only
// loads the two words and hashes them. Each return address fixes where the next one is, so if the hash is a known one
// (stack_ids.h), this is that stack. If parse was now called by load, with a frame as large as main's, [sp + 40]
// differs, the hash is unknown, and the stack is walked. (A real plan goes on to the outermost frame.)
//
// So `make_plan` is a second unwinder beside `rk_walk`, for simple frames alone, and equal hashes are taken for equal
// stacks: stack_ids.c compares 112 bits. A plug-in here is a library that dlopen loaded.
//
// Code without unwind entries is crossed by its frame pointer, but only in a thread whose virtual machine vouches for
// that, and tells new code from old at one address.
#pragma once

#include "collect/agent/stacks/own_stack.h"
#include "collect/runtimes/vm.h"

typedef unsigned __int128 RkFingerprint;

typedef struct {
    uint64_t first;
    uint64_t second;
} RkHashKey;

enum { RK_PLANS = 2048, RK_PLAN_STEPS = 1 << 16 };

typedef struct {
    uint32_t caller;   // a hash of the innermost frame's pc and sp
    uint32_t farthest; // of its steps
    uint64_t first_step;
    uint64_t hash; // of its steps and its plug-ins
    uint16_t step_count;
    uint16_t plug_in_count;
    uint16_t chain_count;
    bool uses_frame_pointer; // the innermost frame's
    bool starts_in_plug_in;
} RkUnwindPlan;

// One thread's last plan for each caller. Starts as all zeros.
typedef struct {
    uint64_t next_step; // counts on past the end of `steps`
    uint32_t key_count;
    RkUnwindPlan plans[RK_PLANS];
    RkHashKey keys[RK_WALK_MAX_FRAMES];
    uint32_t steps[RK_PLAN_STEPS];
} RkUnwindPlans;

// These start from a return address on the thread's own stack, after `rk_begin_walk_at`.

// Takes the stack to have the plan that it had when it last had this pc and sp. The result means something
// only if it equals one from `rk_fingerprint`.
bool rk_guess_fingerprint(RkAgentThread *thread, const RkUnwindPlans *plans, const RkRegisters *registers,
                          RkFingerprint *fingerprint);

// For a guess that equals one: whether the plug-ins that the stack passes through are still the same.
bool rk_confirm_guess(RkAgentThread *thread, const RkUnwindPlans *plans, const RkRegisters *registers);

// For a stack that has just been guessed or walked.
RkFrameChain rk_planned_chain(const RkUnwindPlans *plans, const RkRegisters *registers);

// Walks the stack, and remembers its plan. False for one that needs `rk_walk`, or that `rk_walk` would cut.
// Sets `thread->space.vms_met`, as that does.
bool rk_fingerprint(RkAgentThread *thread, RkUnwindPlans *plans, const RkRegisters *registers,
                    RkFingerprint *fingerprint);
