// The critical paths of a dataset's experiments, and their predicted durations. Each is worked out when it is first
// needed, as by a cursor that reads PATHTIME, and is then kept. A slice shares its dataset's.
#pragma once

#include "experiment/latency/critical_path.h"

// For `rk_dataset_open`.
void rk_path_cache_attach(RkDataset *dataset);

// Has the paths explain `targets`, of RkPathTarget, which it takes over; or the whole run, if that is NULL.
void rk_path_cache_set_targets(const RkDataset *dataset, GArray *targets);

// Borrowed until the targets change. An experiment without wake-ups has a path with no threads.
const RkCriticalPath *rk_path_cache_get(const RkDataset *dataset, size_t experiment, GError **error);

// Sets what `rk_path_cache_predict` supposes. It takes over `factors`, which are as `rk_replay_predict` wants them, or
// NULL for no change.
void rk_path_cache_set_factors(const RkDataset *dataset, double *factors);

// The seconds that the dataset's runs would then have taken, summed. NAN if one has no wake-ups.
bool rk_path_cache_predict(const RkDataset *dataset, double *seconds, GError **error);

// NULL unless it has been needed already.
const RkCriticalPath *rk_path_cache_peek(const RkDataset *dataset, size_t experiment);
