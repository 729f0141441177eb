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
        .tag = transfer->tag,
        .communicator = transfer->communicator,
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
