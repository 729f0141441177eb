// Names the addresses that no recording named: those of a run that was killed, or is not over. With debug folders, it
// names those of the objects that have no lines again, whoever named them first.
#pragma once

#include "experiment/dataset/dataset_builder.h"
#include "experiment/format/archive.h"

// Adds an object to the catalog, and notes that the experiment's archive may hold it. Borrows `experiment`.
uint32_t rk_namer_add_object(RkDataset *dataset, const char *experiment, const RkObjectIdentity *identity);

// Gives frames to every site that has none, opening each binary once. Warns of those that cannot be had.
void rk_namer_finish(RkDataset *dataset);
