// What the launchers of parallel jobs tell the processes that they start.
#pragma once

#include "experiment/format/job.h"

// Leaves `job` alone if no launcher started this process. Fails if the launcher's variables make no sense.
bool rk_launcher_find_job(RkJob *job, GError **error);

// Whether the program of this name starts the ranks of jobs.
bool rk_is_launcher(const char *program);
