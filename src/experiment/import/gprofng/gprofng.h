// Opens the experiment directories of gprofng.
#pragma once

#include "experiment/dataset/dataset_builder.h"

bool rk_gprofng_recognises(const char *folder);
bool rk_gprofng_import(RkDataset *dataset, const char *folder, GError **error);
