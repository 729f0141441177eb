// From a rank in a communicator or a window to the same process's rank in MPI_COMM_WORLD.
#pragma once

#include "collect/agent/mpi/library.h"

// Lasts as long as its communicator, or longer if it is held. NULL knows of no peer.
typedef struct RkMpiPeers RkMpiPeers;

// Call once MPI has started.
void rk_mpi_peers_start(void);

// Those of an intercommunicator are its remote group.
RkMpiPeers *rk_mpi_peers_of_communicator(RkWord communicator);
RkMpiPeers *rk_mpi_peers_of_window(RkWord window);

RkMpiPeers *rk_mpi_peers_hold(RkMpiPeers *peers);
void rk_mpi_peers_release(RkMpiPeers *peers);

// 0 for MPI_COMM_WORLD. The others count from 1 in the order of their first use, so each process has its own numbers.
uint32_t rk_mpi_peers_number(const RkMpiPeers *peers);

// RK_MPI_NO_PEER for a wildcard, MPI_PROC_NULL, and a process of another job.
int rk_mpi_world_rank(RkMpiPeers *peers, int rank);
