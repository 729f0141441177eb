// A quick walk for traced calls, which come by the million from a few thousand stacks. It keeps no frames, only a
// 128-bit hash of their files and addresses, by which a stack that has been sent once is known again.
#pragma once

#include "unwind/space.h"

typedef struct {
    uint64_t low;
    uint64_t high;
} RkFingerprint;

// One thread's; any contents will do.
enum { RK_RULE_GUESSES = 256 };
typedef struct {
    uint64_t rules[RK_RULE_GUESSES];
} RkRuleGuesses;

// Walks from a return address, with the window starting at the stack pointer. False for a stack that needs `rk_walk`.
bool rk_fingerprint(RkAddressSpace *space, const RkRegisters *registers, RkRuleGuesses *guesses,
                    RkFingerprint *fingerprint);
