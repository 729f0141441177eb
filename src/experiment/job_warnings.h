// The warnings of a job's ranks. Each speaks of one rank only, and a thousand ranks may have much the same one.
#pragma once

#include "experiment/dataset/dataset.h"

typedef struct RkJobWarnings RkJobWarnings;

RkJobWarnings *rk_job_warnings_new(void);
void rk_job_warnings_free(RkJobWarnings *warnings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RkJobWarnings, rk_job_warnings_free)

// A rank has at most one sentence for each key.
void rk_job_warnings_add(RkJobWarnings *warnings, int64_t rank, const char *key, const char *sentence);

// Gives a few lines for each key, however many ranks there are.
void rk_job_warnings_tell(const RkJobWarnings *warnings, RkDataset *dataset, const char *path, int64_t ranks);
