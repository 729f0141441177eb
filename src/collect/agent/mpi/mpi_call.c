#include "collect/agent/mpi/mpi_call.h"

bool rk_mpi_run(RkMpiCall *call)
{
    call->start = rk_trace_now();
    call->result = rk_mpi_pass_on(call);
    call->end = rk_trace_now();
    return call->result == 0;
}

void rk_mpi_tell(RkMpiCall *call, const RkMpiTransfer *transfer, uint64_t receive_id)
{
    RkMpiRecord record = {
        .header = {.kind = RK_RECORD_MPI, .time = call->end},
        .action = RK_MPI_MADE,
        .type = transfer->type,
        .is_first = !call->is_told,
        .call = call->symbol->number,
        .peer = transfer->peer,
        .duration = call->is_told ? 0 : call->end - call->start,
        .sent = transfer->sent,
        .received = transfer->received,
        .receive_id = receive_id,
    };
    call->is_told = true;
    if (call->is_recorded)
        rk_trace(&record.header, sizeof record, NULL, 0, RK_WITH_STACK);
}

void rk_mpi_tell_or_keep(RkMpiCall *call, const RkMpiTransfer *transfer)
{
    if (rk_mpi_has(call, 'p'))
        rk_mpi_entry_add(rk_mpi_handle_in(call, 'p', 0), RK_MPI_PERSISTENT, transfer);
    else
        rk_mpi_tell(call, transfer, 0);
}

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
} shapes[] = {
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
        shapes[pattern].run(call);
    else
        run_foreign(call);
    RkMpiType type = rk_mpi_has(call, 'p') ? RK_MPI_TYPE_OTHER : shapes[pattern].type;
    if (!call->is_told)
        rk_mpi_tell(call, &(RkMpiTransfer){type, .peer = RK_MPI_NO_PEER}, 0);
}
