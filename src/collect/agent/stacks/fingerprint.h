// Traced calls come by the million from a few thousand stacks, so a stack is known again by a hash of the words that a
// walk reads: its return addresses, and the frame pointers that it follows.
//
// Where those words lie is the stack's plan. Each return address fixes where the next one is, so a stack that has a
// known stack's words in that one's plan is that stack, and needs no walk.
#pragma once

#include "collect/agent/base/agent.h"

typedef unsigned __int128 RkFingerprint;

typedef struct {
    uint64_t first;
    uint64_t second;
} RkHashKey;

enum { RK_PLANS = 2048, RK_PLAN_STEPS = 1 << 16 };

typedef struct {
    uint32_t caller;   // a hash of the innermost frame's address and place
    uint32_t farthest; // of its steps
    uint64_t first_step;
    uint64_t hash; // of its steps and its plug-ins
    uint16_t step_count;
    uint16_t plug_in_count;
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

// Takes the stack to have the plan that it had when this caller last stood at this place. The result means something
// only if it equals one from `rk_fingerprint`.
bool rk_guess_fingerprint(RkAgentThread *thread, const RkUnwindPlans *plans, const RkRegisters *registers,
                          RkFingerprint *fingerprint);

// For a guess that does: whether the libraries that it passes through are still the same.
bool rk_confirm_guess(RkAgentThread *thread, const RkUnwindPlans *plans, const RkRegisters *registers);

// Walks the stack, and remembers its plan. False for one that needs `rk_walk`, or that `rk_walk` would cut.
bool rk_fingerprint(RkAgentThread *thread, RkUnwindPlans *plans, const RkRegisters *registers,
                    RkFingerprint *fingerprint);
