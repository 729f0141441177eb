// What a thread is doing for a parallel runtime: a code for each kind of state, which its clock packets carry.
//
// States change far too often for a record each. A thread just stores its code in its slot of the shared memory. Its
// own samples copy it from there, and so does `collect` when it finds the thread blocked or queued.
//
// To add a kind of state:
//   1. give it an entry in RkRuntime and RK_RUNTIME_PROPERTIES (experiment/schema.h), and its property in schema.c;
//   2. have `describe_run` (recorder.c) call `rk_writer_declare_runtime` if the options ask for it;
//   3. in the agent, put `rk_set_runtime_state` (agent/base/agent.h) around each wrapped call. A thread starts with
//   code 0.
#pragma once

#include "experiment/format/schema.h"

#include <stdint.h>

// One run of an OpenMP region, as its workers know it. All 0 for none.
typedef union {
    struct {
        uint32_t region_site; // the number of the stack that opened it
        uint16_t leader;      // the slot of the thread that did so
        uint16_t depth : 4;   // how many regions that thread had open before
        uint16_t round : 12;  // it is open for as long as that slot has this round at that depth
    };
    uint64_t word;
} RkOpenmpTeam;

enum { RK_TEAM_DEPTHS = 8, RK_TEAM_ROUNDS = 1 << 12 };

typedef struct {
    RkOpenmpTeam team;
    uint32_t innermost; // the region site of the innermost region that it is in, as a worker or as its leader
    uint8_t states[RK_RUNTIMES];
} RkActivity;

static inline bool rk_same_activity(const RkActivity *one, const RkActivity *other)
{
    return one->innermost == other->innermost && __builtin_memcmp(one->states, other->states, sizeof one->states) == 0;
}
