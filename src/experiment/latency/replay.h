// Plays a run again with the time of some stacks scaled. Each wait ends when the signal that it had is given, and the
// threads that want a CPU share as many as the run had, equally.
#pragma once

#include "experiment/dataset/dataset.h"

typedef struct RkReplay RkReplay;

// `dataset` is the whole. Fails on damaged data.
RkReplay *rk_replay_new(const RkDataset *dataset, size_t experiment, GError **error);
void rk_replay_free(RkReplay *replay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkReplay, rk_replay_free)

// `rk_command_duration`, given a factor for each stack of the catalog. NAN if it has no wake-ups.
double rk_replay_predict(const RkReplay *replay, const double *factors);

// Whether a faster run might meet waits that this one had no cause to record, so that gains may be too high.
bool rk_replay_is_optimistic(const RkReplay *replay);

// Whether it keeps waits that a faster run might do without, so that gains may be too low.
bool rk_replay_may_be_pessimistic(const RkReplay *replay);
