// `analyze -mpi`. All calls of MPI are in a module that is loaded only then.
#pragma once

#include "experiment/cluster/cluster.h"

// The module's one symbol. It starts MPI.
#define RK_MPI_ENTRY "rk_mpi_start"
const RkCluster *rk_mpi_start(void);

// Loads the module, and joins the processes that were started with this one.
const RkCluster *rk_mpi_join(GError **error);
