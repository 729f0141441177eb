// Imports the folder of one process: the experiment's own, or a descendant's.
#pragma once

#include "experiment/import/gprofng/experiment.h"

// A forked process logs no command line, so `command` is the caller's to find.
bool rk_gp_import_process(RkGpExperiment *experiment, const char *folder, const RkGpLog *log, const char *command,
                          GError **error);

// The rest is in usage.c.
bool rk_gp_import_usage(const RkGpProcess *process, GError **error);

// Sets the time that a process's ticks stand for against the CPU time that it used.
void rk_gp_weigh_ticks(RkGpExperiment *experiment, const char *folder, const RkGpLog *log, uint64_t microseconds);
