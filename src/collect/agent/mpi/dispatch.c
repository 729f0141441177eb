// Runs each call by its pattern.
#include "collect/agent/mpi/mpi_call.h"

static void announce(RkMpiAction action, int rank, int ranks)
{
    RkMpiRecord record = {.header.kind = RK_RECORD_MPI, .action = action, .peer = rank, .sent = ranks};
    rk_trace(&record.header, sizeof record, NULL, 0, RK_WITHOUT_STACK);
}

static void initialise(RkMpiCall *call)
{
    if (!rk_mpi_run(call))
        return;
    int rank = 0, ranks = 0;
    rk_mpi_tell(call, &(RkMpiTransfer){RK_MPI_TYPE_OTHER, .peer = RK_MPI_NO_PEER}, 0);
    rk_mpi_peers_start();
    rk_mpi.Comm_rank(rk_mpi.abi.world, &rank);
    rk_mpi.Comm_size(rk_mpi.abi.world, &ranks);
    announce(RK_MPI_WORLD, rank, ranks);
}

static void run_foreign(RkMpiCall *call)
{
    static _Atomic bool is_announced;
    if (!atomic_exchange(&is_announced, true))
        announce(RK_MPI_FOREIGN, 0, 0);
    rk_mpi_run(call);
}

static void run_plain(RkMpiCall *call)
{
    rk_mpi_run(call);
}

static const struct {
    void (*run)(RkMpiCall *);
    RkMpiType type; // of a call that has no transfer to tell of, such as one that failed
} patterns[] = {
    [RK_MPI_PLAIN] = {run_plain, RK_MPI_TYPE_OTHER},
    [RK_MPI_INIT] = {initialise, RK_MPI_TYPE_OTHER},
    [RK_MPI_SENDING] = {rk_mpi_send, RK_MPI_TYPE_SEND},
    [RK_MPI_RECEIVING] = {rk_mpi_receive, RK_MPI_TYPE_RECEIVE},
    [RK_MPI_EXCHANGE] = {rk_mpi_receive, RK_MPI_TYPE_RECEIVE},
    [RK_MPI_FETCHING] = {rk_mpi_fetch, RK_MPI_TYPE_RECEIVE},
    [RK_MPI_UPDATING] = {rk_mpi_update, RK_MPI_TYPE_OTHER},
    [RK_MPI_MATCHING] = {rk_mpi_match, RK_MPI_TYPE_OTHER},
    [RK_MPI_STARTING] = {rk_mpi_start, RK_MPI_TYPE_OTHER},
    [RK_MPI_COMPLETING] = {rk_mpi_complete, RK_MPI_TYPE_OTHER},
    [RK_MPI_FREEING] = {rk_mpi_free_request, RK_MPI_TYPE_OTHER},
    [RK_MPI_BROADCAST... RK_MPI_NEIGHBOUR_TO_ALL] = {rk_mpi_collective, RK_MPI_TYPE_OTHER},
};

void rk_mpi_trace(RkMpiCall *call)
{
    RkMpiPattern pattern = call->symbol->pattern;
    call->is_recorded = !rk_is_paused();
    if (rk_mpi_identify())
        patterns[pattern].run(call);
    else
        run_foreign(call);
    RkMpiType type = rk_mpi_has(call, 'p') ? RK_MPI_TYPE_OTHER : patterns[pattern].type;
    if (!call->is_told)
        rk_mpi_tell(call, &(RkMpiTransfer){type, .peer = RK_MPI_NO_PEER}, 0);
}
