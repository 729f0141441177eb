// Where the spans of clock packets must be cut, so that no test of time and no key changes its value within a piece.
// Private to src/metrics.
#pragma once

#include "experiment/dataset/pieces.h"
#include "metrics/scan/plan.h"

// Of RkCut: the constants that the plan compares a time with, and the periods that it divides one by.
GArray *rk_plan_cuts(const RkPlan *plan, const RkDataset *dataset);
