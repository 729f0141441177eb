// A caller's site is the last byte of its call, since only the return address is known. This finds the first.
#pragma once

#include "experiment/dataset/dataset.h"

// By site: where its instruction starts, or else its own address if the code cannot be read. The caller frees them.
uint64_t *rk_instruction_starts(const RkDataset *dataset);
