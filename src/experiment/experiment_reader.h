// Reads an experiment directory into a dataset: its recordings, its header, and what is missing from it.
#pragma once

#include "experiment/read/namer.h"

// `path` is borrowed for as long as `namer` lives. Fails only if no recording can be read.
bool rk_experiment_read(RkDataset *dataset, const char *path, GError **error);
