// `analyze -mpi`. All calls of MPI are in a module that is loaded only then.
#pragma once

#include "experiment/team/team.h"

// The module's one symbol. It starts MPI.
#define RK_MPI_ENTRY "rk_mpi_start"
const RkTeam *rk_mpi_start(void);

// Loads the module, and joins the processes that were started with this one.
const RkTeam *rk_mpi_join(GError **error);
