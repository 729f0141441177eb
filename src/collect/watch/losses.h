// Counts whatever is missing from a recording, and puts it into words.
#pragma once

#include "collect/shared/protocol.h"
#include "experiment/write/writer.h"

typedef struct {
    uint64_t count;
    char *first_name;
} RkProgramCount;

// All zeros to begin with.
typedef struct {
    uint64_t stacks;
    uint64_t failed_stacks;
    uint64_t deep_stacks;
    uint64_t moved_stacks; // the thread went on while its stack was being read
    uint64_t torn_stacks;  // a virtual machine's frames were being changed
    uint64_t stranger_threads;
    uint64_t lost_samples;
    int64_t total_time;
    int64_t borrowed_time;
    int64_t unsampled_cpu;
    int64_t in_step_cpu; // in threads that keep step with the kernel's tick, and were sampled at the tick alone
    int64_t total_cpu;
    int64_t unseen_kernel_time;
    int64_t merged_time, merging_grain; // see merging.h
    bool traces;                        // the run was to trace calls
    RkProgramCount without_agent[RK_AGENT_OUTCOMES];
    RkProgramCount sampled_outside[RK_AGENT_OUTCOMES]; // without it too, but with perf events
    RkProgramCount unreadable;
} RkLosses;

// Why a program has no agent: "statically linked".
const char *rk_agent_outcome_reason(RkAgentOutcome outcome);

void rk_losses_clear(RkLosses *losses);
void rk_losses_add_program(RkProgramCount *programs, const char *name);
void rk_losses_add_stack(RkLosses *losses, const RkWalkFrame *frames, size_t depth);

// Brings the experiment's facts and warnings up to date. Adds each warning to `sentences`, unless that is NULL.
void rk_losses_report(const RkLosses *losses, RkWriter *writer, GPtrArray *sentences);
