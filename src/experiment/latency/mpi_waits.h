// The waits between the ranks of a job. Each rank has a recorder of its own, which sees only one end of a message, so
// they are paired here, from `mpi` packets.
#pragma once

#include "experiment/latency/wait_graph.h"

// Adds a wake of type RK_WAKE_MESSAGE for each receive, and each collective that waited. Fails on damaged data.
bool rk_mpi_waits_add(RkWaitGraph *graph, const RkDataset *dataset, GError **error);
