// The ranks of a parallel job make one experiment, and share nothing but the file system.
#pragma once

#include "experiment/base/error.h"

#include <stdint.h>

// One process's place in its job.
typedef struct {
    uint64_t id; // the same for all its ranks, and for no other job
    uint32_t rank;
    uint32_t ranks; // 0 outside a job
} RkJob;

// `rk_experiment_create` for one rank: the first to come makes the experiment, and the others find it. A rank that
// comes a second time belongs to the job's next run. Outside a job, it only makes one.
// An experiment that it replaces is only put aside, and the new one is provisional until one of the next two decides.
char *rk_experiment_join(const char *path, bool replace, const RkJob *job, GError **error);

// For a rank whose program has started. Removes the experiment that was replaced, if any.
bool rk_experiment_confirm(const char *experiment, const RkJob *job, GError **error);

// For a rank whose program could not be started. If no rank's could, the last of them removes the experiment, and
// brings back the one that it replaced.
void rk_experiment_withdraw(const char *experiment, const RkJob *job);

bool rk_experiment_is_provisional(const char *experiment, const RkJob *job);
