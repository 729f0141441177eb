// A run as a program for each thread: steps of work, each of which may end by giving a signal or by waiting for one.
// Time spent waiting for another thread is in no step, since the replay works it out anew.
#pragma once

#include "experiment/latency/wait_graph.h"

typedef enum { RK_STEP_GO_ON, RK_STEP_SIGNAL, RK_STEP_WAIT } RkReplayAction;

typedef struct {
    float length; // of its work, in nanoseconds
    uint32_t mix : 29;
    uint32_t is_in_transit : 1; // its latency is a message's or an exec's, and so no queueing, however long
    uint32_t action : 2;        // RkReplayAction
    uint32_t signal;            // the number of the one that it gives or waits for
    float latency;              // of a wait: from the signal until the thread goes on
} RkReplayStep;

// A mix says what a step's time is made of. A measured span has a mix with one ingredient, and a long stretch has its
// own samples. A short one has the samples of all that lie between the same two calls.
typedef struct {
    double weight;     // of its ingredients
    uint32_t fallback; // an earlier mix, for use if it has none. Mix 0 is CPU time with no stack
} RkMix;

typedef struct {
    uint32_t mix, stack;
    float weight;
    uint8_t state; // RkThreadState
} RkIngredient;

typedef struct {
    size_t first_step, end_step;
    int64_t start; // 0 if its first step waits for its creator
    bool ends_run; // the run lasts until it is done, as against a thread that is ended from outside
} RkPlannedThread;

typedef struct {
    GArray *threads, *steps, *mixes, *ingredients;
    size_t signal_count;
    bool hides_dependencies; // it uses a kind of wait that is recorded only when it blocks, or drops idle turns
    bool has_doubtful_waits; // it keeps a turn of a loop that a faster run might do without
} RkReplayPlan;

// The graph must have its wakes and stacks, which this uses up.
RkReplayPlan *rk_replay_plan_new(RkWaitGraph *graph);
void rk_replay_plan_free(RkReplayPlan *plan);
