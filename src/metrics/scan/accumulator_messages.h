// Accumulators on their way from one process of `analyze -mpi` to another. Private to src/metrics.
#pragma once

#include "experiment/base/message.h"
#include "metrics/scan/accumulator.h"

// `indices` is NULL, or gives the stack of `into` for each stack that has taken anything.
void rk_accumulator_put(const RkAccumulator *accumulator, RkMessage *message);
void rk_accumulator_merge_message(RkAccumulator *into, RkMessage *message, const uint32_t *indices);

void rk_sums_put(const RkSums *sums, RkMessage *message);
void rk_sums_merge_message(RkSums *into, RkMessage *message, const uint32_t *stacks);
